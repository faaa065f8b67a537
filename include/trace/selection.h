/* The part of a capture that the user asked about: which threads, when, and which waits. */
#pragma once

#include "base/regex.h"
#include "base/vec.h"
#include "frames/kernel_waits.h"
#include "model/interval.h"

struct time_bound {
	bool is_set, is_relative; /* relative to the capture's start */
	uint64_t ns;
};

struct id_list {
	VEC(int32_t) ids;
};

struct pattern_list {
	VEC(regex_t *) list; /* any may match */
};

/* A zeroed selection takes everything. */
struct selection {
	struct id_list pids, tids;
	struct pattern_list comm, cgroup;
	bool user_only, kernel_only;

	struct time_range {
		struct time_bound from, to;
	} time;

	unsigned states;      /* STATE_BITs; 0 for all */
	unsigned task_states; /* a bit per task_state in which a wait may begin; 0 for all */
	unsigned reasons, excluded_reasons; /* a bit per wait_reason; 0 for all and for none */
	uint64_t min_wait_ns;
	struct wait_limit {
		bool is_set;
		uint64_t ns;
	} max_wait;
};

void selection_deinit(struct selection *selection);

bool selection_limits_threads(const struct selection *selection);
bool selection_limits_time(const struct selection *selection);
bool selection_limits_waits(const struct selection *selection);

static inline bool selection_limits_anything(const struct selection *selection)
{
	return selection_limits_threads(selection) || selection_limits_time(selection) ||
	       selection_limits_waits(selection);
}

bool selection_takes_thread(const struct selection *selection, const struct thread *thread,
                            const char *comm, const char *cgroup);

/* Whether --state, -m and -M keep an off-CPU interval, which is part of a wait of `wait_ns`. */
bool selection_takes_wait(const struct selection *selection, enum thread_state state,
                          uint64_t wait_ns);

static inline bool selection_takes_task_state(const struct selection *selection,
                                              enum task_state state)
{
	return !selection->task_states || selection->task_states >> state & 1;
}

/* Whether --reason and --exclude-reason keep a wait. Both of its intervals have its reason. */
bool selection_takes_reason(const struct selection *selection, enum wait_reason reason);
