/* Gives the state machine what a snapshot knows. */
#pragma once

#include "model/snapshot.h"
#include "sched/scheduler.h"
#include "symbols/stacks.h"

/* Whether a capture whose first event is at that time can be the one that it was taken with. */
bool snapshot_is_of_time(const struct snapshot *snapshot, uint64_t first);

/*
 * After the last event. `stacks` may be NULL. Returns the stacks that only the snapshot has, for
 * each of the scheduler's threads; the caller frees them.
 */
stack_id *snapshot_feed(const struct snapshot *snapshot, struct scheduler *scheduler,
                        struct stacks *stacks);
