/* Each thread's time by state. */
#pragma once

#include "base/vec.h"
#include "model/interval.h"

struct thread_summary {
	int32_t pid, tid, global_tid; /* each may be UNKNOWN_ID */
	char *comm;
	uint32_t place; /* in the order of first appearance */
	uint64_t ns[STATE_COUNT];
	uint64_t voluntary, involuntary;
	uint64_t thread_count; /* only in a sum by name */
};

/* A zeroed one is empty. */
struct thread_summaries {
	VEC(struct thread_summary) list;
};

void thread_summaries_deinit(struct thread_summaries *summaries);

/* Puts first the threads that wanted a CPU for longest. */
void thread_summaries_sort(struct thread_summaries *summaries);

/* Fills `sums` with the times of the threads of each name, sorted. Silent threads are left out. */
void thread_summaries_sum_by_name(const struct thread_summaries *summaries,
                                  struct thread_summaries *sums);
