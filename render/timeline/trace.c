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

struct track {
	int64_t pid, tid;
	struct json_object *name;
	const char *quoted_name; /* belongs to `name` */
};

struct writer {
	FILE *out;
	const struct timeline *timeline;
	struct track *tracks; /* by lane */
	bool has_written;
};

static struct track track_for(const struct timeline_lane *lane)
{
	struct track track = {.name = json_text(lane->name ?: "")};
	track.quoted_name = json_object_to_json_string(track.name);
	track.tid = lane->tid > 0 ? lane->tid : (int64_t)OUTSIDE_IDS + lane->global_tid;
	track.pid = lane->pid > 0 ? lane->pid : track.tid;
	return track;
}

static void begin_event(struct writer *writer, char phase, const struct track *track)
{
	fprintf(writer->out, "%s\n{\"ph\":\"%c\",\"pid\":%" PRId64 ",\"tid\":%" PRId64,
	        writer->has_written ? "," : "", phase, track->pid, track->tid);
	writer->has_written = true;
}

static void write_name(struct writer *writer, const char *what, const struct track *track)
{
	begin_event(writer, 'M', track);
	fprintf(writer->out, ",\"name\":\"%s_name\",\"args\":{\"name\":%s}}", what,
	        track->quoted_name);
}

/* A process takes its leader's name, or else its first thread's. */
static void write_names(struct writer *writer)
{
	const struct timeline *timeline = writer->timeline;
	SCOPED(int_map) namesakes = {0}; /* from a pid to a lane plus one */
	for (size_t i = 0; i < timeline->lanes.count; i++) {
		const struct track *track = &writer->tracks[i];
		if (track->tid == track->pid || !int_map_get(&namesakes, track->pid))
			int_map_set(&namesakes, track->pid, i + 1);
	}
	for (size_t i = 0; i < timeline->lanes.count; i++) {
		const struct track *track = &writer->tracks[i];
		if (!timeline->lanes.items[i].slices.count)
			continue;
		uint64_t namesake = int_map_get(&namesakes, track->pid);
		if (namesake) {
			struct track process = writer->tracks[namesake - 1];
			process.tid = track->tid;
			write_name(writer, "process", &process);
			int_map_set(&namesakes, track->pid, 0);
		}
		write_name(writer, "thread", track);
	}
}

static void write_arguments(const struct writer *writer, const struct timeline_slice *slice)
{
	FILE *out = writer->out;
	const char *separator = "";
	fputs(",\"args\":{", out);
	if (slice->cpu != UNKNOWN_ID) {
		fprintf(out, "\"cpu\":%d", slice->cpu);
		separator = ",";
	}
	if (slice->waker_kind == WAKER_INTERRUPT) {
		fprintf(out, "%s\"waker\":\"[interrupt]\"", separator);
	} else if (slice->waker != NO_THREAD) {
		const struct track *waker = &writer->tracks[slice->waker];
		fprintf(out, "%s\"waker\":%s,\"waker_tid\":%" PRId64, separator, waker->quoted_name,
		        waker->tid);
	}
	fputs("}}", out);
}

static void write_slices(struct writer *writer, size_t lane)
{
	VEC_EACH (slice, &writer->timeline->lanes.items[lane].slices) {
		uint64_t ns = slice->end - slice->start;
		if (!ns)
			continue;
		begin_event(writer, 'X', &writer->tracks[lane]);
		fprintf(writer->out,
		        ",\"cat\":\"state\",\"name\":\"%s\",\"ts\":" US_FORMAT
		        ",\"dur\":" US_FORMAT,
		        state_name(slice->state), US_ARGS(slice->start), US_ARGS(ns));
		write_arguments(writer, slice);
	}
}

static void write_flow_end(struct writer *writer, char phase, size_t lane, uint64_t time,
                           uint64_t id)
{
	begin_event(writer, phase, &writer->tracks[lane]);
	fprintf(writer->out,
	        ",\"cat\":\"wakeup\",\"name\":\"wakeup\",\"id\":%" PRIu64 ",\"ts\":" US_FORMAT
	        "%s}",
	        id, US_ARGS(time), phase == 'f' ? ",\"bp\":\"e\"" : "");
}

/* Each end of a flow binds to the slice around it, so both lanes must have one. */
static void write_wakeups(struct writer *writer)
{
	const struct timeline *timeline = writer->timeline;
	uint64_t id = 0;
	for (size_t i = 0; i < timeline->lanes.count; i++) {
		const struct timeline_lane *lane = &timeline->lanes.items[i];
		VEC_EACH (slice, &lane->slices) {
			if (!timeline_shows_wakeup(timeline, lane, slice))
				continue;
			id++;
			write_flow_end(writer, 's', slice->waker, slice->start, id);
			write_flow_end(writer, 'f', i, slice->start, id);
		}
	}
}

void timeline_write_trace(FILE *out, const struct timeline *timeline)
{
	size_t count = timeline->lanes.count;
	AUTO_FREE struct track *tracks = NEW_ARRAY(struct track, count);
	for (size_t i = 0; i < count; i++)
		tracks[i] = track_for(&timeline->lanes.items[i]);

	struct writer writer = {.out = out, .timeline = timeline, .tracks = tracks};
	fputs("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[", out);
	write_names(&writer);
	for (size_t i = 0; i < count; i++)
		write_slices(&writer, i);
	write_wakeups(&writer);
	fputs("\n]}\n", out);

	for (size_t i = 0; i < count; i++)
		json_object_put(tracks[i].name);
}
