#include "next_command.h"

#include "sched/coverage.h"

enum { MAX_NAMED_THREADS = 8 };

void append_capture_arguments(struct buffer *line, const struct invocation *invocation,
                              const char *path)
{
	options_repeat(line, &invocation->options, symbol_options);
	options_repeat(line, &invocation->options, capture_options);
	/* A pipe is gone by then, so the user must say what it held. */
	AUTO_FREE char *redirected = strcmp(path, "-") == 0 ? realpath("/dev/stdin", NULL) : NULL;
	path = strcmp(path, "-") != 0 ? path : redirected ?: "CAPTURE";
	buffer_puts(line, path[0] == '-' ? " --" : "");
	append_quoted(line, path);
}

static void append_thread(struct buffer *line, const struct victim *victim, size_t *named)
{
	if (victim->actor.tid > 0 && *named < MAX_NAMED_THREADS)
		buffer_printf(line, "%s%d", (*named)++ ? "," : " -t ", victim->actor.tid);
}

static void append_victims(struct buffer *line, const struct diagnosis *diagnosis)
{
	size_t named = 0;
	/* The threads that waited for the lock itself may be those in between. */
	for (size_t i = 0; diagnosis->cause.has_indexed_lock && i < diagnosis->via.count; i++)
		append_thread(line, &diagnosis->via.items[i], &named);
	VEC_EACH (victim, &diagnosis->victims)
		append_thread(line, victim, &named);
	/* Threads outside the recorder's pid namespace have no tid. */
	if (!named)
		buffer_puts(line, " --comm .");
}

static const char *command_for(const struct cause *cause, const struct trace *trace)
{
	bool has_wakers = coverage_of(trace->info).wakeups;
	switch (cause->kind) {
	case CAUSE_LOCK:
	case CAUSE_PRIORITY_INVERSION:
		return cause->has_indexed_lock && has_wakers
		               ? "lock-report"
		               : "offcpu-fold --reason kernel-lock,file-lock,futex";
	case CAUSE_HANG:
		return cause->has_indexed_lock && has_wakers ? "lock-report" : "thread-states";
	case CAUSE_RUNNING:
		return capture_source(trace->info, EVENT_SAMPLE) ? "oncpu-fold" : "thread-states";
	case CAUSE_SLEEP:
	case CAUSE_TIMEOUT:
		return "offcpu-fold";
	case CAUSE_THROTTLED:
	case CAUSE_INTERRUPTS:
		return cause->via_lock ? "critical-path" : "thread-states";
	default:
		return has_wakers ? "critical-path" : "offcpu-fold --causes";
	}
}

char *next_command(const struct diagnosis *diagnosis, const struct trace *trace,
                   const struct invocation *invocation, const char *path)
{
	struct buffer line = {0};
	buffer_puts(&line, command_for(&diagnosis->cause, trace));
	append_victims(&line, diagnosis);
	struct window time =
		diagnosis->burst.to ? diagnosis->burst : (struct window){trace->from, trace->to};
	if (diagnosis->burst.to || selection_limits_time(trace->selection))
		buffer_printf(&line, " --time %s,%s", format_timestamp(time.from).text,
		              time.to == NO_TIME ? "" : format_timestamp(time.to).text);
	append_capture_arguments(&line, invocation, path);
	return buffer_take(&line);
}
