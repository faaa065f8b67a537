#include "frames/kernel_stack.h"

#include "base/memory.h"

/*
 * Kernel functions are matched by prefix, without their leading underscores. That covers the many
 * variants of a name, and suffixes such as ".isra.0".
 */
#define PREFIX(text)                                                                               \
	{                                                                                          \
		text, sizeof(text) - 1                                                             \
	}

static const struct {
	struct slice prefix;
	enum wait_reason reason;
} reason_table[] = {
	{PREFIX("futex_"), REASON_FUTEX},
	{PREFIX("do_futex"), REASON_FUTEX},
	{PREFIX("rt_mutex_wait_proxy_lock"), REASON_FUTEX},

	{PREFIX("do_nanosleep"), REASON_SLEEP},
	{PREFIX("hrtimer_nanosleep"), REASON_SLEEP},
	{PREFIX("do_cpu_nanosleep"), REASON_SLEEP},
	{PREFIX("alarmtimer_do_nsleep"), REASON_SLEEP},
	{PREFIX("msleep"), REASON_SLEEP},
	{PREFIX("usleep_range"), REASON_SLEEP},

	{PREFIX("io_schedule"), REASON_DISK},
	{PREFIX("bit_wait_io"), REASON_DISK},
	{PREFIX("wait_for_completion_io"), REASON_DISK},
	{PREFIX("submit_bio_wait"), REASON_DISK},
	{PREFIX("blk_"), REASON_DISK},
	{PREFIX("rq_qos_wait"), REASON_DISK},
	{PREFIX("folio_wait_"), REASON_DISK},
	{PREFIX("wait_on_page_"), REASON_DISK},
	{PREFIX("wait_on_buffer"), REASON_DISK},
	{PREFIX("balance_dirty_pages"), REASON_DISK},
	{PREFIX("wb_wait_for_completion"), REASON_DISK},
	{PREFIX("jbd2_"), REASON_DISK},
	{PREFIX("wait_transaction_locked"), REASON_DISK},
	{PREFIX("xlog_"), REASON_DISK},
	{PREFIX("xfs_buf_iowait"), REASON_DISK},
	{PREFIX("btrfs_commit_transaction"), REASON_DISK},
	{PREFIX("vfs_fsync"), REASON_DISK},
	{PREFIX("do_fsync"), REASON_DISK},
	{PREFIX("ext4_sync_file"), REASON_DISK},
	{PREFIX("read_events"), REASON_DISK},

	{PREFIX("sk_wait_data"), REASON_NET},
	{PREFIX("sk_stream_wait_"), REASON_NET},
	{PREFIX("skb_wait_for_more_packets"), REASON_NET},
	{PREFIX("sock_alloc_send_pskb"), REASON_NET},
	{PREFIX("sock_recvmsg"), REASON_NET},
	{PREFIX("sock_sendmsg"), REASON_NET},
	{PREFIX("inet_csk_accept"), REASON_NET},
	{PREFIX("inet_stream_connect"), REASON_NET},
	{PREFIX("tcp_"), REASON_NET},
	{PREFIX("udp_"), REASON_NET},
	{PREFIX("unix_"), REASON_NET},
	{PREFIX("rpc_wait_bit_killable"), REASON_NET},

	{PREFIX("pipe_read"), REASON_PIPE},
	{PREFIX("pipe_write"), REASON_PIPE},
	{PREFIX("pipe_wait"), REASON_PIPE},
	{PREFIX("anon_pipe_"), REASON_PIPE},
	{PREFIX("fifo_"), REASON_PIPE},

	{PREFIX("ep_poll"), REASON_POLL},
	{PREFIX("do_epoll_"), REASON_POLL},
	{PREFIX("do_poll"), REASON_POLL},
	{PREFIX("do_sys_poll"), REASON_POLL},
	{PREFIX("do_select"), REASON_POLL},
	{PREFIX("core_sys_select"), REASON_POLL},
	{PREFIX("poll_schedule_timeout"), REASON_POLL},
	{PREFIX("io_cqring_wait"), REASON_POLL},

	{PREFIX("do_wait"), REASON_CHILD},
	{PREFIX("kernel_wait"), REASON_CHILD},
	{PREFIX("wait_for_vfork_done"), REASON_CHILD},
	{PREFIX("kernel_clone"), REASON_CHILD},

	{PREFIX("handle_mm_fault"), REASON_FAULT},
	{PREFIX("handle_userfault"), REASON_FAULT},
	{PREFIX("filemap_fault"), REASON_FAULT},
	{PREFIX("do_swap_page"), REASON_FAULT},
	{PREFIX("do_user_addr_fault"), REASON_FAULT},
	{PREFIX("do_page_fault"), REASON_FAULT},
	{PREFIX("exc_page_fault"), REASON_FAULT},

	{PREFIX("mutex_lock"), REASON_KERNEL_LOCK},
	{PREFIX("ww_mutex_lock"), REASON_KERNEL_LOCK},
	{PREFIX("rt_mutex_lock"), REASON_KERNEL_LOCK},
	{PREFIX("rtlock_"), REASON_KERNEL_LOCK},
	{PREFIX("rwsem_down_"), REASON_KERNEL_LOCK},
	{PREFIX("percpu_rwsem_wait"), REASON_KERNEL_LOCK},
	{PREFIX("down"), REASON_KERNEL_LOCK},
	{PREFIX("lock_sock"), REASON_KERNEL_LOCK},
	{PREFIX("locks_lock_"), REASON_KERNEL_LOCK},
	{PREFIX("fcntl_setlk"), REASON_KERNEL_LOCK},
};

/* The glue between an interrupt's entry and its handler, on x86 and arm. */
static const struct slice interrupt_entries[] = {
	PREFIX("asm_sysvec_"),
	PREFIX("sysvec_"),
	PREFIX("asm_common_interrupt"),
	PREFIX("common_interrupt"),
	PREFIX("asm_fred_entrypoint"),
	PREFIX("fred_extint"),
	PREFIX("apic_timer_interrupt"),
	PREFIX("smp_apic_timer_interrupt"),
	PREFIX("do_IRQ"),
	PREFIX("ret_from_intr"),
	PREFIX("irq_entr"),
	PREFIX("asm_exc_nmi"),
	PREFIX("exc_nmi"),
	PREFIX("el0_irq"),
	PREFIX("el1_irq"),
	PREFIX("el0_interrupt"),
	PREFIX("el1_interrupt"),
	PREFIX("el0t_64_irq"),
	PREFIX("el1h_64_irq"),
	PREFIX("do_interrupt_handler"),
	PREFIX("call_on_irq_stack"),
	PREFIX("gic_handle_irq"),
	PREFIX("irq_svc"),
	PREFIX("irq_usr"),
	PREFIX("irq_exit"),
	PREFIX("do_softirq"),
	PREFIX("handle_softirqs"),
	PREFIX("softirqentry_text_start"),
};

/* These run only in interrupts, and stand in for an entry that a short stack has lost. */
static const struct slice interrupt_handlers[] = {
	PREFIX("hrtimer_interrupt"),  PREFIX("handle_irq_event"), PREFIX("handle_edge_irq"),
	PREFIX("handle_fasteoi_irq"), PREFIX("hrtimer_wakeup"),   PREFIX("run_timer_softirq"),
};

static const struct slice remote_deliveries[] = {
	PREFIX("sched_ttwu_pending"),
	PREFIX("scheduler_ipi"),
	PREFIX("flush_smp_call_function_"),
};

static const struct slice direct_deliveries[] = {PREFIX("try_to_wake_up"), PREFIX("wake_up_")};

static struct slice bare_name(const struct frame *frame)
{
	const char *name = frame->function ?: "";
	return slice_of(name + strspn(name, "_"));
}

static bool begins_with(struct slice name, struct slice prefix)
{
	return name.length >= prefix.length && name.data[0] == prefix.data[0] &&
	       memcmp(name.data, prefix.data, prefix.length) == 0;
}

static bool is_among(const struct frame *frame, const struct slice *prefixes, size_t count)
{
	struct slice name = bare_name(frame);
	for (size_t i = 0; i < count; i++)
		if (begins_with(name, prefixes[i]))
			return true;
	return false;
}

#define IS_AMONG(frame, prefixes) is_among(frame, prefixes, COUNT_OF(prefixes))

const char *reason_name(enum wait_reason reason)
{
	static const char *const names[REASON_COUNT] = {
		[REASON_NONE] = "none",   [REASON_FUTEX] = "futex",
		[REASON_SLEEP] = "sleep", [REASON_DISK] = "disk",
		[REASON_NET] = "net",     [REASON_PIPE] = "pipe",
		[REASON_POLL] = "poll",   [REASON_CHILD] = "child",
		[REASON_FAULT] = "fault", [REASON_KERNEL_LOCK] = "kernel-lock",
		[REASON_IDLE] = "idle",   [REASON_STOPPED] = "stopped",
	};
	return names[reason];
}

enum wait_reason wait_reason(struct frames kernel, enum task_state task_state)
{
	if (task_state == TASK_RUNNABLE)
		return REASON_NONE;
	if (task_state == TASK_IDLE)
		return REASON_IDLE;
	if (task_state == TASK_STOPPED)
		return REASON_STOPPED;

	for (uint32_t depth = kernel.count; depth-- > 0;) {
		struct slice name = bare_name(kernel.items[depth]);
		for (size_t i = 0; i < COUNT_OF(reason_table); i++)
			if (begins_with(name, reason_table[i].prefix))
				return reason_table[i].reason;
	}
	return REASON_NONE;
}

enum wake_origin wake_origin(struct frames kernel)
{
	bool has_names = false, is_direct = false;
	for (uint32_t depth = kernel.count; depth-- > 0;) {
		const struct frame *frame = kernel.items[depth];
		if (!is_direct && IS_AMONG(frame, remote_deliveries))
			return ORIGIN_REMOTE;
		if (IS_AMONG(frame, interrupt_entries) || IS_AMONG(frame, interrupt_handlers))
			return ORIGIN_INTERRUPT;
		is_direct |= IS_AMONG(frame, direct_deliveries);
		has_names |= frame->function != NULL;
	}
	return has_names ? ORIGIN_TASK : ORIGIN_UNSEEN;
}

struct frames interrupt_frames(struct frames kernel)
{
	uint32_t entry = kernel.count;
	while (entry > 0 && !IS_AMONG(kernel.items[entry - 1], interrupt_entries))
		entry--;
	while (entry > 0 && IS_AMONG(kernel.items[entry - 1], interrupt_entries))
		entry--;
	return entry ? (struct frames){kernel.items + entry, kernel.count - entry} : kernel;
}
