/*
 * Divides runnable time by cause on a worker, ahead of an analysis that goes through the history
 * thread by thread. On a large machine that is mostly cache misses, and half of the analysis.
 */
#pragma once

#include "trace/history.h"

/* An interval is worth dividing ahead if it is at least this long. */
struct foreseen_thread {
	thread_id thread;
	uint64_t least_ns;
};

typedef VEC(struct foreseen_thread) foreseen_threads;

/*
 * Takes over the threads, in the order in which they will be asked about. The history needs
 * HISTORY_CPUS. Returns NULL where a worker is not wanted, or would have too little to do.
 */
struct foresight *foresight_create(struct history *history, foreseen_threads threads,
                                   struct window window);
void foresight_destroy(struct foresight *foresight);
DEFINE_OWNED(foresight)

/*
 * As history_divide_runnable(), with the same result. The slices are of those threads, in their
 * order and then in that of time, and any may be left out. `foresight` may be NULL.
 */
void foresight_divide(struct foresight *foresight, struct history *history,
                      const struct time_slice *slice, runnable_share_fn *deliver, void *context);
