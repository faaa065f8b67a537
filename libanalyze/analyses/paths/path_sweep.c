#include "path_sweep.h"

#include "base/forest.h"
#include "base/heap.h"

struct runner {
	struct history_cursor cursor;
	struct time_slice slice; /* what is left of its current one; no interval outside its span */
	thread_id waker;         /* of that slice, or NO_THREAD */
	bool is_chosen;
	bool counts;    /* it is chosen, and so is this slice */
	bool waits;     /* for a waker whose span covers this slice */
	bool is_linked; /* below that waker; not while that would close a cycle */
};

struct sweep {
	struct path_tree *tree;
	struct runner *runners; /* by thread_id */
	struct forest forest;
	struct heap turns; /* threads, by the end of their slices */
	VEC(thread_id) in_cycles;
	uint32_t gap;
	uint64_t now;
};

static void sweep_deinit(struct sweep *sweep)
{
	free(sweep->runners);
	forest_deinit(&sweep->forest);
	heap_deinit(&sweep->turns);
	vec_deinit(&sweep->in_cycles);
}

/* Charges a root up to now. Call it before anything in its tree changes. */
static void settle(struct sweep *sweep, thread_id root)
{
	struct runner *runner = &sweep->runners[root];
	struct time_slice past = runner->slice;
	past.end = runner->slice.start = sweep->now;
	if (!past.interval || past.start == past.end)
		return;
	uint32_t held_up = forest_weight_below(&sweep->forest, root);
	if (runner->counts)
		path_tree_add_end(sweep->tree, NO_NODE, &past, runner->waits, 1);
	if (held_up)
		path_tree_add_end(sweep->tree, sweep->gap, &past, runner->waits, held_up);
}

static void link_to_waker(struct sweep *sweep, thread_id thread)
{
	struct runner *runner = &sweep->runners[thread];
	thread_id waker = runner->waker, root = forest_root(&sweep->forest, waker);
	runner->is_linked = root != thread;
	if (!runner->is_linked) {
		vec_push(&sweep->in_cycles, thread);
		return;
	}
	settle(sweep, thread);
	settle(sweep, root);
	forest_link(&sweep->forest, thread, waker);
}

/* A cycle lasts only while a wakeup is on its way, so there are few. */
static void retry_cycles(struct sweep *sweep)
{
	size_t count = sweep->in_cycles.count;
	sweep->in_cycles.count = 0;
	for (size_t i = 0; i < count; i++) {
		thread_id thread = sweep->in_cycles.items[i];
		if (sweep->runners[thread].waits && !sweep->runners[thread].is_linked)
			link_to_waker(sweep, thread);
	}
}

/* Cuts a blocked slice short where its waker's span begins or ends. */
static void fit_to_waker(struct runner *runner, const struct thread_history *waker)
{
	struct time_slice *slice = &runner->slice;
	runner->waits = slice->start >= waker->start && slice->start < waker->end;
	if (slice->start < waker->end)
		slice->end = MIN(slice->end, runner->waits ? waker->end : waker->start);
	runner->cursor.from = slice->end;
}

static void take_turn(struct sweep *sweep, thread_id thread)
{
	struct history *history = sweep->tree->query->history;
	struct runner *runner = &sweep->runners[thread];
	settle(sweep, forest_root(&sweep->forest, thread));
	if (runner->is_linked)
		forest_cut(&sweep->forest, thread);
	*runner = (struct runner){.cursor = runner->cursor, .is_chosen = runner->is_chosen};
	retry_cycles(sweep);

	if (history_next(&runner->cursor, &runner->slice)) {
		runner->counts = runner->is_chosen && path_starts_in(sweep->tree, &runner->slice);
		runner->waker = path_next_thread(sweep->tree, &runner->slice);
		if (runner->waker != NO_THREAD)
			fit_to_waker(runner, &history->threads.items[runner->waker]);
		heap_push(&sweep->turns, (struct heap_item){runner->slice.end, thread});
	}
	forest_set_weight(&sweep->forest, thread, runner->counts);
	if (runner->waits)
		link_to_waker(sweep, thread);
}

void path_sweep(struct path_tree *tree, const struct time_slice *origins, size_t count)
{
	uint32_t thread_count = tree->query->history->threads.count;
	SCOPED(sweep)
	sweep = {
		.tree = tree,
		.runners = NEW_ARRAY(struct runner, thread_count),
		.gap = path_tree_add_gap(tree, NO_NODE),
	};
	forest_init(&sweep.forest, thread_count);
	for (size_t i = 0; i < count; i++)
		sweep.runners[origins[i].thread].is_chosen = true;
	for (thread_id thread = 0; thread < thread_count; thread++) {
		struct history_cursor cursor = query_seek(tree->query, thread);
		sweep.runners[thread].cursor = cursor;
		heap_push(&sweep.turns, (struct heap_item){cursor.from, thread});
	}
	for (struct heap_item turn; heap_pop(&sweep.turns, &turn);) {
		sweep.now = turn.key;
		take_turn(&sweep, turn.value);
	}
}
