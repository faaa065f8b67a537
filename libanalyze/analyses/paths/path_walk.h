/* Finds paths by walking down from each waiter to its waker, and so keeps every thread on them. */
#pragma once

#include "path_tree.h"

/* A walk stops between two origins once it has visited or made this many. */
struct walk_budget {
	uint64_t slices, nodes;
};

/* Returns how many of the origins it followed. */
size_t path_walk(struct path_tree *tree, const struct time_slice *origins, size_t count,
                 struct walk_budget budget);
