/*
 * For path_search.c. Moves once through time, keeping who waits for whom as a forest: a blocked
 * thread hangs below its waker. The root of a tree is where the paths of all threads in it end, so
 * its time is added once, multiplied by their number. A gap stands for the threads in between.
 */
#pragma once

#include "path_tree.h"

/* Each origin is a thread's whole time in the query's window. */
void path_sweep(struct path_tree *tree, const struct time_slice *origins, size_t count);
