#include "path_walk.h"

struct walk {
	struct path_tree *tree;
	/* Chains can be as long as there are threads, so the walk keeps its own stack. */
	VEC(struct walk_level {
		struct history_cursor
			cursor; /* the slices still to visit of one thread on the path */
		uint32_t owner; /* the node that waits for that thread */
	}) levels;
	bool *is_on_path; /* by thread_id */
	uint64_t slices_visited;
};

static void walk_deinit(struct walk *walk)
{
	vec_deinit(&walk->levels);
	free(walk->is_on_path);
}

/* Returns the parent for the nodes of the slice's waker. Past the depth limit, that is one gap. */
static uint32_t add_waiter(struct walk *walk, uint32_t owner, const struct time_slice *slice)
{
	size_t depth = walk->levels.count;
	if (depth >= MAX_PATH_DEPTH)
		return owner;
	if (depth == MAX_PATH_DEPTH - 1)
		return path_tree_add_gap(walk->tree, owner);
	return path_tree_add_waiter(walk->tree, owner, slice);
}

static void enter(struct walk *walk, struct history_cursor cursor, uint32_t owner)
{
	walk->is_on_path[cursor.thread] = true;
	vec_push(&walk->levels, (struct walk_level){cursor, owner});
}

/* Where the waker is not in the capture, before or after its span, the path ends at the waiter. */
static void follow_waker(struct walk *walk, uint32_t owner, const struct time_slice *slice,
                         thread_id waker)
{
	struct history_cursor cursor =
		history_seek(walk->tree->query->history, waker, slice->start, slice->end);
	const struct time_slice outside_span[] = {
		{slice->thread, slice->interval, slice->start, cursor.from},
		{slice->thread, slice->interval, cursor.to, slice->end},
	};
	for (size_t i = 0; i < COUNT_OF(outside_span); i++)
		if (outside_span[i].start < outside_span[i].end)
			path_tree_add_end(walk->tree, owner, &outside_span[i], false, 1);
	if (cursor.from < cursor.to)
		enter(walk, cursor, add_waiter(walk, owner, slice));
}

static void follow(struct walk *walk, const struct time_slice *origin)
{
	struct path_tree *tree = walk->tree;
	enter(walk, history_seek(tree->query->history, origin->thread, origin->start, origin->end),
	      NO_NODE);
	while (walk->levels.count) {
		struct walk_level *level = &walk->levels.items[walk->levels.count - 1];
		struct time_slice slice;
		thread_id waker;
		if (!path_next_slice(tree, &level->cursor, &slice, &waker)) {
			walk->is_on_path[level->cursor.thread] = false;
			walk->levels.count--;
			continue;
		}
		walk->slices_visited++;
		if (level->owner == NO_NODE && !path_starts_in(tree, &slice))
			continue;
		if (waker != NO_THREAD && !walk->is_on_path[waker])
			follow_waker(walk, level->owner, &slice, waker);
		else
			path_tree_add_end(tree, level->owner, &slice, true, 1);
	}
}

size_t path_walk(struct path_tree *tree, const struct time_slice *origins, size_t count,
                 struct walk_budget budget)
{
	SCOPED(walk)
	walk = {.tree = tree, .is_on_path = NEW_ARRAY(bool, tree->query->history->threads.count)};
	size_t done = 0;
	while (done < count && walk.slices_visited < budget.slices &&
	       tree->nodes.entries.count < budget.nodes)
		follow(&walk, &origins[done++]);
	return done;
}
