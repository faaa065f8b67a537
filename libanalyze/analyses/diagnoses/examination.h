/* The blame of one window, and the time at work that it is measured against. */
#pragma once

#include "analyses/diagnoses.h"
#include "model/thresholds.h"

/* Adds to the sums of a thread's role and of its crew. */
static inline void add_to_groups(uint64_t *sums, const struct thread_role *role, uint64_t ns)
{
	sums[role->role] += ns;
	sums[role->crew] += ns;
}

struct examination {
	struct graph *graph;
	const bool *is_victim; /* by thread_id */
	struct window window;
	bool is_of_burst;

	struct blame blame;
	struct examined_capture capture;
	uint64_t *working_ns, *short_of_cpu_ns; /* by role and crew */
	uint64_t *lost_ns;            /* likewise; all zero between calls of keep_notable() */
	uint64_t *slow_calls_ns;      /* by role: the dependencies that had a notable wait */
	bool *is_listed;              /* by loss */
	const struct loss *dismissed; /* a long wait that only may have been in a queue; or NULL */
	bool has_waits, has_stacks, has_reasons;
};

/* Fills one whose first members are set. */
void examine(struct examination *examination);
void examination_deinit(struct examination *examination);

/* Whether it waited for a CPU only behind its own kind. */
bool is_own_crowd(const struct examination *examination, const struct loss *loss);

struct loss_list {
	VEC(uint32_t) losses;
};

/* Appends those of some losses, all of one kind, that are large enough to list. */
void keep_notable(struct examination *examination, const uint32_t *losses, size_t count,
                  struct loss_list *notable);

/* The time in which a cause was worst for the victims that are not listed; or an empty one. */
struct window find_burst(const struct examination *examination, uint32_t cause,
                         uint64_t unlisted_ns);

/* Says what keeps the capture from an all-clear, and what it could not check. */
void add_doubts(struct examination *examination, const struct diagnosis *listed, size_t count);

void list_hottest(struct examination *examination, struct arena *strings);
