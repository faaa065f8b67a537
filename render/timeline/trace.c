/* Names go through json-c. The millions of events that hold only numbers are printed directly. */
#include <inttypes.h>

#include "base/int_map.h"
#include "base/text.h"
#include "render/json.h"
#include "render/timeline.h"

/* Above every real id. It keeps threads outside the pid namespace apart from those inside. */
enum { OUTSIDE_IDS = 10 * 1000 * 1000 };

/* Microseconds, exact to the nanosecond. */
#define US_FORMAT "%" PRIu64 ".%03u"
#define US_ARGS(ns) (ns) / NS_PER_US, (unsigned)((ns) % NS_PER_US)

/*
 * Viewers read times as doubles, which lose nanoseconds once a machine has been up for about a
 * month. From then on, whole millions of seconds are taken off.
 */
#define EXACT_TIME_LIMIT ((UINT64_C(1) << 41) * NS_PER_US)
#define OFFSET_STEP (1000000 * NS_PER_S)

struct json_track {
	int64_t pid, tid;
	struct json_object *name;
	const char *quoted_name; /* belongs to `name` */
};

struct writer {
	FILE *out;
	const struct timeline *timeline;
	struct json_track *ids;      /* by track */
	struct json_object **stacks; /* as folded text, by the timeline's index */
	uint64_t offset, flow_count;
	bool has_written;
};

static struct json_track json_track_for(const struct timeline_track *track)
{
	struct json_track ids = {.name = json_text(track->name ?: "")};
	ids.quoted_name = json_object_to_json_string(ids.name);
	ids.tid = track->tid > 0 ? track->tid : (int64_t)OUTSIDE_IDS + track->global_tid;
	ids.pid = track->pid > 0 ? track->pid : ids.tid;
	return ids;
}

static void begin_event(struct writer *writer, char phase, const struct json_track *ids)
{
	fprintf(writer->out, "%s\n{\"ph\":\"%c\",\"pid\":%" PRId64 ",\"tid\":%" PRId64,
	        writer->has_written ? "," : "", phase, ids->pid, ids->tid);
	writer->has_written = true;
}

static void write_name(struct writer *writer, const char *what, const struct json_track *ids)
{
	begin_event(writer, 'M', ids);
	fprintf(writer->out, ",\"name\":\"%s_name\",\"args\":{\"name\":%s}}", what,
	        ids->quoted_name);
}

/* A process takes its leader's name, or else its first thread's. */
static void write_names(struct writer *writer)
{
	const struct timeline *timeline = writer->timeline;
	SCOPED(int_map) namesakes = {0}; /* from a pid to a track */
	for (size_t i = 0; i < timeline->tracks.count; i++) {
		const struct json_track *ids = &writer->ids[i];
		if (ids->tid == ids->pid || !int_map_get(&namesakes, ids->pid))
			int_map_set_id(&namesakes, ids->pid, i);
	}
	for (size_t i = 0; i < timeline->tracks.count; i++) {
		const struct json_track *ids = &writer->ids[i];
		if (!timeline->tracks.items[i].slices.count)
			continue;
		uint32_t namesake = int_map_id(&namesakes, ids->pid);
		if (namesake != NO_ID) {
			struct json_track process = writer->ids[namesake];
			process.tid = ids->tid;
			write_name(writer, "process", &process);
			int_map_set_id(&namesakes, ids->pid, NO_ID);
		}
		write_name(writer, "thread", ids);
	}
}

static struct json_object *folded_stack(struct stack stack)
{
	SCOPED(buffer) text = {0};
	const struct frames halves[] = {stack.user, stack.kernel};
	for (const struct frames *half = halves; half < halves + COUNT_OF(halves); half++)
		for (uint32_t i = 0; i < half->count; i++)
			buffer_printf(&text, "%s%s", text.length ? ";" : "", half->items[i]->label);
	return text.length ? json_text(text.data) : NULL;
}

/* Returns the stream, for the value. */
static FILE *begin_argument(const struct writer *writer, int *count, const char *key)
{
	fprintf(writer->out, "%s\"%s\":", (*count)++ ? "," : "", key);
	return writer->out;
}

static void write_arguments(const struct writer *writer, const struct timeline_slice *slice,
                            const struct slice_cause *cause)
{
	int count = 0;
	fputs(",\"args\":{", writer->out);
	if (slice->cpu != UNKNOWN_ID)
		fprintf(begin_argument(writer, &count, "cpu"), "%d", slice->cpu);
	if (slice->waker_kind == WAKER_INTERRUPT) {
		fputs("\"[interrupt]\"", begin_argument(writer, &count, "waker"));
	} else if (slice->waker != NO_THREAD) {
		const struct json_track *waker = &writer->ids[slice->waker];
		fputs(waker->quoted_name, begin_argument(writer, &count, "waker"));
		fprintf(begin_argument(writer, &count, "waker_tid"), "%" PRId64, waker->tid);
	}
	if (cause->reason)
		fprintf(begin_argument(writer, &count, "reason"), "\"%s\"", cause->reason);
	if (cause->throttled_ns)
		fprintf(begin_argument(writer, &count, "throttled_ns"), "%" PRIu64,
		        cause->throttled_ns);
	if (cause->front != NO_THREAD)
		fputs(writer->ids[cause->front].quoted_name,
		      begin_argument(writer, &count, "behind"));
	if (slice_is_cut(slice) && slice->state != STATE_RUNNING)
		fputs("true", begin_argument(writer, &count, "cut"));
	/* A wait has its stack once, on its first slice. */
	if (writer->stacks[cause->stack] && !slice->begins_at_wakeup)
		fputs(json_object_to_json_string_ext(writer->stacks[cause->stack],
		                                     JSON_C_TO_STRING_NOSLASHESCAPE),
		      begin_argument(writer, &count, "stack"));
	fputs("}}", writer->out);
}

/*
 * Viewers add ts and dur as doubles, and drop a slice that then overlaps the next by a rounding
 * error. Where that would happen, the difference of the doubles stands in for the exact length.
 */
static void write_duration(const struct writer *writer, const struct timeline_slice *slice)
{
	FILE *out = writer->out;
	uint64_t ns = slice->end - slice->start;
	double start = (double)(slice->start - writer->offset) / NS_PER_US;
	double end = (double)(slice->end - writer->offset) / NS_PER_US;
	if (start + (double)ns / NS_PER_US > end)
		fprintf(out, ",\"dur\":%.17g", end - start);
	else
		fprintf(out, ",\"dur\":" US_FORMAT, US_ARGS(ns));
}

static void begin_timed_event(struct writer *writer, char phase, size_t track, const char *name,
                              uint64_t time)
{
	begin_event(writer, phase, &writer->ids[track]);
	fprintf(writer->out, ",\"cat\":\"sched\",\"name\":\"%s\",\"ts\":" US_FORMAT, name,
	        US_ARGS(time - writer->offset));
}

static void write_slices(struct writer *writer, size_t track)
{
	const struct timeline_track *own = &writer->timeline->tracks.items[track];
	VEC_EACH (slice, &own->slices) {
		if (slice->start == slice->end)
			continue;
		begin_timed_event(writer, 'X', track, state_name(slice->state), slice->start);
		write_duration(writer, slice);
		write_arguments(writer, slice, &own->causes.items[slice - own->slices.items]);
	}
}

/*
 * Viewers draw a flow between the events that its ends bind to, not between its own times. So it
 * starts at an instant of its own, and ends at the slice that follows the wait, if there is one.
 */
static void write_wakeup(struct writer *writer, size_t track, const struct timeline_slice *slice)
{
	const struct timeline_track *woken = &writer->timeline->tracks.items[track];
	bool has_sequel = slice->end < woken->slices.items[woken->slices.count - 1].end;
	uint64_t id = ++writer->flow_count;

	begin_timed_event(writer, 'i', slice->waker, "wakeup", slice->start);
	fprintf(writer->out, ",\"s\":\"t\",\"args\":{\"woken_tid\":%" PRId64 "}}",
	        writer->ids[track].tid);
	begin_timed_event(writer, 's', slice->waker, "wakeup", slice->start);
	fprintf(writer->out, ",\"id\":%" PRIu64 "}", id);
	begin_timed_event(writer, 'f', track, "wakeup", has_sequel ? slice->end : slice->start);
	fprintf(writer->out, ",\"id\":%" PRIu64 ",\"bp\":\"e\"}", id);
}

/* After the slices, since a flow binds to what came before it at the same time. */
static void write_wakeups(struct writer *writer)
{
	const struct timeline *timeline = writer->timeline;
	for (size_t i = 0; i < timeline->tracks.count; i++)
		VEC_EACH (slice, &timeline->tracks.items[i].slices)
			if (timeline_shows_wakeup(timeline, &timeline->tracks.items[i], slice))
				write_wakeup(writer, i, slice);
}

void timeline_write_trace(FILE *out, const struct timeline *timeline)
{
	size_t count = timeline->tracks.count;
	AUTO_FREE struct json_track *ids = NEW_ARRAY(struct json_track, count);
	for (size_t i = 0; i < count; i++)
		ids[i] = json_track_for(&timeline->tracks.items[i]);

	AUTO_FREE struct json_object **stacks =
		NEW_ARRAY(struct json_object *, timeline->stacks.count);
	for (size_t i = 0; i < timeline->stacks.count; i++)
		stacks[i] = folded_stack(timeline->stacks.items[i]);

	struct writer writer = {.out = out, .timeline = timeline, .ids = ids, .stacks = stacks};
	if (timeline->end >= EXACT_TIME_LIMIT)
		writer.offset = timeline->start - timeline->start % OFFSET_STEP;
	fprintf(out,
	        "{\"displayTimeUnit\":\"ns\",\"otherData\":{\"offset_seconds\":%" PRIu64
	        "},\"traceEvents\":[",
	        writer.offset / NS_PER_S);
	write_names(&writer);
	for (size_t i = 0; i < count; i++)
		write_slices(&writer, i);
	write_wakeups(&writer);
	fputs("\n]}\n", out);

	for (size_t i = 0; i < count; i++)
		json_object_put(ids[i].name);
	for (size_t i = 0; i < timeline->stacks.count; i++)
		json_object_put(stacks[i]);
}
