/* Which delays are worth a reader's time. docs/diagnoses.md lists these rules. */
#pragma once

#include "analyses/delays/cause_tally.h"
#include "model/diagnosis.h"

/* Time by the threads of one role: in the whole capture, and in each process. Zero it first. */
struct role_times {
	struct int_map of_role, in_process;
};

void role_times_deinit(struct role_times *times);
void role_times_add(struct role_times *times, const struct delays *delays, thread_id thread,
                    uint64_t ns);

/* What delays are measured against. */
struct yardstick {
	struct delays *delays;
	uint64_t window_ns;
	bool is_of_burst;          /* the window was picked as the worst, so the bar is higher */
	struct role_times working; /* all but idle time */
	/* By lock: the waiting while its holder waited for work, and while it did something else.
	 */
	struct int_map idle_lock_ns, busy_lock_ns;
};

void yardstick_deinit(struct yardstick *yardstick);
void yardstick_add_lock_wait(struct yardstick *yardstick, const struct root *root);

/* Whether the cause is only what is left of a pool's idle queueing: hand-offs, and both ends. */
bool is_idle_pool(const struct yardstick *yardstick, const struct cause_tally *tally,
                  uint32_t index);

/* Whether a root of CAUSE_CPU_CONTENTION is no cause for complaint. */
bool is_ordinary_queueing(const struct yardstick *yardstick, const struct root *root);

/* Whether the threads like this one lost much, either everywhere or in its own process. */
bool is_notable_loss(const struct yardstick *yardstick, enum cause_kind kind,
                     const struct role_times *lost, thread_id thread);

/* Leaves out the victims of roles that lost little. Returns whether any is left. */
bool keep_notable_victims(const struct yardstick *yardstick, struct cause_tally *tally,
                          const struct tallied_cause *cause);

/* A program with more threads than CPUs queues behind itself whenever it is busy, or starts. */
bool is_mild_crowding(const struct yardstick *yardstick, const struct diagnosis *diagnosis);
