#include "perf_options.h"

/* Lock addresses, buffers and stack dumps depend on the machine or the capture, and are not here.
 */
const struct perf_option perf_options[] = {
	{NEED_FUTEX_CALLS, .events = "syscalls:sys_enter_futex"},
	{NEED_SWITCHES, .events = "sched:sched_switch", .kinds = EVENT_BIT(EVENT_SWITCH)},
	{NEED_SWITCHES | NEED_WAKEUPS, .events = "sched:sched_wakeup",
         .kinds = EVENT_BIT(EVENT_WAKEUP)},
	{NEED_WAKERS, .events = "sched:sched_waking", .kinds = EVENT_BIT(EVENT_WAKING)},
	{NEED_SLEEP_TIMERS, .events = "timer:hrtimer_start", .kinds = EVENT_BIT(EVENT_TIMER_START)},
	{NEED_PERIOD_TIMERS, .events = "timer:hrtimer_expire_entry"},
	{NEED_CPU_SAMPLES, .events = "cpu-clock/freq=999/"},
	{NEED_KERNEL_LOCKS, .events = "lock:contention_begin,lock:contention_end"},
	{NEED_FILE_LOCKS, .events = "filelock:flock_lock_inode,filelock:posix_lock_inode"},
	{NEED_BLOCK_IO, .events = "block:block_rq_issue", .kinds = EVENT_BIT(EVENT_BLOCK_ISSUE)},
	{NEED_BLOCK_IO, .events = "block:block_rq_complete",
         .kinds = EVENT_BIT(EVENT_BLOCK_COMPLETE)},
	{NEED_INTERRUPTS, .events = "irq:irq_handler_entry,irq:irq_handler_exit"},
	{NEED_INTERRUPTS, .events = "irq:softirq_entry,irq:softirq_exit"},
	{NEED_STACKS, .words = "-g"},
	{NEED_CGROUPS, .words = "--all-cgroups", .displaces = "all-cgroups"},
	{NEED_MONOTONIC_CLOCK | NEED_SLEEP_TIMERS, .words = "-k monotonic", .displaces = "clockid"},
	{NEED_WHOLE_MACHINE, .words = "-a",
         .displaces = "all-cpus cpu pid tid uid cgroup per-thread"},
	{NEED_SWITCH_INS, .words = "--switch-events"},
	{NEED_EVERY_EVENT, .displaces = "freq count"},
	{NEED_NO_FILTER, .displaces = "filter exclude-perf"},
	{0},
};

const char *perf_argument_registers(enum architecture architecture)
{
	return architecture == ARCH_X86_64  ? "--user-regs=di,si"
	       : architecture == ARCH_ARM64 ? "--user-regs=x0,x1"
	                                    : NULL;
}
