/* The inside of a lock index, and the steps that build it. */
#pragma once

#include "analyses/lock_index.h"
#include "lock_groups.h"

struct lock_index {
	struct history *history;
	struct wait_table *table;  /* NULL if the index is empty */
	struct lock_groups groups; /* a lock_id is an index into their list */
	struct lock_identity *identities;
	struct arena names;

	VEC(struct holding) holdings; /* queue by queue, each in time order */
	struct holding_range {
		uint32_t first, count;
		size_t hint; /* where the last search ended */
	} * holdings_of_queue, *holdings_of_lock;
	VEC(struct hang) hangs;
};

void identify_locks(struct lock_index *index);
void find_holdings(struct lock_index *index);
void find_hangs(struct lock_index *index);

struct indexed_wait lock_index_describe(const struct lock_index *index, uint32_t wait);

static inline const struct lock_wait *wait_by_id(const struct lock_index *index, uint32_t id)
{
	return &index->table->log->waits.items[id];
}

/* Whom the snapshot found holding the lock during that wait, or NO_THREAD. */
thread_id found_holder(const struct lock_index *index, uint32_t id);

/* All of the queue that a wait was in. */
static inline struct holdings holdings_around(const struct lock_index *index, uint32_t id)
{
	struct holding_range range = index->holdings_of_queue[index->groups.queue_of[id]];
	return (struct holdings){range.count ? &index->holdings.items[range.first] : NULL,
	                         range.count};
}

/* Otherwise, a release after a wait's end says nothing about who kept that waiter out. */
static inline bool knows_grants(const struct lock_index *index, uint32_t id)
{
	return index->identities[index->groups.group_of[id]].evidence == BY_FILE_EVENTS;
}
