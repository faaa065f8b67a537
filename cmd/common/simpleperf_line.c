/* An app's own line is full of what simpleperf passed to itself, so only its target is kept. */
#include "simpleperf_line.h"

#include "base/buffer.h"
#include "model/needs.h"
#include "needed_events.h"
#include "options.h"

/* What --trace-offcpu can do for one app. The rest takes tracepoints of the whole device. */
enum {
	WITHIN_AN_APP = NEED_SWITCHES | NEED_SWITCH_INS | NEED_CPU_SAMPLES | NEED_STACKS |
	                NEED_STACK_DUMPS | NEED_MONOTONIC_CLOCK | NEED_EVERY_EVENT |
	                NEED_NO_FILTER | NEED_LARGER_BUFFERS,
};

/* Returns whether the capture's line has it. */
static bool repeat_option(struct buffer *line, const struct capture_info *info, const char *option)
{
	for (size_t i = 0; i + 1 < info->command_line.count; i++) {
		if (strcmp(info->command_line.items[i], option) == 0) {
			buffer_printf(line, " %s", option);
			append_quoted(line, info->command_line.items[i + 1]);
			return true;
		}
	}
	return false;
}

static void append_tracepoints(struct buffer *line, const struct capture_info *info, unsigned needs)
{
	SCOPED(interner) events = {0};
	add_needed_events(&events, info, needs & ~NEED_CPU_SAMPLES);
	buffer_puts(line, " -a -e cpu-clock");
	VEC_EACH (event, &events.keys)
		buffer_printf(line, " -e %s", event->data);
}

char *simpleperf_line(const struct capture_info *info, unsigned needs)
{
	struct buffer line = {0};
	bool takes_device = info->scope != SCOPE_TASKS || needs & ~WITHIN_AN_APP;
	buffer_puts(&line, "simpleperf record");
	bool has_target = takes_device || repeat_option(&line, info, "--app") ||
	                  repeat_option(&line, info, "-p") || repeat_option(&line, info, "-t");
	if (takes_device)
		append_tracepoints(&line, info, needs);
	else
		buffer_puts(&line, " -e cpu-clock --trace-offcpu");
	buffer_puts(&line, " -g");
	if (needs & NEED_MONOTONIC_CLOCK)
		buffer_puts(&line, " --clockid monotonic");
	if (needs & NEED_LARGER_BUFFERS)
		buffer_puts(&line, " -m 8192 --user-buffer-size 256M");
	if (!has_target)
		buffer_puts(&line, " COMMAND");
	else if (!repeat_option(&line, info, "--duration"))
		buffer_puts(&line, " --duration 10");
	if (takes_device && info->scope == SCOPE_TASKS)
		buffer_puts(&line, " # as root");
	return buffer_take(&line);
}
