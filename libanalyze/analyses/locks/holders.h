/* Cuts a lock's waits at every release, and charges each slice to the thread that ended it. */
#pragma once

#include "analyses/query.h"
#include "analyses/tally.h"
#include "lock_groups.h"

struct holder_search {
	const struct query *query;
	struct wait_table *table;
	const struct lock_groups *groups;

	/* Private. */
	VEC(struct release {
		uint64_t time;
		thread_id thread; /* NO_THREAD if unknown */
		stack_id stack;
	}) releases;
	VEC(uint64_t) starts, ends;
};

void holder_search_init(struct holder_search *search, const struct query *query,
                        const struct lock_groups *groups);
void holder_search_deinit(struct holder_search *search);

/*
 * Adds to `tally` all of the group's selected waiting for which a holder can be named. The detail
 * of running time is the stack that ended it.
 */
void charge_holders(struct holder_search *search, const struct lock_group *group,
                    struct tally *tally);

/* The nanoseconds of a wait that the user asked about. */
uint64_t selected_ns(const struct query *query, const struct lock_wait *wait);
