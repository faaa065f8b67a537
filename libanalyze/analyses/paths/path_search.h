/* Chooses where paths start, and fills a tree with them by whichever algorithm suits. */
#pragma once

#include "path_tree.h"

/* Times of threads to explain: single waits, each with its first interval, or whole threads. */
struct path_origins {
	VEC(struct time_slice) list;
	bool are_waits;
};

/* The `slowest` longest of the selected waits, or all selected threads if that is 0. */
void path_origins_init(struct path_origins *origins, const struct query *query, uint64_t slowest);
void path_origins_deinit(struct path_origins *origins);

/* Adds the paths from all the origins. Nothing may be added to the tree afterwards. */
void path_search(struct path_tree *tree, const struct path_origins *origins);
