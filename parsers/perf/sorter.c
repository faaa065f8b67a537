#include "sorter.h"

#include "base/text.h"

/*
 * perf promises only that a record is no older than the round before last, and now and then breaks
 * even that. So short rounds are joined until holding them back costs about this many bytes.
 */
enum { ROUND_WEIGHT = 2 << 20, RUN_WEIGHT = 256, MAPPED_DISCOUNT = 16 };

static void destroy_run(struct sorter *sorter, struct run *run)
{
	sorter->bytes_merged += run->bytes.length;
	run_store_drop(&sorter->store, &run->bytes, run->state == RUN_BEGUN);
	free(run);
}

void sorter_deinit(struct sorter *sorter)
{
	VEC_EACH (queued, &sorter->heap)
		destroy_run(sorter, queued->run);
	vec_deinit(&sorter->heap);
	run_store_deinit(&sorter->store);
}

static inline bool precedes(struct queued_run a, struct queued_run b)
{
	return a.time != b.time ? a.time < b.time : a.run->order < b.run->order;
}

static struct error *push(struct sorter *sorter, uint64_t time, struct run run)
{
	struct queued_run added = {time, NEW(struct run)};
	*added.run = run;
	added.run->order = sorter->runs_added++;
	vec_push(&sorter->heap, added);
	struct queued_run *heap = sorter->heap.items;
	size_t at = sorter->heap.count - 1;
	for (; at && precedes(added, heap[(at - 1) / 2]); at = (at - 1) / 2)
		heap[at] = heap[(at - 1) / 2];
	heap[at] = added;
	sorter->round_weight += RUN_WEIGHT;
	if (sorter->heap.count > MAX_PENDING_RUNS)
		return error_new("%s: goes back in time more than %s times in one round, which is "
		                 "the limit",
		                 sorter->recording->info->name,
		                 format_count(MAX_PENDING_RUNS).text);
	return NULL;
}

/* Puts `moved` in place of the earliest run. */
static inline void sift_down(struct sorter *sorter, struct queued_run moved)
{
	struct queued_run *heap = sorter->heap.items;
	size_t count = sorter->heap.count, at = 0;
	for (size_t child = 1; child < count; at = child, child = 2 * at + 1) {
		child += child + 1 < count && precedes(heap[child + 1], heap[child]);
		if (precedes(moved, heap[child]))
			break;
		heap[at] = heap[child];
	}
	heap[at] = moved;
}

struct error *sorter_add_run(struct sorter *sorter, struct slice records, struct input *lender,
                             uint64_t time, struct place place)
{
	struct run run = {.state = RUN_WAITING, .place = place};
	TRY(run_store_keep(&sorter->store, records, lender, &run.bytes));
	sorter->bytes_added += records.length;
	sorter->round_weight += lender ? records.length / MAPPED_DISCOUNT : records.length;
	return push(sorter, time, run);
}

struct error *sorter_add_hole(struct sorter *sorter, uint64_t time, struct hole hole)
{
	return push(sorter, time, (struct run){.state = RUN_HOLE, .hole = hole});
}

void sorter_end_round(struct sorter *sorter, uint64_t latest)
{
	if (sorter->round_weight < ROUND_WEIGHT)
		return;
	sorter->round_weight = 0;
	sorter->released = sorter->next_release;
	sorter->next_release = latest;
}

void sorter_end_input(struct sorter *sorter)
{
	sorter->released = UINT64_MAX;
}

/* This succeeded when the run was found, so it fails only if the file or its events changed. */
ALWAYS_INLINE struct error *read_record(const struct sorter *sorter, struct run *run)
{
	struct slice rest = {run->bytes.data + run->position, run->bytes.length - run->position};
	if (record_frame(cursor_over(rest, sorter->recording->swapped), &run->record) &&
	    !record_identify(&run->record, &sorter->recording->attrs) && run->record.cpu < MAX_CPUS)
		return NULL;
	return error_new("%s: its records changed while they were being read",
	                 sorter->recording->info->name);
}

static inline struct error *advance(struct sorter *sorter)
{
	struct queued_run first = sorter->heap.items[0];
	struct run *run = first.run;
	if (run->state == RUN_BEGUN)
		run->position += run->record.size;
	if (run->position == run->bytes.length) {
		destroy_run(sorter, run);
		first = sorter->heap.items[--sorter->heap.count];
	} else {
		TRY(read_record(sorter, run));
		record_prefetch_after(&run->record);
		if (run->record.time != NO_TIME)
			first.time = run->record.time;
	}
	sift_down(sorter, first);
	return NULL;
}

static struct error *begin(struct sorter *sorter, struct run *run)
{
	run->state = RUN_BEGUN;
	TRY(run_store_load(&sorter->store, &run->bytes));
	return read_record(sorter, run);
}

struct error *sorter_next(struct sorter *sorter, const struct queued_run **ret)
{
	if (sorter->must_advance)
		TRY(advance(sorter));
	const struct queued_run *first = sorter->heap.items;
	sorter->must_advance = sorter->heap.count && first->time <= sorter->released;
	*ret = sorter->must_advance ? first : NULL;
	return *ret && first->run->state == RUN_WAITING ? begin(sorter, first->run) : NULL;
}

struct place run_place(const struct run *run)
{
	struct place place = run->place;
	if (!place.is_compressed)
		place.offset += run->position;
	return place;
}
