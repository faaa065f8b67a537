#include "trace/lock_waits/stuck_processes.h"

#include "trace/lock_waits/convoys.h"
#include "trace/sleepers.h"

struct process {
	uint64_t stuck_since;   /* when the last of its threads got stuck */
	uint64_t active_until;  /* of its other threads */
	uint32_t stuck_workers; /* not counting the main thread, which may just be joining them */
	bool has_silent_thread, has_mutual_wakes;
};

/* A thread's last wait, if it never ended and is far longer than the others. Otherwise NULL. */
static struct lock_wait *stuck_wait(struct wait_table *table, thread_id thread)
{
	struct thread_waits own = wait_table_at(table, thread, NO_TIME);
	struct lock_wait *waits = table->log->waits.items;
	struct lock_wait *last = own.total ? &waits[own.items[own.total - 1]] : NULL;
	if (!last || last->is_timed || !lock_kind_is_futex(last->kind) ||
	    !wait_is_unfinished(table, last) || last->end - last->start < SHORTEST_HANG_NS)
		return NULL;
	for (uint32_t i = 0; i + 1 < own.total; i++) {
		const struct lock_wait *wait = &waits[own.items[i]];
		if (wait->end - wait->start >= (last->end - last->start) / HANG_PER_LONGEST_WAIT)
			return NULL;
	}
	return last;
}

static bool has_mutual_wakes(struct wait_table *table, thread_id thread, struct int_map *wakes)
{
	struct thread_waits own = wait_table_at(table, thread, NO_TIME);
	bool is_mutual = false;
	for (uint32_t i = 0; i < own.total; i++) {
		const struct lock_wait *wait = &table->log->waits.items[own.items[i]];
		if (wait->ending != ENDED_BY_THREAD || !may_be_hidden_lock(table, wait))
			continue;
		int_map_set(wakes, pair_key(wait->waker, thread), 1);
		is_mutual |= int_map_get(wakes, pair_key(thread, wait->waker)) != 0;
	}
	return is_mutual;
}

static bool may_be_deadlocked(struct wait_table *table, const struct thread *thread,
                              const struct lock_wait *wait)
{
	return wait && thread->tid != thread->pid &&
	       (wait->convoy ||
	        (may_be_hidden_lock(table, wait) &&
	         (wait->kind == LOCK_UNKNOWN || wait_table_clues(table, wait->stack).host)));
}

void find_stuck_processes(struct wait_table *table)
{
	const struct scheduler *scheduler = table->log->trace->scheduler;
	SCOPED(interner) pids = {0};
	SCOPED(int_map) wakes = {0};
	thread_id count = table->history->threads.count;
	AUTO_FREE struct process *processes = NEW_ARRAY(struct process, count);
	for (thread_id id = 0; id < count; id++) {
		const struct thread *thread = scheduler_thread(scheduler, id);
		const struct thread_history *past = &table->history->threads.items[id];
		struct process *process = &processes[intern(&pids, BYTES_OF(thread->pid))];
		const struct lock_wait *wait = stuck_wait(table, id);
		process->has_silent_thread |=
			!past->intervals.count || trace_found_stack(table->log->trace, id);
		if (wait)
			process->stuck_since = MAX(process->stuck_since, wait->start);
		else
			process->active_until = MAX(process->active_until, past->end);
		if (may_be_deadlocked(table, thread, wait)) {
			process->stuck_workers++;
			process->has_mutual_wakes |= has_mutual_wakes(table, id, &wakes);
		}
	}
	for (thread_id id = 0; id < count; id++) {
		const struct thread *thread = scheduler_thread(scheduler, id);
		const struct process *process = &processes[intern(&pids, BYTES_OF(thread->pid))];
		/* A thread that slept throughout may be the one to bring new work. */
		if (process->stuck_workers < 2 || process->active_until > process->stuck_since ||
		    (process->has_silent_thread && !process->has_mutual_wakes) ||
		    thread->pid == UNKNOWN_ID)
			continue;
		struct lock_wait *wait = stuck_wait(table, id);
		if (wait)
			wait->is_unexplained = false;
		if (may_be_deadlocked(table, thread, wait) && !wait->convoy) {
			wait->kind = LOCK_UNKNOWN;
			wait->is_stuck = true;
		}
	}
}
