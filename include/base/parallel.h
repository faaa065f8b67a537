#pragma once

#include <stdbool.h>

/* False if the process is confined to one CPU, or $OFFCPU_THREADS is 1. Any other number forces it.
 */
bool threads_are_wanted(void);

/* Does two tasks at once and waits for both; one after the other if no thread is wanted or can be
 * had. */
void run_in_parallel(void *(*task)(void *), void *first, void *second);

/* For the type of a task's state, so that the two threads write to no cache line in common. */
#define UNSHARED __attribute__((aligned(128)))
