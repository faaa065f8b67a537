/*
 * Finds how paths end by one sweep through time. It keeps who waits for whom as a forest, and
 * charges each root once for all the threads below it. So it visits each interval once, however
 * many threads wait, but it leaves a gap in place of the threads along each path.
 */
#pragma once

#include "path_tree.h"

/* Each origin is a thread's whole time in the query's window. */
void path_sweep(struct path_tree *tree, const struct time_slice *origins, size_t count);
