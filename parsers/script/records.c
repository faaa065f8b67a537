#include "records.h"

#include "parsers/words.h"

/* "1/2" or "1:2". perf pads some of them. */
static bool take_ids(struct slice *rest, const char *separator, int32_t *pid, int32_t *tid)
{
	*rest = slice_trim(*rest);
	if (!take_int(rest, pid) || !take_prefix(rest, separator) || !take_int(rest, tid))
		return false;
	*pid = MAX(*pid, UNKNOWN_ID);
	*tid = MAX(*tid, UNKNOWN_ID);
	return true;
}

/* " OUT preempt  next pid/tid: 1/2", without the other task in a per-process recording. */
static bool read_switch(struct slice text, struct event *event)
{
	bool is_cpu_wide = take_prefix(&text, "_CPU_WIDE");
	struct slice way = take_word(&text);
	if (!slice_is(way, "OUT") && !slice_is(way, "IN"))
		return false;
	event->kind = slice_is(way, "OUT") ? EVENT_SWITCH_OUT : EVENT_SWITCH_IN;
	event->switch_record.state = take_prefix(&text, " preempt") ? TASK_RUNNABLE : TASK_SLEEPING;
	event->switch_record.other_pid = event->switch_record.other_tid = UNKNOWN_ID;
	return !is_cpu_wide || (take_through(&text, "pid/tid:") &&
	                        take_ids(&text, "/", &event->switch_record.other_pid,
	                                 &event->switch_record.other_tid));
}

/* "(1:2):(3:4)" */
static bool read_family(struct slice text, enum event_kind kind, struct event *event)
{
	event->kind = kind;
	event->comm = slice_of("");
	event->fork.is_synthesized = event->time == NO_TIME;
	return take_prefix(&text, "(") && take_ids(&text, ":", &event->pid, &event->tid) &&
	       take_prefix(&text, "):(") &&
	       take_ids(&text, ":", &event->fork.parent_pid, &event->fork.parent_tid) &&
	       take_prefix(&text, ")");
}

/* " exec: NAME:1/2", without the pid in old versions. */
static bool read_comm(struct slice text, struct event *event)
{
	int32_t current_tid = event->tid;
	event->kind = EVENT_COMM;
	event->comm = slice_of("");
	event->pid = UNKNOWN_ID;
	event->rename.is_exec = take_prefix(&text, " exec");
	if (!take_prefix(&text, ": ") || !take_last_int(&text, &event->tid))
		return false;
	if (take_suffix(&text, "/") && !take_last_int(&text, &event->pid))
		return false;
	bool has_name = take_suffix(&text, ":");
	event->rename.comm = text;
	event->rename.is_by_itself = event->tid == current_tid;
	return has_name && event->tid >= 0 && event->pid >= UNKNOWN_ID;
}

static bool read_lost(struct slice text, struct event *event)
{
	event->kind = EVENT_LOST;
	event->lost.until = event->time;
	return take_number(&text, &event->lost.count);
}

enum reading read_printed_record(const struct script_heading *heading, struct event *event)
{
	struct slice text =
		slice_trim(slice_between(heading->event.data, slice_end(heading->rest)));
	/* That is when perf dates its list of what existed before the recording. */
	if (event->time == 0)
		event->time = NO_TIME;

	bool is_read;
	if (take_prefix(&text, "PERF_RECORD_SWITCH"))
		is_read = read_switch(text, event);
	else if (take_prefix(&text, "PERF_RECORD_FORK"))
		is_read = read_family(text, EVENT_FORK, event);
	else if (take_prefix(&text, "PERF_RECORD_EXIT"))
		is_read = read_family(text, EVENT_EXIT, event);
	else if (take_prefix(&text, "PERF_RECORD_COMM"))
		is_read = read_comm(text, event);
	else if (take_prefix(&text, "PERF_RECORD_LOST lost "))
		is_read = read_lost(text, event);
	else
		return ENTRY_IGNORED;
	return is_read ? ENTRY_READ : ENTRY_UNREADABLE;
}
