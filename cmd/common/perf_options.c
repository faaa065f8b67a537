#include "perf_options.h"

/* Lock addresses, buffers and stack dumps depend on the machine or the capture, and are not here.
 */
const struct perf_option perf_options[] = {
	{NEED_FUTEX_CALLS, .events = "syscalls:sys_enter_futex", .per_switch = 1.5F},
	{NEED_SWITCHES, .events = "sched:sched_switch", .per_switch = 1,
         .kinds = EVENT_BIT(EVENT_SWITCH)},
	{NEED_SWITCHES | NEED_WAKEUPS, .events = "sched:sched_wakeup", .per_switch = 0.6F,
         .kinds = EVENT_BIT(EVENT_WAKEUP)},
	{NEED_WAKERS, .events = "sched:sched_waking", .per_switch = 0.6F,
         .kinds = EVENT_BIT(EVENT_WAKING)},
	/* perf's sampling starts a pinned timer at every switch-in, and no sleep's timer is pinned.
         */
	{NEED_SLEEP_TIMERS, .events = "timer:hrtimer_start", .is_bare = true, .filter = "!(mode&2)",
         .per_switch = 1, .kinds = EVENT_BIT(EVENT_TIMER_START)},
	{NEED_PERIOD_TIMERS, .events = "timer:hrtimer_expire_entry", .is_bare = true,
         .per_switch = 0.5F},
	{NEED_CPU_SAMPLES, .events = "cpu-clock/freq=999/", .cheaper_events = "cpu-clock/freq=199/",
         .per_switch = 0.5F},
	{NEED_KERNEL_LOCKS, .events = "lock:contention_begin,lock:contention_end", .per_switch = 1},
	{NEED_FILE_LOCKS, .events = "filelock:flock_lock_inode,filelock:posix_lock_inode",
         .is_bare = true},
	{NEED_BLOCK_IO, .events = "block:block_rq_issue", .is_bare = true,
         .kinds = EVENT_BIT(EVENT_BLOCK_ISSUE)},
	{NEED_BLOCK_IO, .events = "block:block_rq_complete", .is_bare = true,
         .kinds = EVENT_BIT(EVENT_BLOCK_COMPLETE)},
	/* Only where a connection is attempted, or that attempt fails. */
	{NEED_CONNECTS, .events = "sock:inet_sock_set_state", .is_bare = true,
         .filter = "newstate==2||(oldstate==2&&newstate==7)"},
	{NEED_INTERRUPTS, .events = "irq:irq_handler_entry,irq:irq_handler_exit", .is_bare = true,
         .per_switch = 0.5F},
	{NEED_INTERRUPTS, .events = "irq:softirq_entry,irq:softirq_exit", .is_bare = true,
         .per_switch = 2},
	{NEED_STACKS, .words = "-g"},
	{NEED_CGROUPS, .words = "--all-cgroups"},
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

void perf_append_events(struct buffer *line, const char *events, bool are_bare)
{
	const char *separator = " -e ";
	for (struct slice rest = slice_of(events); rest.length; separator = ",") {
		struct slice event = slice_split(&rest, ',');
		buffer_printf(line, "%s%.*s%s", separator, SLICE_ARGS(event),
		              are_bare ? "/call-graph=no/" : "");
	}
}
