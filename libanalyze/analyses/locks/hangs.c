/* Tells waits that will never end from a queue that the capture's end happened to cut off. */
#include "base/int_map.h"
#include "base/text.h"
#include "index_parts.h"

static void add_hangs_of_lock(struct lock_index *index, const struct lock_group *group,
                              uint64_t shortest_ns)
{
	uint64_t longest_ended_ns = 0, longest_unfinished_ns = 0;
	for (uint32_t i = 0; i < group->count; i++) {
		const struct lock_wait *wait = wait_by_id(index, group->members[i]);
		uint64_t *longest = wait_is_unfinished(index->table, wait) ? &longest_unfinished_ns
		                                                           : &longest_ended_ns;
		*longest = MAX(*longest, wait->end - wait->start);
	}
	if (longest_unfinished_ns < shortest_ns ||
	    longest_unfinished_ns / HANG_PER_LONGEST_WAIT <= longest_ended_ns)
		return;
	/* Those that came later are behind the same holder, however briefly. */
	for (uint32_t i = 0; i < group->count; i++) {
		const struct lock_wait *wait = wait_by_id(index, group->members[i]);
		if (wait_is_unfinished(index->table, wait))
			vec_push(&index->hangs,
			         (struct hang){describe_wait(index, group->members[i]),
			                       wait->thread, wait->stack, NO_THREAD, NO_ID,
			                       wait->ending != ENDED_NEVER});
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

/* Where several locks of one process hang, the first waiter of each probably holds another. */
static void find_cycles(struct lock_index *index)
{
	SCOPED(int_map) seen_locks = {0}, first_of_process = {0};
	struct hang *hangs = index->hangs.items;
	for (uint32_t i = 0; i < index->hangs.count; i++) {
		if (int_map_get(&seen_locks, hangs[i].wait.lock))
			continue;
		int_map_set(&seen_locks, hangs[i].wait.lock, 1);
		uint64_t first = int_map_get(&first_of_process, process_of(index, &hangs[i]));
		if (first)
			hangs[i].cycle = hangs[first - 1].cycle = first - 1;
		else
			int_map_set(&first_of_process, process_of(index, &hangs[i]), i + 1);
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
	find_cycles(index);
}
