/*
 * For path_search.c. Goes through an origin's slices, and for each blocked one through the waker's
 * slices in that time, and so on, depth first. Every thread on a path gets a node.
 */
#pragma once

#include "path_tree.h"

/* No further origin is begun once so many slices have been visited, or so many nodes made. */
struct walk_budget {
	uint64_t slices, nodes;
};

/* Returns how many of the origins it followed. */
size_t path_walk(struct path_tree *tree, const struct time_slice *origins, size_t count,
                 struct walk_budget budget);
