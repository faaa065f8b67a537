/* The questions that a lock index answers. Its later steps ask some of them too. */
#include "base/time_search.h"
#include "index_parts.h"

uint32_t lock_index_count(const struct lock_index *index)
{
	return index->groups.list.count;
}

const struct lock_identity *lock_index_identity(const struct lock_index *index, lock_id lock)
{
	return &index->identities[lock];
}

uint32_t lock_index_wait_count(const struct lock_index *index)
{
	return index->table ? index->table->log->waits.count : 0;
}

lock_id lock_index_lock(const struct lock_index *index, uint32_t wait)
{
	return index->groups.group_of[wait];
}

struct indexed_wait lock_index_describe(const struct lock_index *index, uint32_t wait)
{
	lock_id lock = index->groups.group_of[wait];
	const struct lock_identity *identity = &index->identities[lock];
	return (struct indexed_wait){identity->category,
	                             identity->kind,
	                             lock,
	                             wait,
	                             wait_by_id(index, wait)->start,
	                             wait_by_id(index, wait)->end};
}

struct indexed_wait lock_index_wait(const struct lock_index *index, const struct time_slice *slice)
{
	if (!index->table)
		return (struct indexed_wait){0};
	struct thread_waits waits = wait_table_at(index->table, slice->thread, slice->start);
	if (waits.ended == waits.total ||
	    wait_by_id(index, waits.items[waits.ended])->start >= slice->end)
		return (struct indexed_wait){0};
	return lock_index_describe(index, waits.items[waits.ended]);
}

uint32_t lock_index_queue(const struct lock_index *index, uint32_t wait)
{
	return index->groups.queue_of[wait];
}

struct holdings lock_index_holdings(const struct lock_index *index, uint32_t wait, uint64_t time)
{
	struct holdings all = holdings_around(index, wait);
	size_t *hint = &index->holdings_of_queue[index->groups.queue_of[wait]].hint;
	*hint = vec_first_later(&all, *hint, time);
	return (struct holdings){*hint < all.count ? all.items + *hint : NULL, all.count - *hint};
}

struct holdings lock_index_all_holdings(const struct lock_index *index, lock_id lock)
{
	struct holding_range range = index->holdings_of_lock[lock];
	return (struct holdings){range.count ? &index->holdings.items[range.first] : NULL,
	                         range.count};
}

uint64_t lock_index_held_until(const struct lock_index *index, uint32_t wait)
{
	const struct lock_wait *own = wait_by_id(index, wait);
	struct holdings all = holdings_around(index, wait);
	if (own->is_doubtful || !all.items)
		return 0;
	size_t seen = all.count - lock_index_holdings(index, wait, own->end).count;
	return knows_grants(index, wait) ? own->end : seen ? all.items[seen - 1].end : 0;
}

struct hangs lock_index_hangs(const struct lock_index *index)
{
	return (struct hangs){index->hangs.items, index->hangs.count};
}
