#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

/* $OFFCPU_THREADS, or else the number of CPUs that the process may use. */
size_t thread_limit(void);

static inline bool threads_are_wanted(void)
{
	return thread_limit() > 1;
}

/* As by ulimit -v. */
bool addresses_are_limited(void);

/* Whether the process has so far needed only a small part of the memory that it may have. */
bool memory_is_to_spare(void);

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

/* Does a task for each argument, all at once where threads are wanted and can be had. */
void run_in_parallel(void *(*task)(void *), void *const *arguments, size_t count);

/* For the type of a task's state, so that the two threads write to no cache line in common. */
#define UNSHARED __attribute__((aligned(UNSHARED_BYTES)))
enum { UNSHARED_BYTES = 128 };

/* As NEW(), for what one thread uses all the time while another writes to its neighbours. */
#define NEW_UNSHARED(type) ((type *)allocate_unshared(sizeof(type)))
void *allocate_unshared(size_t size) __attribute__((returns_nonnull, malloc));
