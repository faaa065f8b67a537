/* A woken or preempted slice, cut only where throttling begins and ends. */
#pragma once

#include "trace/foresight.h"

/* A zeroed one is empty, and one serves for many slices. */
struct runnable_parts {
	struct foresight *foresight;       /* may be NULL */
	VEC(struct runnable_share) shares; /* in order; no two neighbours have the same culprit */
	VEC(struct runnable_part {
		uint64_t start;
		uint64_t end;
		struct runnable_share main; /* of the culprit that has the most of it */
	}) list;
};

void runnable_parts_deinit(struct runnable_parts *parts);

/* Replaces the contents. The history needs HISTORY_CPUS. */
void runnable_parts_find(struct runnable_parts *parts, struct history *history,
                         const struct time_slice *slice);

/* Nobody is in front of a throttled thread, whoever has the CPU. */
static inline thread_id share_front(const struct runnable_share *share)
{
	return share->cause == RUNNABLE_THROTTLED ? NO_THREAD : share->occupant;
}
