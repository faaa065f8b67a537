#include "merger.h"

/* A batch keeps its records in memory, and a sample with a stack dump is large. */
enum { MAX_SPENT_BYTES = 384 << 10 };

/* Short, so that what is fetched for each of many CPUs stays in the cache until its turn. */
enum { MERGE_PREFETCH = 640 };

static void add_hole(struct merger *merger, struct batch *batch, uint64_t time, struct hole hole)
{
	time = time == NO_TIME ? merger->time : MAX(time, merger->time);
	struct event *event = batch_begin_event(batch, sizeof *event, time ?: NO_TIME, hole.cpu);
	event->kind = EVENT_LOST;
	event->lost.until = MAX(hole.until, time);
	event->lost.count = hole.count;
	batch_push(batch, event);
	merger->time = time;
}

static void skip_bad_record(struct merger *merger, struct batch *batch, const struct run *run)
{
	scanner_note_bad_record(merger->scanner, run_place(run),
	                        "a record is too short for its fields");
	uint64_t time = run->record.time < FIRST_FAKE_TIME ? run->record.time : merger->time;
	add_hole(merger, batch, time,
	         (struct hole){.cpu = run->record.cpu, .until = time + 1, .count = 1});
}

ALWAYS_INLINE void add_record(struct merger *merger, struct batch *batch, const struct run *run)
{
	struct decoded decoded = decode_record(&merger->decoder, &run->record, batch);
	struct event *event = decoded.event;
	if (UNLIKELY(!event)) {
		if (decoded.is_damaged)
			skip_bad_record(merger, batch, run);
		return;
	}
	if (UNLIKELY(event->time < merger->time)) {
		merger->late_events++;
		event->time = merger->time;
	} else if (event->time != NO_TIME) {
		merger->time = event->time;
	}
	batch_push(batch, event);
}

/* This succeeded when the run was found, so it fails only if the file or its events changed. */
ALWAYS_INLINE bool read_next_record(struct run *run, const struct attrs *attrs, bool swapped)
{
	struct slice rest = {run->bytes.data + run->position, run->bytes.length - run->position};
	struct record record;
	if (!record_frame(cursor_over(rest, swapped), &record) || record_identify(&record, attrs) ||
	    record.cpu >= MAX_CPUS)
		return false;
	record_prefetch_after(&record, MERGE_PREFETCH);
	run->record = record;
	return true;
}

static struct error *error_changed(const struct sorter *sorter)
{
	return error_new("%s: its records changed while they were being read",
	                 sorter->recording->info->name);
}

static struct error *begin_run(struct sorter *sorter, struct run *run)
{
	TRY(run_store_load(&sorter->store, &run->bytes));
	run->state = RUN_BEGUN;
	return read_next_record(run, &sorter->recording->attrs, sorter->recording->swapped)
	               ? NULL
	               : error_changed(sorter);
}

ALWAYS_INLINE struct error *fill(struct merger *merger, struct batch *batch, bool swapped)
{
	struct sorter *sorter = merger->sorter;
	const struct attrs *attrs = &sorter->recording->attrs;
	for (const struct queued_run *first;
	     !batch_is_full(batch) && (first = sorter_first(sorter));) {
		struct run *run = first->run;
		if (UNLIKELY(run->state != RUN_BEGUN)) {
			if (run->state == RUN_HOLE) {
				add_hole(merger, batch, first->time, run->hole);
				sorter_remove_first(sorter, &batch->spent);
				continue;
			}
			TRY(begin_run(sorter, run));
		}

		add_record(merger, batch, run);
		run->position += run->record.size;
		if (UNLIKELY(run->position == run->bytes.length)) {
			sorter_remove_first(sorter, &batch->spent);
			if (batch->spent.bytes >= MAX_SPENT_BYTES)
				break;
		} else if (read_next_record(run, attrs, swapped)) {
			uint64_t time =
				run->record.time == NO_TIME ? first->time : run->record.time;
			sorter_replace_first(sorter, (struct queued_run){time, run});
		} else {
			return error_changed(sorter);
		}
	}
	return NULL;
}

struct error *merger_fill(struct merger *merger, struct batch *batch)
{
	return merger->sorter->recording->swapped ? fill(merger, batch, true)
	                                          : fill(merger, batch, false);
}
