/* Sorts waits into locks: by address where waiters share one, else by call site and waker chain. */
#pragma once

#include "trace/lock_waits/wait_table.h"

struct lock_group {
	struct clue clue;
	bool is_chained;   /* no address identifies it */
	uint32_t *members; /* indexes of waits, queue by queue */
	uint32_t count;
};

struct lock_groups {
	VEC(struct lock_group) list;
	uint32_t *group_of; /* by wait */
	/*
	 * By wait. Waits in one queue were for the very same lock. A chained group may
	 * cover many locks, and has a queue per chain of hand-offs; a file has one per range; any
	 * other is one queue. A queue is numbered as its first wait is.
	 */
	uint32_t *queue_of;
	uint32_t *members;
};

void lock_groups_init(struct lock_groups *groups, struct wait_table *table);
void lock_groups_deinit(struct lock_groups *groups);

/* Steps `queue`, which starts zeroed, through the queues of a lock. */
bool next_queue(const struct lock_groups *groups, const struct lock_group *group,
                struct lock_group *queue);
