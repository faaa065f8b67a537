#include "trace/lock_waits/remote_wakers.h"

#include "base/int_map.h"
#include "base/text.h"
#include "model/thresholds.h"
#include "trace/lock_waits/convoys.h"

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

/* The one thread that was on another CPU just before. Those that do wake the waiter come first. */
static thread_id deduce_sender(struct history *history, struct occupancy *occupancy,
                               thread_id waiter, const struct past_interval *wait,
                               const struct int_map *usual)
{
	const struct scheduler *scheduler = history->trace->scheduler;
	thread_id latest = NO_THREAD;
	unsigned known = 0, unknown = 0;
	for (int32_t cpu = 0; (size_t)cpu < occupancy->cpus.count; cpu++) {
		struct stays stays = occupancy_between(
			occupancy, cpu, wait->end - MIN(wait->end, DELIVERY_NS), wait->end);
		size_t i = cpu == wait[!wait->ends_wait].cpu ? 0 : stays.count;
		while (i && !(stay_is_of_thread(&stays.items[i - 1]) &&
		              stays.items[i - 1].thread != waiter &&
		              !scheduler_thread(scheduler, stays.items[i - 1].thread)->is_kernel))
			i--;
		if (!i)
			continue;
		thread_id thread = stays.items[i - 1].thread;
		bool is_usual = int_map_get(usual, scheduler_thread(scheduler, thread)->comm);
		latest = is_usual || !known ? thread : latest;
		*(is_usual ? &known : &unknown) += 1;
	}
	return (known ?: unknown) == 1 ? latest : NO_THREAD;
}

void deduce_senders(struct history *history, struct occupancy *occupancy)
{
	for (thread_id id = 0; id < history->threads.count; id++) {
		const struct thread_history *past = &history->threads.items[id];
		SCOPED(int_map) usual = {0};
		VEC_EACH (wait, &past->intervals)
			if (waker_is_thread(history_waker(history, wait)->kind))
				int_map_set(&usual, history_waker(history, wait)->comm, 1);
		VEC_EACH (wait, &past->intervals) {
			if (wait->state != STATE_BLOCKED || wait->wakeup != NO_WAKEUP ||
			    wait->is_open || wait->end - interval_start(past, wait) < DELIVERY_NS)
				continue;
			enum wait_reason reason = history_reason(history, wait);
			thread_id sender =
				reason == REASON_NET || reason == REASON_POLL ||
						reason == REASON_PIPE || reason == REASON_FUTEX
					? deduce_sender(history, occupancy, id, wait, &usual)
					: NO_THREAD;
			if (sender != NO_THREAD && reason == REASON_FUTEX &&
			    scheduler_thread(history->trace->scheduler, sender)->pid !=
			            scheduler_thread(history->trace->scheduler, id)->pid)
				continue;
			if (sender != NO_THREAD)
				history_add_waker(
					history, id, wait->end,
					(struct waker){
						WAKER_DEDUCED, sender,
						scheduler_thread(history->trace->scheduler, sender)
							->comm,
						NO_STACK});
		}
	}
}
