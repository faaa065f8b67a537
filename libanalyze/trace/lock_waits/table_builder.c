#include "trace/lock_waits/table_builder.h"

#include "trace/lock_waits/classify.h"
#include "trace/lock_waits/convoys.h"
#include "trace/lock_waits/other_waits.h"
#include "trace/lock_waits/remote_wakers.h"
#include "trace/lock_waits/retries.h"
#include "trace/lock_waits/stuck_processes.h"

/* Of two that end together, the outer comes last, and of two that are equal the better known. */
static int by_end(const void *a, const void *b, void *context)
{
	const struct lock_wait *waits = context;
	uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;
	return COMPARE(waits[left].end, waits[right].end)
	               ?: COMPARE(waits[right].start, waits[left].start)
	               ?: COMPARE(waits[right].word, waits[left].word) ?: COMPARE(left, right);
}

static void index_by_thread(struct wait_table *table)
{
	const struct lock_log *log = table->log;
	size_t thread_count = table->history->threads.count;
	uint32_t *next = NEW_ARRAY(uint32_t, thread_count + 1);
	VEC_EACH (wait, &log->waits)
		next[wait->thread + 1]++;
	for (size_t thread = 1; thread <= thread_count; thread++)
		next[thread] += next[thread - 1];
	free(table->by_thread);
	free(table->thread_ends);
	table->ends = reallocate(table->ends, log->waits.count, sizeof *table->ends);
	table->thread_hints = table->thread_hints ?: NEW_ARRAY(uint32_t, thread_count);
	table->by_thread = NEW_ARRAY(uint32_t, log->waits.count);
	for (uint32_t i = 0; i < log->waits.count; i++)
		table->by_thread[next[log->waits.items[i].thread]++] = i;
	table->thread_ends = next;
	for (size_t thread = 0, first = 0; thread < thread_count; first = next[thread++]) {
		uint32_t *ids = table->by_thread + first;
		size_t count = next[thread] - first, sorted = 1;
		while (sorted < count &&
		       by_end(&ids[sorted - 1], &ids[sorted], log->waits.items) < 0)
			sorted++;
		if (sorted < count)
			qsort_r(ids, count, sizeof *ids, by_end, log->waits.items);
		for (size_t i = 0; i < count; i++)
			table->ends[first + i] = log->waits.items[ids[i]].end;
	}
}

/*
 * Leaves no moment of a thread in two waits. Stacks and events may each show the same wait, and
 * the slow path of one lock may take another. Returns whether any wait was joined to another.
 */
static bool join_overlaps(struct wait_table *table)
{
	struct lock_wait *outer = NULL;
	bool has_joined = false;
	for (size_t i = table->log->waits.count; i-- > 0;) {
		struct lock_wait *wait = &table->log->waits.items[table->by_thread[i]];
		bool is_same_thread = outer && outer->thread == wait->thread;
		bool is_same_lock = is_same_thread && wait->word == outer->word &&
		                    lock_kind_is_kernel(wait->kind) && wait->kind == outer->kind;
		if (!is_same_thread || wait->end <= outer->start) {
			outer = wait;
		} else if (wait->start >= outer->start || is_same_lock) {
			outer->start = MIN(outer->start, wait->start);
			outer->only_spins &= wait->only_spins;
			wait->thread = NO_THREAD;
			has_joined = true;
		} else {
			outer->start = wait->end;
			outer = wait;
		}
	}
	remove_joined_waits(table->log);
	return has_joined;
}

/* Chains are found in order of time, but all that comes later reads one thread at a time. */
static void store_by_thread(struct wait_table *table)
{
	struct lock_log *log = table->log;
	struct lock_wait *sorted = reallocate(NULL, log->waits.count, sizeof *sorted);
	for (uint32_t i = 0; i < log->waits.count; i++) {
		sorted[i] = log->waits.items[table->by_thread[i]];
		table->by_thread[i] = i;
	}
	free(log->waits.items);
	log->waits.items = sorted;
	log->waits.capacity = log->waits.count;
}

static int by_word(const void *a, const void *b)
{
	const struct lock_release *left = a, *right = b;
	return COMPARE(left->word, right->word);
}

void wait_table_build(struct wait_table *table, struct lock_log *log, struct history *history,
                      struct occupancy *occupancy)
{
	*table = (struct wait_table){.log = log,
	                             .history = history,
	                             .sites = {.trace = log->trace, .halves = STACK_USER}};
	history->lock_waits = table;
	classify_futex_waits(table);
	join_retries(table);

	add_kernel_waits(table);
	add_file_waits(table);
	add_session_waits(table);
	classify_other_waits(table);
	vec_sort(&log->releases, by_word);

	index_by_thread(table);
	if (join_overlaps(table))
		index_by_thread(table);

	if (can_deduce_wakers(log->trace->info))
		deduce_wakers(table, occupancy);
	find_convoys(table);
	store_by_thread(table);
	find_stuck_processes(table);
}
