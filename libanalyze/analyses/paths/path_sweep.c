#include "path_sweep.h"

#include "base/forest.h"
#include "base/heap.h"

/* A thread at the time that the sweep has reached. */
struct swept_thread {
	struct history_cursor cursor;
	struct time_slice slice; /* the part that is not yet charged; it has no interval if the
	                            thread does not exist now */
	thread_id waker;         /* of that slice, or NO_THREAD */
	bool is_origin;
	bool starts_path; /* it is an origin, and the selection takes this slice */
	bool waits;       /* for a waker whose doings are known throughout this slice */
	bool is_linked;   /* below that waker, which it is unless that would close a cycle */
};

struct sweep {
	struct path_tree *tree;
	struct swept_thread *threads; /* by thread_id */
	struct forest forest;         /* a thread weighs 1 while it starts a path */
	struct heap slice_ends;       /* of each thread's current slice, the earliest first */
	VEC(thread_id) in_cycles;     /* that wait, but could not be linked */
	uint32_t gap;                 /* the node that all paths of several threads go through */
	uint64_t now;
};

static void sweep_deinit(struct sweep *sweep)
{
	free(sweep->threads);
	forest_deinit(&sweep->forest);
	heap_deinit(&sweep->slice_ends);
	vec_deinit(&sweep->in_cycles);
}

/* Adds a root's time up to now, for itself and all below it. Call it before its tree changes. */
static void charge_root(struct sweep *sweep, thread_id root)
{
	struct swept_thread *swept = &sweep->threads[root];
	struct time_slice past = swept->slice;
	past.end = swept->slice.start = sweep->now;
	if (!past.interval || past.start == past.end)
		return;
	uint32_t held_up = forest_weight_below(&sweep->forest, root);
	if (swept->starts_path)
		path_tree_add_end(sweep->tree, NO_NODE, &past, swept->waits, 1);
	if (held_up)
		path_tree_add_end(sweep->tree, sweep->gap, &past, swept->waits, held_up);
}

static void link_to_waker(struct sweep *sweep, thread_id thread)
{
	struct swept_thread *swept = &sweep->threads[thread];
	thread_id waker = swept->waker, root = forest_root(&sweep->forest, waker);
	swept->is_linked = root != thread;
	if (!swept->is_linked) {
		vec_push(&sweep->in_cycles, thread);
		return;
	}
	charge_root(sweep, thread);
	charge_root(sweep, root);
	forest_link(&sweep->forest, thread, waker);
}

/*
 * Two threads seem to wait for each other while one's wakeup is still on its way. That is brief, so
 * the list is short.
 */
static void retry_cycles(struct sweep *sweep)
{
	size_t count = sweep->in_cycles.count;
	sweep->in_cycles.count = 0;
	for (size_t i = 0; i < count; i++) {
		thread_id thread = sweep->in_cycles.items[i];
		if (sweep->threads[thread].waits && !sweep->threads[thread].is_linked)
			link_to_waker(sweep, thread);
	}
}

/* Ends a blocked slice early where its waker is first or last seen, so that `waits` holds for all
 * of it. */
static void fit_to_waker(struct swept_thread *swept, const struct thread_history *waker)
{
	struct time_slice *slice = &swept->slice;
	swept->waits = slice->start >= waker->start && slice->start < waker->end;
	if (slice->start < waker->end)
		slice->end = MIN(slice->end, swept->waits ? waker->end : waker->start);
	swept->cursor.from = slice->end;
}

/* The thread's slice has ended: it leaves its waker, and may hang below another. */
static void begin_next_slice(struct sweep *sweep, thread_id thread)
{
	struct history *history = sweep->tree->query->history;
	struct swept_thread *swept = &sweep->threads[thread];
	charge_root(sweep, forest_root(&sweep->forest, thread));
	if (swept->is_linked)
		forest_cut(&sweep->forest, thread);
	*swept = (struct swept_thread){.cursor = swept->cursor, .is_origin = swept->is_origin};
	retry_cycles(sweep);

	if (path_next_slice(sweep->tree, &swept->cursor, &swept->slice, &swept->waker)) {
		swept->starts_path = swept->is_origin && path_starts_in(sweep->tree, &swept->slice);
		if (swept->waker != NO_THREAD)
			fit_to_waker(swept, &history->threads.items[swept->waker]);
		heap_push(&sweep->slice_ends, (struct heap_item){swept->slice.end, thread});
	}
	forest_set_weight(&sweep->forest, thread, swept->starts_path);
	if (swept->waits)
		link_to_waker(sweep, thread);
}

void path_sweep(struct path_tree *tree, const struct time_slice *origins, size_t count)
{
	uint32_t thread_count = tree->query->history->threads.count;
	SCOPED(sweep)
	sweep = {
		.tree = tree,
		.threads = NEW_ARRAY(struct swept_thread, thread_count),
		.gap = path_tree_add_gap(tree, NO_NODE),
	};
	forest_init(&sweep.forest, thread_count);
	for (size_t i = 0; i < count; i++)
		sweep.threads[origins[i].thread].is_origin = true;
	for (thread_id thread = 0; thread < thread_count; thread++) {
		struct history_cursor cursor = query_seek(tree->query, thread);
		sweep.threads[thread].cursor = cursor;
		heap_push(&sweep.slice_ends, (struct heap_item){cursor.from, thread});
	}
	for (struct heap_item end; heap_pop(&sweep.slice_ends, &end);) {
		sweep.now = end.key;
		begin_next_slice(&sweep, end.value);
	}
}
