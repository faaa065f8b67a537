/* The paths found so far, as a tree in which each node waits for its children. */
#pragma once

#include "analyses/graph/graph.h"
#include "analyses/query.h"
#include "analyses/tally.h"
#include "occupants.h"

/*
 * The nodes are the entries of a tally, whose key has three fields for its user to define:
 *   owner    the node that waits for this one, or NO_NODE for a selected thread
 *   outcome  a path_end: why a path that ends here goes no further
 *   detail   the cause of runnable time, or the comm_id of a waker that was not followed
 * A node without a thread is a gap: it stands for threads that are left out of a path.
 */
struct path_tree {
	struct graph *graph;
	struct query *query;
	struct tally nodes;
	struct occupants *occupants; /* NULL if nobody asks who had the CPU */
};

void path_tree_init(struct path_tree *tree, struct graph *graph, enum site_depth depth,
                    struct occupants *occupants);
void path_tree_deinit(struct path_tree *tree);

/*
 * Adds a slice in which paths end, once for each of the `times` selected threads that it held up.
 * If the slice has a waker, the path could have gone on, and `closes_cycle` tells why it does not:
 * true if the waker is already on the path, false if the capture does not show it at that time.
 */
void path_tree_add_end(struct path_tree *tree, uint32_t owner, const struct time_slice *slice,
                       bool closes_cycle, uint64_t times);

/* Returns the node of a blocked slice, to be the owner of what its waker did meanwhile. */
uint32_t path_tree_add_waiter(struct path_tree *tree, uint32_t owner,
                              const struct time_slice *slice);

/* Likewise for threads that are left out. */
uint32_t path_tree_add_gap(struct path_tree *tree, uint32_t owner);

/* Whether paths start from this slice of a selected thread. */
static inline bool path_starts_in(const struct path_tree *tree, const struct time_slice *slice)
{
	return !tree->query->limits_waits || query_takes_wait(tree->query, slice);
}

/*
 * Steps to a thread's next slice, cut where the wait graph divides it. `next` gets the thread on
 * which a path goes on from it, or NO_THREAD.
 */
bool path_next_slice(const struct path_tree *tree, struct history_cursor *cursor,
                     struct time_slice *slice, thread_id *next);
