#include "tracepoint.h"

static const struct tracepoint_type types[] = {
	{"sched", "sched_switch", EVENT_SWITCH, &switch_payload},
	{"sched", "sched_waking", EVENT_WAKING, &wake_payload},
	{"sched", "sched_wakeup", EVENT_WAKEUP, &wake_payload},
	{"sched", "sched_wakeup_new", EVENT_WAKEUP_NEW, &wake_payload},
	{"sched", "sched_process_exec", EVENT_EXEC, &exec_payload},
	{"sched", "sched_migrate_task", EVENT_MIGRATE, &migration_payload},
	{"sched", "sched_blocked_reason", EVENT_BLOCKED_REASON, &blocked_reason_payload},
	{"syscalls", "sys_enter_futex", EVENT_FUTEX_ENTER, &futex_enter_payload},
	{"syscalls", "sys_enter_futex_time32", EVENT_FUTEX_ENTER, &futex_enter_payload},
	{"syscalls", "sys_exit_futex", EVENT_FUTEX_EXIT, &futex_exit_payload},
	{"syscalls", "sys_exit_futex_time32", EVENT_FUTEX_EXIT, &futex_exit_payload},
	{"raw_syscalls", "sys_enter", EVENT_FUTEX_ENTER, &syscall_enter_payload},
	{"raw_syscalls", "sys_exit", EVENT_FUTEX_EXIT, &syscall_exit_payload},
	{"lock", "contention_begin", EVENT_LOCK_BEGIN, &lock_begin_payload},
	{"lock", "contention_end", EVENT_LOCK_END, &lock_end_payload},
	{"filelock", "flock_lock_inode", EVENT_FLOCK, &file_lock_payload},
	{"filelock", "posix_lock_inode", EVENT_POSIX_LOCK, &file_lock_payload},
	{"filelock", "fcntl_setlk", EVENT_FCNTL_SETLK, &file_lock_payload},
	{"filelock", "locks_remove_posix", EVENT_POSIX_LOCKS_REMOVED, &file_lock_payload},
	{"timer", "hrtimer_start", EVENT_TIMER_START, &timer_start_payload},
	{"timer", "hrtimer_expire_entry", EVENT_TIMER_EXPIRE, &timer_expire_payload},
	{"irq", "softirq_entry", EVENT_SOFTIRQ_ENTER, &softirq_payload},
	{"irq", "softirq_exit", EVENT_SOFTIRQ_EXIT, &softirq_payload},
	{"irq", "irq_handler_entry", EVENT_IRQ_ENTER, &irq_enter_payload},
	{"irq", "irq_handler_exit", EVENT_IRQ_EXIT, &irq_exit_payload},
	{"block", "block_rq_issue", EVENT_BLOCK_ISSUE, &block_payload},
	{"block", "block_rq_complete", EVENT_BLOCK_COMPLETE, &block_payload},
	{"sock", "inet_sock_set_state", EVENT_CONNECT, &socket_state_payload},
};

const struct tracepoint_type *tracepoint_type_named(struct slice system, struct slice name)
{
	for (const struct tracepoint_type *type = types; type < types + COUNT_OF(types); type++)
		if (slice_is(name, type->name) &&
		    (!system.length || slice_is(system, type->system)))
			return type;
	return NULL;
}
