/* Tells waits that will never end from a queue that the capture's end happened to cut off. */
#include "base/int_map.h"
#include "base/text.h"
#include "index_parts.h"

/*
 * The one thread that has released a lock or got it after a wait, is alive, and is not waiting for
 * it now. Of several, it is the last to have got the lock while `first` was queued, if any did.
 */
static thread_id suspect_of(struct lock_index *index, const struct lock_group *group,
                            uint32_t first)
{
	struct indexed_wait hung = lock_index_describe(index, first);
	struct holdings granted = lock_index_holdings(index, first, hung.end - 1);
	if (found_holder(index, first) != NO_THREAD)
		return found_holder(index, first);
	if (knows_grants(index, first))
		return granted.count && granted.items[0].start < hung.end ? granted.items[0].thread
		                                                          : NO_THREAD;

	SCOPED(int_map) waiting = {0};
	const struct lock_wait *last = NULL;
	for (uint32_t i = 0; i < group->count; i++) {
		const struct lock_wait *wait = wait_by_id(index, group->members[i]);
		if (wait_is_unfinished(index->table, wait))
			int_map_set(&waiting, wait->thread, 1);
		else if (wait->ending == ENDED_BY_THREAD && wait->end > hung.start &&
		         (!last || wait->end > last->end))
			last = wait;
	}
	if (last && !group->is_chained && !int_map_get(&waiting, last->thread))
		return last->thread;
	thread_id only = NO_THREAD;
	for (uint32_t i = 0; i < 2 * group->count; i++) {
		const struct lock_wait *wait = wait_by_id(index, group->members[i / 2]);
		thread_id user = i % 2 ? wait->waker : wait->thread;
		if (wait->ending != ENDED_BY_THREAD || int_map_get(&waiting, user) ||
		    index->history->threads.items[user].end < hung.start)
			continue;
		if (only != NO_THREAD && only != user)
			return NO_THREAD;
		only = user;
	}
	return only;
}

static void add_hangs_of_lock(struct lock_index *index, const struct lock_group *group,
                              uint64_t shortest_ns)
{
	uint64_t longest_ended_ns = 0, longest_unfinished_ns = 0;
	uint32_t longest = NO_ID;
	for (uint32_t i = 0; i < group->count; i++) {
		const struct lock_wait *wait = wait_by_id(index, group->members[i]);
		uint64_t ns = wait->end - wait->start;
		if (!wait_is_unfinished(index->table, wait)) {
			longest_ended_ns = MAX(longest_ended_ns, ns);
		} else if (ns > longest_unfinished_ns) {
			longest_unfinished_ns = ns;
			longest = group->members[i];
		}
	}
	if (longest_unfinished_ns < shortest_ns ||
	    longest_unfinished_ns / HANG_PER_LONGEST_WAIT <= longest_ended_ns)
		return;
	thread_id suspect = suspect_of(index, group, longest);
	/* Those that came later are behind the same holder, however briefly. */
	for (uint32_t i = 0; i < group->count; i++) {
		const struct lock_wait *wait = wait_by_id(index, group->members[i]);
		if (wait_is_unfinished(index->table, wait))
			vec_push(&index->hangs,
			         (struct hang){lock_index_describe(index, group->members[i]),
			                       wait->thread, wait->stack, suspect, NO_ID,
			                       wait->ending != ENDED_NEVER,
			                       suspect != NO_THREAD &&
			                               suspect == found_holder(index, longest)});
	}
}

static int longest_first(const void *a, const void *b)
{
	const struct hang *left = a, *right = b;
	return COMPARE(right->wait.end - right->wait.start, left->wait.end - left->wait.start)
	               ?: COMPARE(left->thread, right->thread);
}

static uint32_t process_of(const struct lock_index *index, const struct hang *hang)
{
	return scheduler_thread(index->history->trace->scheduler, hang->thread)->pid;
}

/* Follows certain holders from each hang. A walk that meets itself has found a deadlock. */
static void find_certain_cycles(struct lock_index *index)
{
	SCOPED(int_map) hang_of_thread = {0}, walk_of_hang = {0};
	struct hang *hangs = index->hangs.items;
	for (uint32_t i = 0; i < index->hangs.count; i++)
		if (hangs[i].is_certain)
			int_map_set_id(&hang_of_thread, hangs[i].thread, i);
	for (uint32_t first = 0; first < index->hangs.count; first++) {
		uint32_t at = hangs[first].is_certain ? first : NO_ID;
		for (; at != NO_ID && int_map_id(&walk_of_hang, at) == NO_ID;
		     at = int_map_id(&hang_of_thread, hangs[at].suspect))
			int_map_set_id(&walk_of_hang, at, first);
		if (at == NO_ID || int_map_id(&walk_of_hang, at) != first)
			continue;
		for (uint32_t cycle = at; hangs[at].cycle == NO_ID;
		     at = int_map_id(&hang_of_thread, hangs[at].suspect))
			hangs[at].cycle = cycle;
	}
}

/* Where several locks of one process hang, the first waiter of each probably holds another. */
static void find_cycles(struct lock_index *index)
{
	SCOPED(int_map) seen_locks = {0}, first_of_process = {0};
	struct hang *hangs = index->hangs.items;
	for (uint32_t i = 0; i < index->hangs.count; i++) {
		if (hangs[i].is_certain || int_map_get(&seen_locks, hangs[i].wait.lock))
			continue;
		int_map_set(&seen_locks, hangs[i].wait.lock, 1);
		uint32_t first = int_map_id(&first_of_process, process_of(index, &hangs[i]));
		if (first == NO_ID)
			int_map_set_id(&first_of_process, process_of(index, &hangs[i]), i);
		else
			hangs[i].cycle = hangs[first].cycle = first;
	}
}

void find_hangs(struct lock_index *index)
{
	uint64_t start = NO_TIME, end = 0;
	VEC_EACH (past, &index->history->threads) {
		start = past->intervals.count ? MIN(start, past->start) : start;
		end = MAX(end, past->end);
	}
	uint64_t shortest_ns = MIN(SHORTEST_HANG_NS, (end - MIN(start, end)) / 2);
	for (lock_id lock = 0; lock < index->groups.list.count; lock++) {
		const struct lock_group *group = &index->groups.list.items[lock];
		if (index->identities[lock].category == WAIT_FOR_LOCK)
			add_hangs_of_lock(index, group, shortest_ns);
	}
	vec_sort(&index->hangs, longest_first);
	find_certain_cycles(index);
	find_cycles(index);
}
