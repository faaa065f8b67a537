#pragma once

/* Does two tasks at once and waits for both; one after the other if no thread can be had. */
void run_in_parallel(void *(*task)(void *), void *first, void *second);

/* For the type of a task's state, so that the two threads write to no cache line in common. */
#define UNSHARED __attribute__((aligned(128)))
