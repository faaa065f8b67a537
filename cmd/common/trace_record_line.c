#include "trace_record_line.h"

#include <inttypes.h>

#include "model/needs.h"
#include "options.h"
#include "parsers/record_line.h"
#include "perf_line.h"

enum { LEAST_BUFFER_MIB = 64 };

/* What follows the mark; NULL in the captures of 0.1.0, where perf ran the command. */
static const char *marked_target(const struct capture_info *info)
{
	size_t at = record_line_command(info) + 1;
	const char *word = at < info->command_line.count ? info->command_line.items[at] : "";
	return slice_starts_with(slice_of(word), TRACE_RECORD_MARK)
	               ? word + strlen(TRACE_RECORD_MARK)
	               : NULL;
}

bool is_from_trace_record(const struct capture_info *info)
{
	const char *control = record_line_value(info, "control") ?: "";
	bool is_older =
		record_line_has(info, "quiet") && slice_starts_with(slice_of(control), "fd:");
	return info->format == CAPTURE_PERF_DATA &&
	       (marked_target(info) || is_older || info->has_snapshot);
}

static bool takes_machine(const struct capture_info *info, unsigned needs)
{
	return info->scope != SCOPE_TASKS || needs & (NEED_WHOLE_MACHINE | NEED_PERIOD_TIMERS);
}

static void append_questions(struct buffer *line, const struct capture_info *info, unsigned needs)
{
	static const struct {
		const char *name;
		unsigned needs;
		enum event_kind sign;
	} questions[] = {
		{"disk", NEED_BLOCK_IO, EVENT_BLOCK_ISSUE},
		{"locks", NEED_KERNEL_LOCKS | NEED_FUTEX_CALLS, EVENT_LOCK_BEGIN},
		{"interrupts", NEED_INTERRUPTS, EVENT_SOFTIRQ_ENTER},
	};
	const char *separator = " --for ";
	for (size_t i = 0; i < COUNT_OF(questions); i++) {
		bool is_usual = questions[i].needs == NEED_BLOCK_IO && takes_machine(info, needs);
		if (!is_usual &&
		    (needs & questions[i].needs || capture_source(info, questions[i].sign))) {
			buffer_printf(line, "%s%s", separator, questions[i].name);
			separator = ",";
		}
	}
}

static void append_sizes(struct buffer *line, const struct capture_info *info, unsigned needs)
{
	uint32_t dump = needs & NEED_STACK_DUMPS ? larger_dump(info) : capture_dump_size(info);
	if (dump)
		buffer_puts(line, " --call-graph dwarf");
	if (dump > USUAL_DUMP_SIZE)
		buffer_printf(line, " --dump-size %uK", (dump + 1023) / 1024);

	uint64_t kib = record_line_buffer_size(info) / 1024 * MAX(info->cpu_count, 1);
	uint64_t mib = (kib * (needs & NEED_LARGER_BUFFERS ? 4 : 1) + 1023) / 1024;
	if (record_line_has(info, "overwrite"))
		buffer_printf(line, " --ring %" PRIu64 "M", mib);
	else if (needs & NEED_LARGER_BUFFERS)
		buffer_printf(line, " --buffer %" PRIu64 "M", MAX(mib, LEAST_BUFFER_MIB));
}

char *trace_record_line(const struct capture_info *info, unsigned needs)
{
	const char *target = marked_target(info);
	/* Some builds of perf keep none of their arguments. */
	bool ran_command = target ? strstr(target, "command") != NULL
	                          : info->command_line.count < 2 && !takes_machine(info, needs);
	struct slice pids = slice_of(record_line_value(info, "pid") ?: "");
	if (target)
		slice_split(&pids, ','); /* the first is trace-record's own */

	struct buffer line = {0};
	buffer_puts(&line, "trace-record");
	if (takes_machine(info, needs)) {
		buffer_puts(&line, " -a");
	} else if (pids.length && !(target && strcmp(target, "command") == 0)) {
		buffer_puts(&line, " -p");
		append_quoted(&line, pids.data);
	}
	if (!capture_source(info, EVENT_SAMPLE) &&
	    !(needs & (NEED_CPU_SAMPLES | NEED_WAKEUPS | NEED_SLEEP_TIMERS)))
		buffer_puts(&line, " --light");
	append_questions(&line, info, needs);
	append_sizes(&line, info, needs);
	if (ran_command)
		buffer_puts(&line, " -- COMMAND");
	else if (!target)
		append_recorded_command(&line, info);
	if (!capture_source(info, EVENT_SWITCH))
		buffer_puts(&line, " # with a perf that was built with libtraceevent");
	return buffer_take(&line);
}
