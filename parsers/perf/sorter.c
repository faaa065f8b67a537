#include "sorter.h"

#include "base/interner.h"

/*
 * perf promises only that a record is no older than the round before last, and now and then breaks
 * even that. So short rounds are joined until holding them back costs about this many bytes.
 */
enum { ROUND_WEIGHT = 4 << 20, RUN_WEIGHT = 256, MAPPED_DISCOUNT = 16 };

void sorter_deinit(struct sorter *sorter)
{
	VEC_EACH (run, &sorter->heap)
		run_store_drop(&sorter->store, &run->bytes);
	vec_deinit(&sorter->heap);
	run_store_deinit(&sorter->store);
}

static inline bool precedes(const struct run *a, const struct run *b)
{
	return a->time != b->time ? a->time < b->time : a->order < b->order;
}

static void push(struct sorter *sorter, struct run run)
{
	run.order = sorter->runs_added++;
	vec_push(&sorter->heap, run);
	struct run *heap = sorter->heap.items;
	size_t at = sorter->heap.count - 1;
	for (; at && precedes(&run, &heap[(at - 1) / 2]); at = (at - 1) / 2)
		heap[at] = heap[(at - 1) / 2];
	heap[at] = run;
	sorter->is_record_fresh = false;
	sorter->round_weight += RUN_WEIGHT;
}

/* Restores the heap after its first run has changed. False if that run is still the first. */
static inline bool sift_down(struct sorter *sorter)
{
	struct run *heap = sorter->heap.items;
	size_t count = sorter->heap.count, at = 0;
	for (size_t child = 1; child < count; at = child, child = 2 * at + 1) {
		child += child + 1 < count && precedes(&heap[child + 1], &heap[child]);
		if (precedes(&heap[at], &heap[child]))
			break;
		struct run later = heap[at];
		heap[at] = heap[child];
		heap[child] = later;
	}
	return at != 0;
}

struct error *sorter_add_run(struct sorter *sorter, struct slice records, bool lasting,
                             uint64_t time, struct place place)
{
	struct run run = {.time = time, .bytes = run_store_borrow(records), .place = place};
	if (!lasting)
		TRY(run_store_copy(&sorter->store, records, &run.bytes));
	push(sorter, run);
	sorter->round_weight += lasting ? records.length / MAPPED_DISCOUNT : records.length;
	return NULL;
}

struct error *sorter_add_hole(struct sorter *sorter, uint64_t time, struct hole hole)
{
	struct run run = {.time = time, .is_hole = true};
	TRY(run_store_copy(&sorter->store, BYTES_OF(hole), &run.bytes));
	push(sorter, run);
	return NULL;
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
static inline bool read_record(struct sorter *sorter, const struct run *run)
{
	enum { PREFETCH_DISTANCE = 1024 };
	struct slice rest = {run->bytes.data + run->position, run->bytes.length - run->position};
	__builtin_prefetch(rest.data + PREFETCH_DISTANCE);
	return record_frame(cursor_over(rest, sorter->recording->swapped), &sorter->record) &&
	       !record_stamp(&sorter->record, &sorter->recording->attrs);
}

static inline void advance(struct sorter *sorter)
{
	struct run *run = sorter->heap.items;
	run->position += run->is_hole ? run->bytes.length : sorter->record.size;
	sorter->is_record_fresh = false;
	if (run->position == run->bytes.length) {
		run_store_drop(&sorter->store, &run->bytes);
		*run = sorter->heap.items[--sorter->heap.count];
		sift_down(sorter);
	} else if (read_record(sorter, run)) {
		if (sorter->record.time != NO_TIME)
			run->time = sorter->record.time;
		sorter->is_record_fresh = !sift_down(sorter);
	}
}

struct error *sorter_next(struct sorter *sorter, struct sorted *ret)
{
	if (sorter->must_advance)
		advance(sorter);
	struct run *run = sorter->heap.items;
	sorter->must_advance = sorter->heap.count && run->time <= sorter->released;
	if (!sorter->must_advance) {
		ret->kind = SORTED_NOTHING;
		return NULL;
	}
	if (!run->bytes.data)
		TRY(run_store_load(&sorter->store, &run->bytes));

	ret->time = run->time;
	ret->record = &sorter->record;
	if (run->is_hole) {
		ret->kind = SORTED_HOLE;
		memcpy(&ret->hole, run->bytes.data, sizeof ret->hole);
	} else {
		bool is_whole = sorter->is_record_fresh || read_record(sorter, run);
		ret->kind = is_whole ? SORTED_RECORD : SORTED_DAMAGE;
	}
	return NULL;
}

struct place sorter_place(const struct sorter *sorter)
{
	const struct run *run = sorter->heap.items;
	struct place place = run->place;
	if (!place.is_compressed)
		place.offset += run->position;
	return place;
}
