#include "trace/lock_waits/remote_wakers.h"

#include "base/int_map.h"
#include "base/text.h"
#include "trace/lock_waits/convoys.h"

/* A wakeup reaches another CPU within microseconds, or a few hundred under emulation. */
#define DELIVERY_NS NS_PER_MS

bool can_deduce_wakers(const struct capture_info *info)
{
	return info->scope == SCOPE_SYSTEM && !info->lost_records &&
	       !capture_source(info, EVENT_WAKING);
}

struct suspects {
	thread_id only; /* NO_THREAD while there is none */
	bool are_several;
	const struct lock_wait *predecessor; /* the latest in which a suspect got the lock */
};

static bool wait_alike(struct wait_table *table, const struct lock_wait *a,
                       const struct lock_wait *b)
{
	if (a->word != NO_ID || b->word != NO_ID)
		return wait_place(table, a) == wait_place(table, b);
	return !wait_table_clues(table, a->stack).is_blind &&
	       sites_representative(&table->sites, a->stack, SITE_CALLER) ==
	               sites_representative(&table->sites, b->stack, SITE_CALLER);
}

static void add_suspect(struct wait_table *table, const struct lock_wait *wait, thread_id thread,
                        struct suspects *suspects)
{
	const struct lock_wait *waits = table->log->waits.items;
	struct thread_waits own = wait_table_at(table, thread, wait->end);
	const struct lock_wait *last = own.ended ? &waits[own.items[own.ended - 1]] : NULL;
	if (last && last->end > wait->start && wait_alike(table, last, wait) &&
	    (!suspects->predecessor || last->end > suspects->predecessor->end))
		suspects->predecessor = last;

	/* It ran only to join the queue. */
	const struct lock_wait *next = own.ended < own.total ? &waits[own.items[own.ended]] : NULL;
	if (next && next->start < wait->end && wait_alike(table, next, wait))
		return;
	suspects->are_several |= suspects->only != NO_THREAD && suspects->only != thread;
	suspects->only = thread;
}

static bool may_release(const struct scheduler *scheduler, const struct lock_wait *wait,
                        thread_id id)
{
	const struct thread *waiter = scheduler_thread(scheduler, wait->thread),
			    *thread = scheduler_thread(scheduler, id);
	if (lock_kind_is_futex(wait->kind))
		return thread->pid == waiter->pid && waiter->pid != UNKNOWN_ID;
	return wait->kind != LOCK_SESSION || thread->comm == waiter->comm;
}

static thread_id deduce_waker(struct wait_table *table, struct occupancy *occupancy,
                              const struct lock_wait *wait, int32_t delivered_on)
{
	const struct scheduler *scheduler = table->log->trace->scheduler;
	uint64_t since = wait->end - MIN(wait->end - wait->start, DELIVERY_NS);
	struct suspects suspects = {.only = NO_THREAD};
	for (int32_t cpu = 0; (size_t)cpu < occupancy->cpus.count; cpu++) {
		struct stays stays = occupancy_between(occupancy, cpu, since, wait->end);
		for (size_t i = 0; i < stays.count && cpu != delivered_on; i++) {
			thread_id thread = stays.items[i].thread;
			if (stay_is_of_thread(&stays.items[i]) && thread != wait->thread &&
			    may_release(scheduler, wait, thread))
				add_suspect(table, wait, thread, &suspects);
		}
	}
	if (suspects.predecessor)
		return suspects.predecessor->thread;
	return suspects.are_several ? NO_THREAD : suspects.only;
}

static bool may_be_lock(struct wait_table *table, const struct lock_wait *wait)
{
	return wait->kind == LOCK_UNKNOWN ||
	       (wait_table_clues(table, wait->stack).host && may_be_hidden_lock(table, wait));
}

void deduce_wakers(struct wait_table *table, struct occupancy *occupancy)
{
	/* A sleep of unknown kind may be a timer's, unless a thread was seen to end its like. */
	SCOPED(int_map) released_stacks = {0};
	VEC_EACH (wait, &table->log->waits)
		if (may_be_lock(table, wait) && wait->ending == ENDED_BY_THREAD)
			int_map_set(&released_stacks, wait->stack, 1);

	VEC_EACH (wait, &table->log->waits) {
		bool is_untimed_lock =
			(!lock_kind_is_futex(wait->kind) && wait->word == NO_ID &&
		         !wait->only_spins) ||
			wait->kind == LOCK_MUTEX || wait->kind == LOCK_RWLOCK ||
			(may_be_lock(table, wait) && int_map_get(&released_stacks, wait->stack));
		if (wait->ending != ENDED_UNSEEN || wait->is_timed || !is_untimed_lock)
			continue;
		struct history_cursor cursor =
			history_seek(table->history, wait->thread, wait->end, NO_TIME);
		struct time_slice woken;
		if (!history_next(&cursor, &woken) || woken.interval->state != STATE_WOKEN)
			continue;
		wait->waker = deduce_waker(table, occupancy, wait, woken.interval->cpu);
		wait->is_deduced = wait->waker != NO_THREAD;
		if (wait->is_deduced)
			wait->ending = ENDED_BY_THREAD;
	}
}
