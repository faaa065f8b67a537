#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

/* False if the process is confined to one CPU, or $OFFCPU_THREADS is 1. Any other number forces it.
 */
bool threads_are_wanted(void);

/* False if no thread can be had. */
bool thread_start(pthread_t *thread, void *(*task)(void *), void *argument);

/* Work on another thread. A zeroed one is not running. */
struct background {
	pthread_t thread;
	bool is_running;
};

/* False, with nothing done, if no thread is wanted or can be had. */
bool background_start(struct background *background, void *(*task)(void *), void *argument);

/* Waits for the task and returns its result; NULL if none is running. */
void *background_finish(struct background *background);

/* Does two tasks at once and waits for both; one after the other if no thread is wanted or can be
 * had. */
void run_in_parallel(void *(*task)(void *), void *first, void *second);

/* For the type of a task's state, so that the two threads write to no cache line in common. */
#define UNSHARED __attribute__((aligned(UNSHARED_BYTES)))
enum { UNSHARED_BYTES = 128 };

/* As NEW(), for what one thread uses all the time while another writes to its neighbours. */
#define NEW_UNSHARED(type) ((type *)allocate_unshared(sizeof(type)))
void *allocate_unshared(size_t size) __attribute__((returns_nonnull, malloc));
