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

struct indexed_wait describe_wait(const struct lock_index *index, uint32_t id)
{
	const struct lock_wait *wait = wait_by_id(index, id);
	lock_id lock = index->groups.group_of[id];
	const struct lock_identity *identity = &index->identities[lock];
	return (struct indexed_wait){identity->category, identity->kind, lock, id,
	                             wait->start,        wait->end};
}

struct indexed_wait lock_index_wait(const struct lock_index *index, const struct time_slice *slice)
{
	if (!index->table)
		return (struct indexed_wait){0};
	struct thread_waits waits = wait_table_at(index->table, slice->thread, slice->start);
	if (waits.ended == waits.total ||
	    wait_by_id(index, waits.items[waits.ended])->start >= slice->end)
		return (struct indexed_wait){0};
	return describe_wait(index, waits.items[waits.ended]);
}

struct holding lock_index_holder(const struct lock_index *index, const struct indexed_wait *wait,
                                 uint64_t time)
{
	struct holding unknown = {.start = wait->start, .end = wait->end, .thread = NO_THREAD};
	struct holdings holdings = holdings_around(index, wait->id);
	if (!holdings.count || wait_by_id(index, wait->id)->is_doubtful)
		return unknown;

	size_t at = vec_first_later(&holdings, holdings.count / 2, time);
	if (at)
		unknown.start = MAX(unknown.start, holdings.items[at - 1].end);
	if (at == holdings.count || holdings.items[at].start >= wait->end ||
	    (holdings.items[at].end > wait->end && !knows_grants(index, wait->id)))
		return unknown;
	struct holding holding = holdings.items[at];
	holding.end = MIN(holding.end, wait->end);
	if (time < holding.start) {
		unknown.end = holding.start;
		return unknown;
	}
	holding.start = MAX(holding.start, wait->start);
	uint64_t first_seen = index->history->threads.items[holding.thread].start;
	if (time < first_seen)
		return (struct holding){MIN(holding.end, first_seen), holding.start, NO_THREAD,
		                        NO_STACK, holding.thread + 1};
	holding.start = MAX(holding.start, first_seen);
	return holding;
}

struct hangs lock_index_hangs(const struct lock_index *index)
{
	return (struct hangs){index->hangs.items, index->hangs.count};
}
