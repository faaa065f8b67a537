#include "trace/lock_waits/wait_table.h"

#include "base/time_search.h"

/* The search gives up after so many intervals. */
enum { BRIEF_RUN_INTERVALS = 16 };

void wait_table_deinit(struct wait_table *table)
{
	sites_deinit(&table->sites);
	vec_deinit(&table->clues);
	int_map_deinit(&table->host_of_space);
	vec_deinit(&table->kernel_locks);
	interner_deinit(&table->kernel_lock_names);
	vec_deinit(&table->words);
	vec_deinit(&table->places);
	interner_deinit(&table->place_keys);
	free(table->by_thread);
	free(table->thread_ends);
	free(table->thread_hints);
	free(table->ends);
}

static const struct runtime *host_of(struct wait_table *table, stack_id stack)
{
	struct stacks *stacks = table->log->trace->stacks;
	struct frames user = stacks_resolve(stacks, stack).user;
	for (uint32_t i = 0; i < user.count; i++) {
		const struct runtime *runtime =
			read_user_code(user.items[i], &table->sites.code).runtime;
		if (runtime && runtime->host_module)
			return runtime;
	}
	uint32_t known = int_map_id(&table->host_of_space, stacks_space(stacks, stack));
	for (size_t i = 0; known == NO_ID && i < RUNTIME_COUNT; i++)
		if (runtimes[i].host_module &&
		    stacks_process_maps(stacks, stack, runtimes[i].host_module))
			known = i;
	known = MIN(known, RUNTIME_COUNT);
	if (stack != NO_STACK)
		int_map_set_id(&table->host_of_space, stacks_space(stacks, stack), known);
	return known < RUNTIME_COUNT ? &runtimes[known] : NULL;
}

struct stack_clues wait_table_clues(struct wait_table *table, stack_id stack)
{
	struct stack_clues *clues = vec_slot(&table->clues, stack);
	if (!clues->is_read) {
		struct stacks *stacks = table->log->trace->stacks;
		*clues = read_stack_clues(stacks_resolve(stacks, stack), &table->sites.code);
		clues->host = host_of(table, stack);
	}
	return *clues;
}

const struct named_kernel_lock *wait_table_kernel_lock(struct wait_table *table, stack_id stack)
{
	struct named_kernel_lock *known = vec_slot(
		&table->kernel_locks, stacks_kernel_half(table->log->trace->stacks, stack));
	if (!known->id) {
		known->lock =
			read_kernel_lock(stacks_resolve_kernel(table->log->trace->stacks, stack));
		const char *name = known->lock.name ?: known->lock.caller ?: "";
		known->id = intern(&table->kernel_lock_names, slice_of(name)) + 1;
	}
	return known;
}

struct lock_wait wait_of_sleep(struct history *history, const struct time_slice *sleep,
                               enum lock_kind kind)
{
	const struct past_interval *interval = sleep->interval;
	const struct waker *waker = history_waker(history, interval);
	return (struct lock_wait){
		.start = sleep->start,
		.end = sleep->end,
		.thread = sleep->thread,
		.comm = interval->comm,
		.stack = interval->stack,
		.waker = waker->thread,
		.wake_stack = waker_is_thread(waker->kind) ? waker->stack : NO_STACK,
		.word = NO_ID,
		.ending = lock_log_ending(history->lock_waits->log, waker->kind, interval->is_open),
		.kind = kind,
		.is_doubtful =
			interval->state == STATE_UNCERTAIN && history->trace->info->lost_records,
	};
}

bool barely_ran(struct history *history, thread_id thread, uint64_t from, uint64_t to)
{
	struct history_cursor cursor = history_seek(history, thread, from, to);
	uint64_t running = 0;
	struct time_slice slice;
	for (unsigned intervals = 0; history_next(&cursor, &slice); intervals++) {
		const struct past_interval *interval = slice.interval;
		if (interval->state == STATE_RUNNING)
			running += slice.end - slice.start;
		enum wait_reason reason = history_reason(history, interval);
		if (running > RETRY_WORK_NS || intervals == BRIEF_RUN_INTERVALS ||
		    (reason != REASON_NONE && reason != REASON_FUTEX))
			return false;
	}
	return true;
}

bool wait_is_unfinished(const struct wait_table *table, const struct lock_wait *wait)
{
	if (wait->ending != ENDED_ALONE || wait->is_timed ||
	    wait->end - wait->start < SHORTEST_HANG_NS)
		return wait->ending == ENDED_NEVER;
	const struct thread_history *past = &table->history->threads.items[wait->thread];
	struct thread_waits waits = wait_table_at(table, wait->thread, wait->end);
	return waits.ended == waits.total && past->intervals.count &&
	       !past->intervals.items[past->intervals.count - 1].is_open &&
	       barely_ran(table->history, wait->thread, wait->end, past->end);
}

struct thread_waits wait_table_at(const struct wait_table *table, thread_id thread, uint64_t time)
{
	uint32_t first = thread ? table->thread_ends[thread - 1] : 0;
	struct thread_waits waits = {table->by_thread + first, 0,
	                             table->thread_ends[thread] - first};
	uint32_t *hint = &table->thread_hints[thread];
	waits.ended = *hint =
		first_later(table->ends + first, sizeof *table->ends, waits.total, *hint, time);
	return waits;
}

void remove_joined_waits(struct lock_log *log)
{
	size_t kept = 0;
	VEC_EACH (wait, &log->waits)
		if (wait->thread != NO_THREAD)
			log->waits.items[kept++] = *wait;
	log->waits.count = kept;
}
