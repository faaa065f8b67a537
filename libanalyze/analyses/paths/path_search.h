/*
 * The one way to find critical paths. A path starts at a selected thread, goes to the thread that
 * later woke it for as long as it was blocked, and so on until it reaches a thread that was doing
 * something else: that is where it ends.
 *
 * Two algorithms lie behind this, and give the same ends with the same times. path_walk.h also
 * gives the threads along each path, but those are N * N for a chain of N selected threads, so no
 * algorithm that lists them can be linear. path_sweep.h leaves them out, and takes n log n.
 */
#pragma once

#include "path_tree.h"

/* Where paths start: single waits, each with its first interval, or else whole threads. */
struct path_origins {
	VEC(struct time_slice) list;
	bool are_waits;
};

/* The `slowest` longest of the selected waits, or all selected threads if that is 0. */
void path_origins_init(struct path_origins *origins, const struct query *query, uint64_t slowest);
void path_origins_deinit(struct path_origins *origins);

/* Adds the paths from all the origins. Nothing may be added to the tree afterwards. */
void path_search(struct path_tree *tree, const struct path_origins *origins);
