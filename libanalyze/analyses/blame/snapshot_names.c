#include "snapshot_names.h"

#include "base/text.h"
#include "trace/sleepers.h"

const char *name_device(const struct snapshot *snapshot, uint32_t device, struct arena *strings)
{
	return arena_string(strings,
	                    snapshot_device_name(snapshot, device)
	                            ?: format_short("device %u:%u", device >> DEVICE_MINOR_BITS,
	                                            device & ((1u << DEVICE_MINOR_BITS) - 1))
	                                       .text);
}

static void add_title(const struct snapshot *snapshot, struct culprit *culprit,
                      struct arena *strings)
{
	if (culprit->activity.actor.comm)
		culprit->title = arena_string(
			strings, snapshot_label(snapshot, culprit->activity.actor.pid));
}

/* Returns whether the cgroup has the limit that this cause is about. */
static bool append_limit(struct buffer *text, const struct snapshot_cgroup *cgroup,
                         const struct cause *cause)
{
	uint64_t memory = cgroup->memory_high ?: cgroup->memory_max;
	if (cause->kind == CAUSE_THROTTLED && cgroup->quota_ns)
		buffer_printf(
			text,
			"cpu.max is %s in every %s, and the kernel counted %s throttled periods",
			format_round_duration(cgroup->quota_ns).text,
			format_round_duration(cgroup->period_ns).text,
			format_count(cgroup->throttled_periods).text);
	else if (cause->kind == CAUSE_MEMORY && memory)
		buffer_printf(text, "memory.%s is %.5g MiB", cgroup->memory_high ? "high" : "max",
		              (double)memory / (1 << 20));
	else if (cause->rule == WAIT_IO_LIMIT && *cgroup->io_max)
		buffer_puts(text, "io.max is");
	for (struct slice rest = slice_of(cause->rule == WAIT_IO_LIMIT ? cgroup->io_max : "");
	     rest.length;) {
		struct slice word = slice_split(&rest, ' ');
		if (!memmem(word.data, word.length, "=max", strlen("=max")))
			buffer_printf(text, " %.*s", SLICE_ARGS(word));
	}
	return text->length;
}

/* The limit may be that of a cgroup further up. */
static void add_limit(const struct snapshot *snapshot, struct cause *cause, struct arena *strings)
{
	SCOPED(buffer) text = {0};
	const char *path = cause->culprit.cgroup;
	const struct snapshot_cgroup *cgroup = NULL;
	while (!text.length && (cgroup = snapshot_cgroup_above(snapshot, path, cgroup)))
		if (append_limit(&text, cgroup, cause) && strcmp(path, cgroup->path) != 0)
			buffer_printf(&text, ", set on %s", cgroup->path);
	cause->limit = arena_string(strings, text.data);
}

/* The one server that a process has connections to, or NULL. */
static const char *only_server(const struct snapshot_process *process)
{
	const char *server = NULL;
	for (size_t i = 0; process && i < process->files.count; i++) {
		const struct snapshot_file *file = &process->files.items[i];
		if (file->was_accepted || !*file->remote || *file->remote == '*')
			continue;
		if (server && strcmp(server, file->remote) != 0)
			return NULL;
		server = file->remote;
	}
	return server;
}

static void add_awaited(const struct blame *blame, const struct loss *worst, struct cause *cause,
                        struct arena *strings)
{
	const struct trace *trace = blame->graph->history->trace;
	struct snapshot_hold hold = {0};
	thread_id holder;
	bool is_found = trace_find_hold(trace, worst->thread, worst->worst.from, worst->worst.to,
	                                &hold, &holder);
	const struct snapshot_file *file = is_found ? hold.file : NULL;
	SCOPED(buffer) name = {0};
	if (cause->rule == WAIT_STUCK || cause->rule == WAIT_DEADLOCK) {
		cause->is_java_lock = is_found && snapshot_awaits_java_lock(trace_sleeper(
							  trace, worst->thread, worst->worst.from,
							  worst->worst.to, NULL));
		cause->is_certain =
			is_found && (hold.call == CALL_MUTEX ||
		                     (holder != NO_THREAD &&
		                      (hold.call == CALL_RWLOCK || hold.call == CALL_FILE_LOCK)));
	} else if (cause->rule == WAIT_HUNG_PEER || cause->rule == WAIT_NO_READER) {
		if (file && file->kind == FILE_PIPE)
			buffer_printf(&name, "%s%s", *file->path ? "the pipe " : "a pipe",
			              file->path);
		else if (file)
			buffer_printf(&name, "a socket%s%s", *file->remote ? " to " : "",
			              file->remote);
		cause->subject = arena_string(strings, name.data);
	} else if (cause->rule == WAIT_IN_KERNEL && cause->culprit.stack_depth) {
		struct slice innermost =
			slice_of(cause->culprit.stack[cause->culprit.stack_depth - 1]);
		innermost.length -= slice_ends_with(innermost, "_[k]") ? strlen("_[k]") : 0;
		cause->subject = arena_copy(strings, innermost);
	} else if ((cause->rule == WAIT_REMOTE || cause->rule == WAIT_TIMED_OUT) &&
	           cause->subject && cause->culprit.thread != NO_THREAD) {
		const char *server = only_server(snapshot_process(
			trace->snapshot, thread_actor(trace, cause->culprit.thread).pid));
		buffer_printf(&name, "%s (connected to %s)", cause->subject, server ?: "");
		cause->subject = server ? arena_string(strings, name.data) : cause->subject;
	}
}

void add_snapshot_names(const struct blame *blame, const struct blamed_cause *blamed,
                        struct cause *cause, struct arena *strings)
{
	const struct snapshot *snapshot = blame->graph->history->trace->snapshot;
	const struct loss *worst = NULL;
	if (!snapshot)
		return;
	VEC_EACH (index, &blamed->losses)
		if (!worst || blame->losses.items[*index].worst_ns > worst->worst_ns)
			worst = &blame->losses.items[*index];
	add_title(snapshot, &cause->culprit, strings);
	add_title(snapshot, &cause->origin, strings);
	add_limit(snapshot, cause, strings);
	if (worst)
		add_awaited(blame, worst, cause, strings);
}
