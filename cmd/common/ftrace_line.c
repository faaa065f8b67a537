#include "ftrace_line.h"

#include "base/buffer.h"
#include "model/needs.h"
#include "needed_events.h"

enum { LARGE_BUFFER_KB = 65536 };
enum { BEYOND_FTRACE = NEED_CPU_SAMPLES | NEED_STACK_DUMPS | NEED_CGROUPS };

static void append_perf(struct buffer *line, const struct interner *events, unsigned needs)
{
	buffer_printf(line, "perf record -a %s",
	              needs & NEED_STACK_DUMPS ? "--call-graph dwarf" : "-g");
	VEC_EACH (event, &events->keys)
		buffer_printf(line, " -e %s", event->data);
	if (needs & NEED_CGROUPS)
		buffer_puts(line, " --all-cgroups");
	if (needs & NEED_MONOTONIC_CLOCK)
		buffer_puts(line, " -k monotonic");
	if (needs & NEED_LARGER_BUFFERS)
		buffer_printf(line, " -m %dM", LARGE_BUFFER_KB >> 10);
	buffer_printf(line, " -- COMMAND # ftrace cannot record %s",
	              needs & NEED_CPU_SAMPLES ? "CPU samples"
	              : needs & NEED_CGROUPS   ? "cgroups"
	                                       : "stack dumps");
}

static void append_trace_cmd(struct buffer *line, const struct interner *events, unsigned needs)
{
	buffer_puts(line, "trace-cmd record");
	VEC_EACH (event, &events->keys)
		buffer_printf(line, " -e %s", event->data);
	if (needs & NEED_STACKS)
		buffer_puts(line, " -T");
	if (needs & NEED_MONOTONIC_CLOCK)
		buffer_puts(line, " -C mono");
	if (needs & NEED_LARGER_BUFFERS)
		buffer_printf(line, " -b %d", LARGE_BUFFER_KB);
	buffer_puts(line, " COMMAND");
}

/* These settings outlast a recording, so only the changes are given. */
static void append_tracefs(struct buffer *line, const struct interner *events,
                           const struct capture_info *info, unsigned needs)
{
	buffer_puts(line, "cd /sys/kernel/tracing; echo");
	VEC_EACH (event, &events->keys)
		buffer_printf(line, " %s", event->data);
	buffer_puts(line, " >>set_event");
	if (needs & NEED_STACKS)
		buffer_puts(line, "; echo 1 >options/stacktrace");
	if (needs & NEED_MONOTONIC_CLOCK)
		buffer_puts(line, "; echo mono >trace_clock");
	if (needs & NEED_LARGER_BUFFERS)
		buffer_printf(line, "; echo %d >buffer_size_kb", LARGE_BUFFER_KB);
	if (info->scope == SCOPE_TASKS)
		buffer_puts(line, "; echo >set_event_pid");
	if (info->scope == SCOPE_SOME_CPUS)
		buffer_puts(line,
		            "; grep -w Cpus_allowed /proc/1/status | cut -f2 >tracing_cpumask");
	if (needs & (NEED_NO_FILTER | NEED_SWITCH_INS))
		buffer_puts(line, "; echo 0 >events/sched/filter");
	buffer_puts(line, "; echo >trace; echo 1 >tracing_on; COMMAND; cat trace");
}

char *ftrace_line(const struct capture_info *info, unsigned needs)
{
	/* Timers show throttling without cgroups, which would only name it. */
	if (needs & NEED_PERIOD_TIMERS)
		needs &= ~NEED_CGROUPS;
	SCOPED(interner) events = {0};
	add_needed_events(&events, info, needs);
	if (capture_has_stacks(info, ANY_KIND))
		needs |= NEED_STACKS;
	struct buffer line = {0};
	if (needs & BEYOND_FTRACE)
		append_perf(&line, &events, needs);
	else if (info->format == CAPTURE_TRACE_CMD)
		append_trace_cmd(&line, &events, needs);
	else
		append_tracefs(&line, &events, info, needs);
	return buffer_take(&line);
}
