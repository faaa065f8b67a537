/*
 * Walking from each of N threads in one chain takes N * N intervals. A sweep through time takes an
 * interval per interval: it keeps who waits for whom as a forest, and charges each root once for
 * all the threads below it. It finds how the paths end, but leaves a gap in place of their routes.
 */
#pragma once

#include "path_walk.h"

/* Adds the paths of these threads, over the selected time. */
void path_sweep(struct path_walk *walk, const struct time_slice *windows, size_t count);
