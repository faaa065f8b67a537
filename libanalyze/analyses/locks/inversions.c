#include "inversions.h"

#include "charges.h"
#include "lock_shares.h"
#include "model/thresholds.h"
#include "trace/cpus/cpu_log.h"

enum { PRIORITY_COUNT = 141 };

struct inversion_search {
	struct history *history;
	struct tally in_front;
	int32_t waiter_priority;
	thread_id holder;
	uint64_t waiters;
};

/* What the thread in front was running: its CPU sample in the middle of that time. */
static stack_id stack_in_front(struct history *history, const struct runnable_share *share)
{
	struct cpu_samples samples = history_samples(
		history, &(struct time_slice){share->occupant, NULL, share->start, share->end});
	return samples.count ? samples.items[samples.count / 2].stack : NO_STACK;
}

static void add_share(void *context, const struct runnable_share *share)
{
	struct inversion_search *search = context;
	if (!runnable_is_behind(share->cause) || share->occupant == NO_THREAD)
		return;
	const struct cpu_log *cpus = search->history->trace->cpus;
	int32_t priority = cpu_log_priority(cpus, share->occupant, share->start);
	if (priority == UNKNOWN_PRIORITY || priority <= search->waiter_priority ||
	    priority > cpu_log_priority(cpus, search->holder, share->start))
		return;
	tally_add(&search->in_front,
	          (struct tally_key){.thread = share->occupant,
	                             .stack = stack_in_front(search->history, share)},
	          (share->end - share->start) * search->waiters);
}

static void add_held_time(void *context, const struct held_time *held)
{
	struct inversion_search *search = context;
	search->holder = held->holder;
	search->waiters = held->waiters;
	struct history_cursor cursor =
		history_seek(search->history, held->holder, held->start, held->end);
	for (struct time_slice slice; history_next(&cursor, &slice);)
		if ((slice.interval->state == STATE_WOKEN ||
		     slice.interval->state == STATE_PREEMPTED) &&
		    cpu_log_priority(search->history->trace->cpus, held->holder, slice.start) >
		            search->waiter_priority)
			history_divide_runnable(search->history, &slice, add_share, search);
}

static int32_t lowest_holder_priority(const struct lock_index *index,
                                      const struct lock_group *group)
{
	int32_t lowest = INT32_MIN;
	for (struct lock_group queue = {0}; next_queue(&index->groups, group, &queue);) {
		struct holdings holdings = holdings_around(index, queue.members[0]);
		for (size_t i = 0; i < holdings.count; i++)
			lowest = MAX(lowest, cpu_log_priority(index->history->trace->cpus,
			                                      holdings.items[i].thread,
			                                      holdings.items[i].start));
	}
	return lowest;
}

void find_inversions(const struct lock_index *index, struct query *query, lock_id id,
                     struct lock *lock)
{
	if (!index->history->trace->cpus)
		return;
	const struct lock_group *group = &index->groups.list.items[id];
	struct inversion_search search = {
		index->history,
		.in_front = tally_empty(index->history, &query->sites, ROOT_TID, SITE_BRIEF)};
	int32_t lowest = lowest_holder_priority(index, group);
	bool is_done[PRIORITY_COUNT] = {false};
	for (uint32_t i = 0; i < group->count; i++) {
		int32_t priority = waiter_priority(index, wait_by_id(index, group->members[i]));
		/* Deadline threads have -1. */
		if (priority >= lowest || priority < -1 || priority + 1 >= PRIORITY_COUNT ||
		    is_done[priority + 1])
			continue;
		is_done[priority + 1] = true;
		search.waiter_priority = priority;
		sweep_holders(index, query, id, priority, add_held_time, &search);
	}
	VEC_EACH (entry, &search.in_front.entries)
		lock->inverted_ns += entry->ns;
	if (lock->inverted_ns < ORDINARY_CPU_WAIT_NS ||
	    !has_share(lock->inverted_ns, MINOR_SHARE, lock->wait_ns))
		lock->inverted_ns = 0;
	else
		list_shares(&search.in_front, &lock->inversions);
	tally_deinit(&search.in_front);
}
