/* Each thread's time by state, and by the causes that divide those states. */
#pragma once

#include "base/arena.h"
#include "base/vec.h"
#include "model/runnable.h"

struct thread_summary {
	int32_t pid, tid, global_tid; /* each may be UNKNOWN_ID */
	const char *comm, *cgroup;    /* `cgroup` may be NULL; in a sum, either */
	uint32_t place;               /* in the order of first appearance */
	uint64_t ns[STATE_COUNT];
	uint64_t voluntary, involuntary;
	uint64_t thread_count;

	unsigned insights; /* the cpu_insights of its capture */
	struct runnable_split runnable;
	struct interruption interruption;
	struct usual_wait {
		const char *front,
			*front_cgroup; /* the thread that was mostly in front; may be NULL */
		int32_t cpu, idle_cpu; /* each may be UNKNOWN_ID */
		enum throttle_evidence evidence; /* of its throttling */
	} usual;
};

/* Whether it was runnable for a fifth of its span or more. */
static inline bool summary_is_short_of_cpu(const struct thread_summary *summary)
{
	return states_runnable(summary->ns) &&
	       states_runnable(summary->ns) >= states_sum(summary->ns) / 5;
}

/* A zeroed one is empty. It owns its strings. */
struct thread_summaries {
	VEC(struct thread_summary) list;
	struct throttlings throttlings;
	struct arena strings;
};

void thread_summaries_deinit(struct thread_summaries *summaries);

/* Puts first the threads that wanted a CPU for longest. */
void thread_summaries_sort(struct thread_summaries *summaries);

#define SUMMING_NAMES "tid|comm|pid|cgroup"
enum summing { SUM_NOTHING, SUM_BY_COMM, SUM_BY_PID, SUM_BY_CGROUP };

/* Fills `sums`, sorted, which borrow the strings. Silent threads are left out. */
void thread_summaries_sum(const struct thread_summaries *summaries, enum summing by,
                          struct thread_summaries *sums);
