#include "base/int_map.h"
#include "trace/lock_waits/other_waits.h"

struct kernel_search {
	struct wait_table *table;
	struct lock_wait open; /* the wait that is being extended, unless it is empty */
	size_t first_found;    /* the log's waits before this one are from events */
};

static void close_wait(struct kernel_search *search)
{
	if (search->open.start < search->open.end)
		vec_push(&search->table->log->waits, search->open);
	search->open = (struct lock_wait){0};
}

/* A wait is any spinning, and then at most one sleep. */
static void extend_wait(struct kernel_search *search, struct lock_wait part)
{
	struct lock_wait *open = &search->open;
	if (open->start < open->end && open->end == part.start && open->thread == part.thread &&
	    wait_table_kernel_lock(search->table, open->stack)->id ==
	            wait_table_kernel_lock(search->table, part.stack)->id)
		part.start = open->start;
	else
		close_wait(search);
	*open = part;
	if (!part.only_spins)
		close_wait(search);
}

static void add_if_spinning(struct kernel_search *search, struct time_slice slice, stack_id stack)
{
	const struct kernel_lock *lock = &wait_table_kernel_lock(search->table, stack)->lock;
	if (!lock->is_contended)
		return;
	struct lock_wait spin = wait_of_sleep(search->table->history, &slice, lock->kind);
	spin.stack = stack;
	spin.waker = NO_THREAD;
	spin.wake_stack = NO_STACK;
	spin.ending = ENDED_UNSEEN;
	spin.only_spins = true;
	extend_wait(search, spin);
}

/* A sample stands for the part of the run that is nearest to it, up to a period either way. */
static void add_sampled_spinning(struct kernel_search *search, const struct time_slice *run)
{
	struct cpu_samples samples = history_samples(search->table->history, run);
	for (size_t i = 0; i < samples.count; i++) {
		const struct cpu_sample *sample = &samples.items[i];
		struct time_slice part = *run;
		if (i)
			part.start = sample->time - (sample->time - sample[-1].time + 1) / 2;
		if (i + 1 < samples.count)
			part.end = sample->time + (sample[1].time - sample->time) / 2;
		add_if_spinning(search, part, sample->stack);
	}
}

static void search_thread(struct kernel_search *search, thread_id thread)
{
	struct history *history = search->table->history;
	struct history_cursor cursor = history_seek(history, thread, 0, NO_TIME);
	for (struct time_slice slice; history_next(&cursor, &slice);) {
		const struct past_interval *interval = slice.interval;
		if (interval->state == STATE_RUNNING) {
			add_sampled_spinning(search, &slice);
		} else if (interval->state == STATE_PREEMPTED) {
			add_if_spinning(search, slice, interval->stack);
		} else if (slice_is_sleep(&slice) &&
		           history_reason(history, interval) == REASON_KERNEL_LOCK &&
		           trace_wait_purpose(history->trace, interval->stack,
		                              interval->task_state) != PURPOSE_GRACE_PERIOD) {
			enum lock_kind kind =
				wait_table_kernel_lock(search->table, interval->stack)->lock.kind;
			extend_wait(search,
			            wait_of_sleep(history, &slice, kind ?: LOCK_KERNEL_MUTEX));
		}
	}
	close_wait(search);
}

static uint64_t thread_and_lock(struct wait_table *table, const struct lock_wait *wait)
{
	return pair_key(wait->thread, wait_table_kernel_lock(table, wait->stack)->id);
}

static int by_thread_and_end(const void *a, const void *b)
{
	const struct lock_wait *left = a, *right = b;
	return COMPARE(left->thread, right->thread) ?: COMPARE(left->end, right->end);
}

/*
 * A read-write semaphore spins before its contention event, and often succeeds without one. What
 * stacks show takes the address of the same thread's next event for such a lock, or else its last.
 */
static void adopt_addresses(struct kernel_search *search)
{
	struct wait_table *table = search->table;
	struct lock_wait *waits = table->log->waits.items;
	AUTO_VEC VEC(struct lock_wait) all = {0};
	SCOPED(int_map) next_word = {0};
	for (size_t i = 0; i < search->first_found; i++) {
		if (!lock_kind_is_kernel(waits[i].kind) || waits[i].kind == LOCK_KERNEL_SPINLOCK)
			continue;
		vec_push(&all, waits[i]);
		int_map_set_id(&next_word, thread_and_lock(table, &waits[i]), waits[i].word);
	}
	/* What was found is in this order already. */
	vec_sort(&all, by_thread_and_end);
	size_t next = all.count;
	for (size_t i = table->log->waits.count; all.count && i-- > search->first_found;) {
		for (; next && by_thread_and_end(&all.items[next - 1], &waits[i]) >= 0; next--)
			int_map_set_id(&next_word, thread_and_lock(table, &all.items[next - 1]),
			               all.items[next - 1].word);
		waits[i].word = int_map_id(&next_word, thread_and_lock(table, &waits[i]));
	}
}

void add_kernel_waits(struct wait_table *table)
{
	struct kernel_search search = {table, .first_found = table->log->waits.count};
	for (thread_id thread = 0; thread < table->history->threads.count; thread++)
		search_thread(&search, thread);
	adopt_addresses(&search);
}
