/* Sums each thread's time by state and by cause. It keeps no intervals. */
#pragma once

#include "model/thread_summary.h"
#include "trace/cpus/runnable.h"

/* Zero it and set `trace`, which needs HISTORY_RECENT_CPUS. */
struct thread_times {
	struct trace *trace;
	VEC(struct thread_waiting) threads;
	struct interner suspected_keys;
	VEC(uint64_t) suspected_ns; /* by key */
};

void thread_times_deinit(struct thread_times *times);

/* Call it before the first event. */
void thread_times_observe(struct thread_times *times);

/* Appends the selected threads, and their throttling. Call it after the last event. */
void thread_times_finish(struct thread_times *times, struct thread_summaries *summaries);
