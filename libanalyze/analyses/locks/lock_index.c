#include "index_parts.h"

struct lock_index *lock_index_create(struct history *history)
{
	struct lock_index *index = NEW(struct lock_index);
	index->history = history;
	index->table = history->lock_waits;
	if (!index->table)
		return index;
	lock_groups_init(&index->groups, index->table);
	identify_locks(index);
	find_holdings(index);
	find_hangs(index);
	return index;
}

void lock_index_destroy(struct lock_index *index)
{
	if (!index)
		return;
	lock_groups_deinit(&index->groups);
	free(index->identities);
	arena_deinit(&index->names);
	vec_deinit(&index->holdings);
	free(index->holdings_of_queue);
	free(index->holdings_of_lock);
	vec_deinit(&index->hangs);
	free(index);
}
