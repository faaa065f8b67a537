#include "path_search.h"

#include "path_sweep.h"
#include "path_walk.h"

/*
 * Threads are walked until that has cost a few passes over the history, or the tree has more nodes
 * than anyone could read. The threads that are left are swept.
 */
enum { WALKED_PASSES = 4, FREE_WALKED_SLICES = 1 << 20, MAX_WALKED_NODES = 1 << 18 };

static int longer_first(const void *a, const void *b)
{
	const struct time_slice *left = a, *right = b;
	return COMPARE(right->end - right->start, left->end - left->start)
	               ?: COMPARE(left->start, right->start) ?: COMPARE(left->thread, right->thread);
}

static void keep_longest(struct path_origins *waits, uint64_t count)
{
	vec_sort(&waits->list, longer_first);
	waits->list.count = MIN(waits->list.count, count);
}

/* Adds a thread's selected waits, each joined from its blocked and its runnable slice. */
static void add_waits(struct path_origins *waits, const struct query *query, thread_id thread,
                      uint64_t slowest)
{
	struct history_cursor cursor = query_seek(query, thread);
	struct time_slice slice;
	for (bool more = history_next(&cursor, &slice); more;) {
		struct time_slice wait = slice;
		bool is_selected = query_takes_wait(query, &slice);
		while ((more = history_next(&cursor, &slice)) &&
		       wait.interval->state != STATE_RUNNING &&
		       slice.interval == wait.interval + 1 &&
		       slice.interval->state != STATE_RUNNING && !slice.interval->begins_wait) {
			wait.end = slice.end;
			is_selected |= query_takes_wait(query, &slice);
		}
		if (!is_selected)
			continue;
		vec_push(&waits->list, wait);
		if (waits->list.count / 2 > slowest)
			keep_longest(waits, slowest);
	}
}

void path_origins_init(struct path_origins *origins, const struct query *query, uint64_t slowest)
{
	*origins = (struct path_origins){.are_waits = slowest};
	for (thread_id thread = 0; thread < query->history->threads.count; thread++) {
		if (!query_takes_thread(query, thread))
			continue;
		if (slowest)
			add_waits(origins, query, thread, slowest);
		else
			vec_push(&origins->list,
			         (struct time_slice){thread, NULL, query->window.from,
			                             query->window.to});
	}
	if (slowest)
		keep_longest(origins, slowest);
}

void path_origins_deinit(struct path_origins *origins)
{
	vec_deinit(&origins->list);
}

static struct walk_budget budget_for(const struct path_tree *tree,
                                     const struct path_origins *origins)
{
	/* No limit: --slowest already bounds the waits, and folded output needs every thread. */
	if (origins->are_waits || tree->nodes.depth == SITE_WHOLE)
		return (struct walk_budget){UINT64_MAX, UINT64_MAX};
	struct walk_budget budget = {FREE_WALKED_SLICES, MAX_WALKED_NODES};
	VEC_EACH (past, &tree->query->history->threads)
		budget.slices += WALKED_PASSES * past->intervals.count;
	return budget;
}

void path_search(struct path_tree *tree, const struct path_origins *origins)
{
	size_t count = origins->list.count,
	       walked = path_walk(tree, origins->list.items, count, budget_for(tree, origins));
	if (walked < count)
		path_sweep(tree, origins->list.items + walked, count - walked);
	tally_settle(&tree->nodes);
}
