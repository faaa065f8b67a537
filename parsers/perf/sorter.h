/*
 * Puts records in time order by merging runs: parts of the input that are already sorted, as
 * each CPU's buffer is. A run costs the same few bytes however long it is.
 */
#pragma once

#include "record.h"
#include "recording.h"
#include "run_store.h"

/* Records that the kernel dropped, or that a damaged file lacks. */
struct hole {
	int32_t cpu;
	uint64_t until, count;
};

/* Where a run came from, for messages. */
struct place {
	uint32_t file;
	bool is_compressed; /* `offset` is that of the compressed record */
	uint64_t offset;
};

struct run {
	enum { RUN_WAITING, RUN_BEGUN, RUN_HOLE } state;
	uint32_t position; /* of the next record */
	uint64_t order;    /* of arrival, which breaks ties */
	struct stored_bytes bytes;
	struct place place;
	union {
		struct record record; /* the next, once begun */
		struct hole hole;
	};
};

struct queued_run {
	uint64_t time; /* of its next record */
	struct run *run;
};

struct sorter {
	struct recording *recording;
	VEC(struct queued_run) heap;
	struct run_store store;
	uint64_t runs_added;
	uint64_t bytes_added, bytes_merged;

	uint64_t released;     /* records up to this time may leave */
	uint64_t next_release; /* the latest time before the last round that was honoured */
	uint64_t round_weight; /* what has been added since then */
};

void sorter_deinit(struct sorter *sorter);

/*
 * `records` are whole and sorted, the first at `time`. They lie in the mapped input `lender`; if
 * that is NULL, they are copied.
 */
struct error *sorter_add_run(struct sorter *sorter, struct slice records, struct input *lender,
                             uint64_t time, struct place place);
struct error *sorter_add_hole(struct sorter *sorter, uint64_t time, struct hole hole);

/* perf has been once round its buffers, and `latest` is the highest time so far. */
void sorter_end_round(struct sorter *sorter, uint64_t latest);
void sorter_end_input(struct sorter *sorter);

/* The run whose record or hole comes next, or NULL if that takes more input. */
static inline const struct queued_run *sorter_first(const struct sorter *sorter)
{
	const struct queued_run *first = sorter->heap.items;
	return sorter->heap.count && first->time <= sorter->released ? first : NULL;
}

/* The first run has nothing left. */
void sorter_remove_first(struct sorter *sorter, struct spent_runs *spent);

static inline bool run_precedes(struct queued_run a, struct queued_run b)
{
	return __builtin_expect(a.time != b.time, 1) ? a.time < b.time
	                                             : a.run->order < b.run->order;
}

/* Puts `moved` in place of the first run, and lets it sink to its place in the heap. */
ALWAYS_INLINE void sorter_replace_first(struct sorter *sorter, struct queued_run moved)
{
	struct queued_run *heap = sorter->heap.items;
	size_t count = sorter->heap.count, at = 0;
	for (size_t child = 1; child < count; at = child, child = 2 * at + 1) {
		child += child + 1 < count && run_precedes(heap[child + 1], heap[child]);
		if (run_precedes(moved, heap[child]))
			break;
		heap[at] = heap[child];
	}
	heap[at] = moved;
}

/* Of the run's next record. */
struct place run_place(const struct run *run);
