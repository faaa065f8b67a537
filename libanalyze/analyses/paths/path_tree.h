/* The paths found so far, as a tree in which each node waits for its children. */
#pragma once

#include "analyses/query.h"
#include "analyses/tally.h"
#include "occupants.h"

/*
 * A node is an entry of the tally. Its `owner` is the node that waits for it, or NO_NODE. Its
 * `outcome` is a path_end, and its `detail` a runnable_cause, or the name of a waker that was not
 * followed. A node without a thread is a gap: it stands for threads that are left out of a path.
 */
struct path_tree {
	struct query *query;
	struct tally nodes;
	struct occupants *occupants; /* NULL if nobody asks who had the CPU */
};

void path_tree_init(struct path_tree *tree, struct query *query, enum site_depth depth,
                    struct occupants *occupants);
void path_tree_deinit(struct path_tree *tree);

/*
 * Ends the paths of `times` threads in a slice. If a thread woke it, `closes_cycle` says why that
 * waker is not followed: it is on the path already, or else it was not recorded at the time.
 */
void path_tree_add_end(struct path_tree *tree, uint32_t owner, const struct time_slice *slice,
                       bool closes_cycle, uint64_t times);

/* These return the node. A waiter is a blocked slice whose waker is about to be followed. */
uint32_t path_tree_add_waiter(struct path_tree *tree, uint32_t owner,
                              const struct time_slice *slice);
uint32_t path_tree_add_gap(struct path_tree *tree, uint32_t owner);

/* Whether paths start from this slice of a selected thread. */
static inline bool path_starts_in(const struct path_tree *tree, const struct time_slice *slice)
{
	return !tree->query->limits_waits || query_takes_wait(tree->query, slice);
}

/* The thread on which a path goes on from a slice, or NO_THREAD. */
static inline thread_id path_next_thread(const struct path_tree *tree,
                                         const struct time_slice *slice)
{
	return history_awaited(tree->query->history, slice->interval);
}
