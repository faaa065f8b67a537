#include "frames/kernel_paths.h"

#define INTERRUPT_GLUE (MARK_HARDIRQ | MARK_SOFTIRQ)
#define PROTOCOLS (MARK_TCP | MARK_UDP)

/* A row leaves out the columns that it does not need. */
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

struct path_function {
	const char *pattern;
	unsigned marks;
	enum wake_cause cause;
};

/* The versions are those whose kallsyms have the name, as in kernel_waits.c. */
static const struct path_function path_functions[] = {
	{"asm_sysvec_*", MARK_ENTRY | MARK_HARDIRQ},         /* 6.1-7.3 */
	{"asm_common_interrupt", MARK_ENTRY | MARK_HARDIRQ}, /* 6.1-7.3 */
	{"asm_exc_nmi", MARK_ENTRY | MARK_HARDIRQ},          /* 6.1-7.3 */
	{"el0_irq*", MARK_ENTRY | MARK_HARDIRQ},             /* 6.12 arm64 */
	{"el0_interrupt", MARK_ENTRY | MARK_HARDIRQ},        /* 6.12 arm64 */
	{"el0t_64_irq*", MARK_ENTRY | MARK_HARDIRQ},         /* 6.12 arm64 */
	{"entry_SYS*", MARK_ENTRY},                          /* 6.1-7.3 */
	{"do_syscall_*", MARK_ENTRY},                        /* 6.1-7.3 */
	{"system_call*", MARK_ENTRY},                        /* 6.12-7.3 */
	{"asm_exc_*", MARK_ENTRY},                           /* 6.1-7.3 */
	{"el0_*", MARK_ENTRY},                               /* 6.12 arm64 */
	{"el0t_*", MARK_ENTRY},                              /* 6.12 arm64 */
	{"ret_from_fork*", MARK_ENTRY},                      /* 6.1-7.3 */
	/* An address that was left without a name, in folded text. */
	{"0xffff*", MARK_ENTRY},
	{"kthread", MARK_KTHREAD},   /* 6.1-7.3 */
	{"kernel_clone", MARK_FORK}, /* 6.1-7.3 */
	{"do_fork", MARK_FORK},
	{"get_signal", MARK_SIGNALS},   /* 6.1-7.3 */
	{"io_wq_worker", MARK_WORKER},  /* 6.12-7.3 */
	{"io_wqe_worker", MARK_WORKER}, /* 6.1 */
	{"io_sq_thread", MARK_WORKER},  /* 6.1-7.3 */

	{"schedule", MARK_SWITCH},                              /* 6.1-7.3 */
	{"finish_task_switch", MARK_SWITCH},                    /* 6.1-7.3 */
	{"preempt_schedule*", MARK_SWITCH},                     /* 6.1-7.3 */
	{"switch_to*", MARK_SWITCH},                            /* 6.1-7.3 */
	{"schedule_preempt_disabled", MARK_SLEEP | MARK_STALL}, /* 6.1-7.3 */
	{"schedule_*", MARK_SLEEP},                             /* 6.1-7.3 */
	{"io_schedule*", MARK_STALL},                           /* 6.1-7.3 */
	{"wait_for_completion*", MARK_COMPLETION},              /* 6.1-7.3 */
	{"wait_for_common", MARK_COMPLETION},                   /* 6.12-7.3 */
	{"mutex_lock*", MARK_LOCKING},                          /* 6.1-7.3 */
	{"rt_mutex_*", MARK_LOCKING},                           /* 6.1-7.3 */
	{"rwsem_*", MARK_LOCKING},                              /* 6.1-7.3 */
	{"down_read*", MARK_LOCKING},                           /* 6.1-7.3 */
	{"down_write*", MARK_LOCKING},                          /* 6.1-7.3 */
	{"raw_read_lock*", MARK_LOCKING},                       /* 6.1-7.3 */
	{"raw_write_lock*", MARK_LOCKING},                      /* 6.1-7.3 */
	{"raw_spin_lock*", MARK_LOCKING},                       /* 6.1-7.3 */
	{"queued_*", MARK_LOCKING},                             /* 6.1-7.3 */
	{"native_queued_*", MARK_LOCKING},                      /* 6.1-7.3 */
	{"pv_queued_*", MARK_LOCKING},                          /* 6.1-7.3 */

	{"sysvec_*", MARK_HARDIRQ},         /* 6.1-7.3 */
	{"common_interrupt", MARK_HARDIRQ}, /* 6.1-7.3 */
	{"asm_fred_entrypoint*", MARK_HARDIRQ},
	{"fred_extint", MARK_HARDIRQ},
	{"apic_timer_interrupt", MARK_HARDIRQ},
	{"smp_apic_timer_interrupt", MARK_HARDIRQ},
	{"call_function_single_interrupt", MARK_HARDIRQ},
	{"do_IRQ", MARK_HARDIRQ},
	{"ret_from_intr", MARK_HARDIRQ},
	{"irq_entr*", MARK_HARDIRQ},            /* 6.1-7.3 */
	{"irq_exit*", MARK_HARDIRQ},            /* 6.1-7.3 */
	{"exc_nmi", MARK_HARDIRQ},              /* 6.1-7.3 */
	{"el1_irq", MARK_HARDIRQ},              /* 6.12 arm64 */
	{"el1_interrupt", MARK_HARDIRQ},        /* 6.12 arm64 */
	{"el1h_64_irq*", MARK_HARDIRQ},         /* 6.12 arm64 */
	{"do_interrupt_handler", MARK_HARDIRQ}, /* 6.12 arm64 */
	{"gic_handle_irq", MARK_HARDIRQ},       /* 6.12 arm64 */
	{"irq_svc", MARK_HARDIRQ},
	{"irq_usr", MARK_HARDIRQ},
	/* arm64 changes stacks in the same way for both kinds of interrupt. */
	{"call_on_irq_stack", MARK_SOFTIRQ},               /* 6.12 arm64 */
	{"do_softirq*", MARK_SOFTIRQ},                     /* 6.1-7.3 */
	{"handle_softirqs", MARK_SOFTIRQ},                 /* 6.1-7.3 */
	{"softirqentry_text_start", MARK_SOFTIRQ},         /* 6.1-7.3 */
	{"hrtimer_interrupt", MARK_HANDLER, WAKE_TIMER},   /* 6.1-7.3 */
	{"hrtimer_wakeup", MARK_HANDLER, WAKE_TIMER},      /* 6.1-7.3 */
	{"run_timer_softirq", MARK_HANDLER, WAKE_TIMER},   /* 6.1-7.3 */
	{"hrtimer_run_*", .cause = WAKE_TIMER},            /* 6.1-7.3 */
	{"call_timer_fn", .cause = WAKE_TIMER},            /* 6.1-7.3 */
	{"handle_irq_event*", MARK_HANDLER, WAKE_DEVICE},  /* 6.1-7.3 */
	{"handle_edge_irq", MARK_HANDLER, WAKE_DEVICE},    /* 6.1-7.3 */
	{"handle_fasteoi_irq", MARK_HANDLER, WAKE_DEVICE}, /* 6.1-7.3 */
	{"blk_done_softirq", .cause = WAKE_DEVICE},        /* 6.1-7.3 */
	{"blk_complete_reqs", .cause = WAKE_DEVICE},       /* 6.1-6.12 */
	{"blk_mq_end_request*", .cause = WAKE_DEVICE},     /* 6.1-7.3 */
	{"bio_endio", .cause = WAKE_DEVICE},               /* 6.1-7.3 */
	{"tasklet_action*", .cause = WAKE_DEVICE},         /* 6.1-7.3 */
	{"net_rx_action", MARK_HANDLER, WAKE_NETWORK},     /* 6.1-7.3 */

	{"sched_cfs_period_timer", MARK_QUOTA_REFILL},    /* 6.1-7.3 */
	{"dl_task_timer", MARK_DEADLINE_REFILL},          /* 6.1-7.3 */
	{"task_work_run", MARK_TASK_WORK},                /* 6.1-7.3 */
	{"throttle_cfs_rq_work", MARK_THROTTLE},          /* 7.3 */
	{"raw_spin_unlock_irqrestore", MARK_IRQ_RESTORE}, /* 6.1-7.3 */

	{"sched_ttwu_pending", MARK_REMOTE}, /* 6.1-7.3 */
	{"scheduler_ipi", MARK_REMOTE},
	{"flush_smp_call_function_*", MARK_REMOTE}, /* 6.1-7.3 */
	{"try_to_wake_up", MARK_WAKE},              /* 6.1-7.3 */
	{"wake_up_*", MARK_WAKE},                   /* 6.1-7.3 */

	{"process_backlog", MARK_BACKLOG},    /* 6.1-7.3 */
	{"veth_poll", MARK_BACKLOG},          /* 7.3 */
	{"local_bh_enable*", MARK_BH_ENABLE}, /* 6.1-7.3 */
	{"rcu_read_unlock_bh", MARK_BH_ENABLE},
	{"netif_rx*", MARK_BH_ENABLE},         /* 6.1-7.3 */
	{"dev_queue_xmit", MARK_TRANSMIT},     /* 6.1-7.3 */
	{"dev_loopback_xmit", MARK_TRANSMIT},  /* 6.1-7.3 */
	{"ip_finish_output*", MARK_TRANSMIT},  /* 6.1-7.3 */
	{"ip6_finish_output*", MARK_TRANSMIT}, /* 6.1-7.3 */
	{"ip_output", MARK_TRANSMIT},          /* 6.1-7.3 */
	{"ip6_output", MARK_TRANSMIT},         /* 6.1-7.3 */

	{"sys_connect", .cause = WAKE_CONNECT},           /* 6.1-7.3 */
	{"inet_stream_connect", .cause = WAKE_CONNECT},   /* 6.1-7.3 */
	{"unix_stream_connect", .cause = WAKE_CONNECT},   /* 6.1-7.3 */
	{"fifo_open", .cause = WAKE_CONNECT},             /* 6.1-7.3 */
	{"tcp_sendmsg*", MARK_TCP, WAKE_SEND},            /* 6.1-7.3 */
	{"tcp_sendpage*", MARK_TCP, WAKE_SEND},           /* 6.1 */
	{"udp_sendmsg", MARK_UDP, WAKE_SEND},             /* 6.1-7.3 */
	{"udpv6_sendmsg", MARK_UDP, WAKE_SEND},           /* 6.1-7.3 */
	{"sock_sendmsg*", .cause = WAKE_SEND},            /* 6.1-7.3 */
	{"sock_write_iter", .cause = WAKE_SEND},          /* 6.1-7.3 */
	{"unix_stream_sendmsg", .cause = WAKE_SEND},      /* 6.1-7.3 */
	{"unix_dgram_sendmsg", .cause = WAKE_SEND},       /* 6.1-7.3 */
	{"pipe_write", .cause = WAKE_SEND},               /* 6.1-6.12 */
	{"anon_pipe_write", .cause = WAKE_SEND},          /* 7.3 */
	{"eventfd_write", .cause = WAKE_SEND},            /* 6.1-7.3 */
	{"tty_write", .cause = WAKE_SEND},                /* 6.1-7.3 */
	{"do_msgsnd", .cause = WAKE_SEND},                /* 6.1-7.3 */
	{"ksys_msgsnd", .cause = WAKE_SEND},              /* 6.1-7.3 */
	{"do_mq_timedsend", .cause = WAKE_SEND},          /* 6.1-7.3 */
	{"tcp_recvmsg*", MARK_TCP, WAKE_ROOM},            /* 6.1-7.3 */
	{"sock_recvmsg*", .cause = WAKE_ROOM},            /* 6.1-7.3 */
	{"sock_read_iter", .cause = WAKE_ROOM},           /* 6.1-7.3 */
	{"unix_stream_read_generic", .cause = WAKE_ROOM}, /* 6.1-7.3 */
	{"unix_dgram_recvmsg", .cause = WAKE_ROOM},       /* 6.1-7.3 */
	{"pipe_read", .cause = WAKE_ROOM},                /* 6.1-6.12 */
	{"anon_pipe_read", .cause = WAKE_ROOM},           /* 7.3 */
	{"eventfd_read", .cause = WAKE_ROOM},             /* 6.1-7.3 */
	{"tty_read", .cause = WAKE_ROOM},                 /* 6.1-7.3 */
	{"do_msgrcv", .cause = WAKE_ROOM},                /* 6.1-7.3 */
	{"do_mq_timedreceive", .cause = WAKE_ROOM},       /* 6.1-7.3 */
	{"sock_close", .cause = WAKE_CLOSE},              /* 6.1-7.3 */
	{"pipe_release", .cause = WAKE_CLOSE},            /* 6.1-7.3 */
	{"sys_shutdown", .cause = WAKE_CLOSE},            /* 6.1-7.3 */
	{"do_exit", .cause = WAKE_EXIT},                  /* 6.1-7.3 */
	{"send_signal*", .cause = WAKE_SIGNAL},           /* 6.1-7.3 */
	{"complete_signal", .cause = WAKE_SIGNAL},        /* 6.1-7.3 */
	{"signal_wake_up*", .cause = WAKE_SIGNAL},        /* 6.1-7.3 */
	{"zap_other_threads", .cause = WAKE_SIGNAL},      /* 6.1-7.3 */
	{"do_futex", .cause = WAKE_FUTEX},                /* 6.1-7.3 */
	{"futex_wake*", .cause = WAKE_FUTEX},             /* 6.1-7.3 */
	{"tcp_*", MARK_TCP},                              /* 6.1-7.3 */
	{"udp_*", MARK_UDP},                              /* 6.1-7.3 */
	{"udp4_*", MARK_UDP},                             /* 6.1-7.3 */
	{"udp6_*", MARK_UDP},                             /* 6.1-7.3 */
	{"udpv6_*", MARK_UDP},                            /* 6.1-7.3 */
};

static struct path_function function_of(const struct frame *frame, struct pattern_cache *cache)
{
	const struct path_function *row = row_of_frame(PATTERN_TABLE(path_functions), frame, cache);
	return row ? *row : (struct path_function){0};
}

unsigned name_marks(struct slice name)
{
	const struct path_function *row = row_of_name(PATTERN_TABLE(path_functions), name);
	return row ? row->marks : 0;
}

unsigned frame_marks(const struct frame *frame)
{
	return function_of(frame, NULL).marks;
}

/* The union of the marks of the frames in [from, to). */
static unsigned marks_between(struct frames kernel, uint32_t from, uint32_t to,
                              struct pattern_cache *cache)
{
	unsigned marks = 0;
	for (uint32_t depth = from; depth < to; depth++)
		marks |= function_of(kernel.items[depth], cache).marks;
	return marks;
}

/*
 * A packet for this machine (loopback, veth, a bridge) is queued on the sender's CPU, and received
 * as soon as the transmit path enables softirqs again. Any other softirq on a thread's stack, and a
 * device's packets or another protocol's even there, just happened to be pending.
 *
 * Returns the number of frames that are the sender's own, or 0 if this is no such delivery.
 */
static uint32_t loopback_sender_depth(struct frames kernel, struct pattern_cache *cache)
{
	for (uint32_t depth = 1; depth < kernel.count; depth++) {
		if (!(function_of(kernel.items[depth - 1], cache).marks & MARK_TRANSMIT) ||
		    !(function_of(kernel.items[depth], cache).marks & MARK_BH_ENABLE))
			continue;
		unsigned sender = marks_between(kernel, 0, depth, cache);
		unsigned receiver = marks_between(kernel, depth, kernel.count, cache);
		bool protocols_differ = sender & PROTOCOLS && receiver & PROTOCOLS &&
		                        !(sender & receiver & PROTOCOLS);
		bool is_own = receiver & MARK_BACKLOG && !(receiver & MARK_HARDIRQ) &&
		              !(sender & (INTERRUPT_GLUE | MARK_HANDLER)) && !protocols_differ;
		return is_own ? depth : 0;
	}
	return 0;
}

static enum wake_origin origin_of(struct frames kernel, struct pattern_cache *cache)
{
	bool has_names = false, is_direct = false;
	for (uint32_t depth = kernel.count; depth-- > 0;) {
		unsigned marks = function_of(kernel.items[depth], cache).marks;
		if (!is_direct && marks & MARK_REMOTE)
			return ORIGIN_REMOTE;
		if (marks & (INTERRUPT_GLUE | MARK_HANDLER))
			return ORIGIN_INTERRUPT;
		is_direct |= marks & MARK_WAKE;
		has_names |= kernel.items[depth]->function != NULL;
	}
	return has_names ? ORIGIN_TASK : ORIGIN_UNSEEN;
}

/* The innermost interrupt's: the frames beyond its entry belong to whatever it landed on. */
static enum wake_cause cause_of_interrupt(struct frames kernel, struct pattern_cache *cache)
{
	for (uint32_t depth = kernel.count; depth-- > 0;) {
		struct path_function function = function_of(kernel.items[depth], cache);
		if (function.marks & INTERRUPT_GLUE)
			break;
		if (function.cause >= WAKE_TIMER && function.cause <= WAKE_NETWORK)
			return function.cause;
	}
	return WAKE_OTHER;
}

/* The outermost, since an exit closes sockets and sends signals, and a close sends. */
static enum wake_cause cause_of_thread(struct frames kernel, struct pattern_cache *cache)
{
	for (uint32_t depth = 0; depth < kernel.count; depth++) {
		enum wake_cause cause = function_of(kernel.items[depth], cache).cause;
		if (cause >= WAKE_CONNECT)
			return cause;
	}
	return WAKE_OTHER;
}

struct wake_meaning read_wake_stack(struct frames kernel, struct pattern_cache *cache)
{
	enum wake_origin origin = origin_of(kernel, cache);
	if (origin == ORIGIN_TASK)
		return (struct wake_meaning){origin, cause_of_thread(kernel, cache)};
	if (origin != ORIGIN_INTERRUPT)
		return (struct wake_meaning){origin, WAKE_OTHER};
	struct frames sender = {kernel.items, loopback_sender_depth(kernel, cache)};
	if (sender.count)
		return (struct wake_meaning){ORIGIN_LOOPBACK, cause_of_thread(sender, cache)};
	return (struct wake_meaning){origin, cause_of_interrupt(kernel, cache)};
}

/*
 * throttle_cfs_rq_work() ends by unlocking the run queue, in a tail call that drops its own frame.
 * task_work_run() itself unlocks in another way.
 */
bool shows_throttling(struct frames kernel, struct pattern_cache *cache)
{
	unsigned caller = 0;
	for (uint32_t depth = 0; depth < kernel.count; depth++) {
		unsigned marks = function_of(kernel.items[depth], cache).marks;
		if (marks & MARK_THROTTLE || (caller & MARK_TASK_WORK && marks & MARK_IRQ_RESTORE))
			return true;
		caller = marks;
	}
	return false;
}

struct frames interrupt_frames(struct frames kernel)
{
	uint32_t entry = kernel.count;
	while (entry > 0 && !(frame_marks(kernel.items[entry - 1]) & INTERRUPT_GLUE))
		entry--;
	while (entry > 0 && frame_marks(kernel.items[entry - 1]) & INTERRUPT_GLUE)
		entry--;
	return entry ? (struct frames){kernel.items + entry, kernel.count - entry} : kernel;
}
