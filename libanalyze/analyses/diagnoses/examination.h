/* The blame of one window, and the time at work that it is measured against. */
#pragma once

#include "analyses/diagnoses.h"
#include "model/thresholds.h"

/* Sums for the threads of one role, and again for those of one role in one process. */
struct role_times {
	struct int_map of_role, in_process;
};

void role_times_deinit(struct role_times *times);
void role_times_add(struct role_times *times, const struct graph *graph, thread_id thread,
                    uint64_t ns);

struct examination {
	struct graph *graph;
	const bool *is_victim; /* by thread_id */
	struct window window;
	bool is_of_burst;

	struct blame blame;
	struct examined_capture capture;
	struct role_times working, short_of_cpu;
	bool *is_listed; /* by loss */
	bool has_waits, has_stacks, has_reasons;
};

/* Fills one whose first members are set. */
void examine(struct examination *examination);
void examination_deinit(struct examination *examination);

struct loss_list {
	VEC(uint32_t) losses;
};

/* Appends those of some losses, all of one kind, that are large enough to list. */
void keep_notable(struct examination *examination, const uint32_t *losses, size_t count,
                  struct loss_list *notable);

/* The time in which a cause was worst for the victims that are not listed; or an empty one. */
struct window find_burst(const struct examination *examination, uint32_t cause);

/* Says what keeps the capture from an all-clear, and what it could not check. */
void add_doubts(struct examination *examination, const struct diagnosis *listed, size_t count);

void list_hottest(struct examination *examination, struct arena *strings);
