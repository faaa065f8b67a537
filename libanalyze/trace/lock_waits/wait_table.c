#include "trace/lock_waits/wait_table.h"

#include "base/text.h"
#include "trace/lock_waits/other_waits.h"

/* Far more than a retry loop needs, even under emulation, and less than most real work. */
#define BRIEF_RUN_NS NS_PER_MS

/* An unrecorded timeout shows only when the thread next runs, which may be a time slice later. */
#define LATENESS_NS (4500 * NS_PER_US)

/* A retry may first sleep on the small mutex that guards its condition. */
enum { SLEEPS_BETWEEN_RETRIES = 2, INTERVALS_BETWEEN_RETRIES = 16 };

void wait_table_deinit(struct wait_table *table)
{
	sites_deinit(&table->sites);
	vec_deinit(&table->clues);
	int_map_deinit(&table->host_of_space);
	vec_deinit(&table->kernel_locks);
	interner_deinit(&table->kernel_lock_names);
	vec_deinit(&table->words);
	vec_deinit(&table->places);
	free(table->by_thread);
	free(table->thread_ends);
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
	uint64_t known = int_map_get(&table->host_of_space, stacks_space(stacks, stack));
	for (size_t i = 0; !known && i < RUNTIME_COUNT; i++)
		if (runtimes[i].host_module &&
		    stacks_process_maps(stacks, stack, runtimes[i].host_module))
			known = i + 1;
	known = known ?: RUNTIME_COUNT + 1;
	if (stack != NO_STACK)
		int_map_set(&table->host_of_space, stacks_space(stacks, stack), known);
	return known <= RUNTIME_COUNT ? &runtimes[known - 1] : NULL;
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
	struct named_kernel_lock *known = vec_slot(&table->kernel_locks, stack);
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

static uint64_t timeout_ns(const struct backoff *backoff, unsigned timeouts)
{
	return backoff->timeouts_ms[MIN(timeouts, BACKOFF_LENGTH - 1)] * NS_PER_MS;
}

static bool may_have_timed_out(const struct lock_wait *sleep)
{
	return sleep->ending == ENDED_ALONE || sleep->ending == ENDED_UNSEEN;
}

/* Whether a sleep that follows `timeouts` others timed out when it should have. */
static bool backoff_ends(const struct backoff *backoff, unsigned timeouts,
                         const struct lock_wait *sleep)
{
	/* The timeout starts before the thread is switched out. */
	uint64_t timeout = timeout_ns(backoff, timeouts), ns = sleep->end - sleep->start;
	return may_have_timed_out(sleep) && ns >= timeout - timeout / 10 &&
	       ns < timeout + LATENESS_NS;
}

/* Whether it did so, or was cut short before. */
static bool backoff_allows(const struct backoff *backoff, unsigned timeouts,
                           const struct lock_wait *sleep)
{
	if (may_have_timed_out(sleep))
		return backoff_ends(backoff, timeouts, sleep);
	return sleep->end - sleep->start < timeout_ns(backoff, timeouts) + LATENESS_NS;
}

/* NULL unless it may be a wait for the lock of a runtime that has one. */
static const struct backoff *backoff_of(struct wait_table *table, const struct lock_wait *wait)
{
	bool is_vague = wait->kind == LOCK_UNKNOWN || wait->kind == LOCK_SIGNAL ||
	                (wait->kind == LOCK_CONDVAR && wait->certainty < FROM_PURPOSE);
	struct stack_clues clues = wait_table_clues(table, wait->stack);
	const struct backoff *backoff =
		is_vague && clues.is_blind && clues.host && clues.host->backoff.proof
			? &clues.host->backoff
			: NULL;
	/* With an address, the GIL is known by its symbol. */
	return backoff && (backoff->kind != LOCK_GIL || wait->word == NO_ID) ? backoff : NULL;
}

bool wait_has_backoff_of(struct wait_table *table, const struct lock_wait *wait,
                         enum lock_kind kind)
{
	const struct backoff *backoff = wait->timeouts ? backoff_of(table, wait) : NULL;
	return backoff && backoff->kind == kind && wait->timeouts >= backoff->proof &&
	       wait->ending == ENDED_BY_THREAD;
}

struct place_key {
	uint64_t address, size;
	int32_t pid;
	uint32_t device;
};

/* Condition variables and read-write locks sleep on either half of one aligned 64-bit word. */
static uint32_t place_of(struct wait_table *table, struct interner *places,
                         const struct lock_wait *wait, enum lock_kind kind,
                         const struct stack_clues *sleeper)
{
	const struct lock_word *word = lock_wait_word(table->log, wait);
	bool has_two_halves =
		kind == LOCK_RWLOCK || kind == LOCK_GIL || !lock_kind_has_holder(kind);
	uint64_t size = has_two_halves ? sizeof(uint64_t) : 1;
	struct place_key key = {word->key.address / size * size, size, word->key.pid, word->device};
	/* Rust's is aligned to 4 bytes only. */
	if (sleeper && sleeper->as_sleeper.kind == LOCK_RWLOCK && sleeper->ends_in_raw_call &&
	    !sleeper->ends_in_musl) {
		key.address =
			word->key.address - (sleeper->is_on_second_word ? sizeof(uint32_t) : 0);
		key.size = sizeof(uint64_t);
	}
	uint32_t place = intern(places, BYTES_OF(key));
	if (place == table->places.count)
		vec_push(&table->places, (struct place){.waiter = wait->thread});
	return place;
}

static struct clue word_clue(struct wait_table *table, struct interner *places,
                             const struct lock_wait *wait, const struct stack_clues *sleeper)
{
	const struct lock_word *word = lock_wait_word(table->log, wait);
	if (!word)
		return (struct clue){LOCK_UNKNOWN, NO_CLUE};
	struct word_facts *facts = vec_slot(&table->words, wait->word);
	if (!facts->is_read) {
		facts->is_read = true;
		if (word->evidence != BY_FILE_EVENTS)
			facts->symbol = stacks_data_symbol(table->log->trace->stacks,
			                                   word->seen_from, word->key.address);
		facts->clue = sleeper ? read_word_clue(word, sleeper, facts->symbol)
		                      : (struct clue){wait->kind, FROM_PURPOSE};
		facts->place = place_of(table, places, wait, facts->clue.kind, sleeper);
	}
	struct place *place = &table->places.items[facts->place];
	if (place->waiter != wait->thread)
		place->waiter = NO_THREAD;
	return facts->clue;
}

/* Where waits on the same thing pool their clues. NULL if nothing says which those are. */
static struct clue *shared_clue(struct wait_table *table, const struct lock_wait *wait)
{
	if (wait->word != NO_ID)
		return &table->places.items[wait_place(table, wait)].clue;
	struct stack_clues *clues = &table->clues.items[wait->stack];
	return clues->is_blind ? NULL : &clues->pooled;
}

static void classify(struct wait_table *table, struct interner *places)
{
	VEC_EACH (wait, &table->log->waits) {
		if (!lock_kind_is_futex(wait->kind))
			continue;
		struct stack_clues sleeper = wait_table_clues(table, wait->stack),
				   later = wait_table_clues(table, wait->later_stack),
				   waker = wait_table_clues(table, wait->wake_stack);
		if (waker.sends_signal)
			wait->ending = ENDED_ALONE;
		struct clue clue = combine_clues(word_clue(table, places, wait, &sleeper), &sleeper,
		                                 &later, &waker);
		wait->kind = clue.kind;
		wait->certainty = clue.certainty;
		struct clue *shared = shared_clue(table, wait);
		if (shared)
			*shared = better_clue(*shared, clue);
		/* glibc waits for a plain mutex in a function of its own, which never times out. */
		if (wait->is_timed && sleeper.ends_in_glibc && clue.certainty == NO_CLUE)
			table->clues.items[wait->stack].was_signalled = true;
		if (wait->ending == ENDED_BY_THREAD && waker.as_waker.certainty != NO_CLUE) {
			struct stack_clues *own = &table->clues.items[wait->stack];
			*(lock_kind_has_holder(clue.kind) ? &own->was_unlocked
			                                  : &own->was_signalled) = true;
		}
	}
	VEC_EACH (wait, &table->log->waits) {
		const struct clue *shared =
			lock_kind_is_futex(wait->kind) ? shared_clue(table, wait) : NULL;
		if (shared && shared->certainty > wait->certainty) {
			wait->kind = shared->kind;
			wait->certainty = shared->certainty;
		}
		/* Even an unnamed frame is one place in the C library, which one kind of wait uses.
		 */
		struct stack_clues own = wait_table_clues(table, wait->stack);
		if (wait->kind == LOCK_UNKNOWN && own.is_blind &&
		    (own.was_signalled || own.was_unlocked)) {
			wait->kind = own.was_signalled ? LOCK_SIGNAL : LOCK_MUTEX;
			wait->certainty = FROM_ARGUMENTS;
		}
	}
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
		if (running > BRIEF_RUN_NS || intervals == INTERVALS_BETWEEN_RETRIES ||
		    (reason != REASON_NONE && reason != REASON_FUTEX))
			return false;
	}
	return true;
}

static bool is_retry(struct wait_table *table, const struct lock_wait *earlier,
                     const struct lock_wait *wait)
{
	if (earlier->ending != ENDED_ALONE || wait_place(table, earlier) != wait_place(table, wait))
		return false;
	bool is_blind = wait_table_clues(table, wait->stack).is_blind;
	bool may_be_lock = lock_kind_has_holder(wait->kind) || wait->kind == LOCK_PARK ||
	                   (is_blind && wait->certainty < FROM_PURPOSE);
	bool is_same_lock =
		wait->word != NO_ID ||
		(!is_blind && sites_representative(&table->sites, earlier->stack, SITE_BRIEF) ==
	                              sites_representative(&table->sites, wait->stack, SITE_BRIEF));
	return may_be_lock && is_same_lock && earlier->kind == wait->kind &&
	       barely_ran(table->history, wait->thread, earlier->end, wait->start);
}

static bool keeps_backoff(struct wait_table *table, const struct lock_wait *earlier,
                          const struct lock_wait *wait)
{
	const struct backoff *backoff = earlier->ends_on_timeout ? backoff_of(table, wait) : NULL;
	return backoff && wait_place(table, earlier) == wait_place(table, wait) &&
	       backoff_allows(backoff, earlier->timeouts + 1, wait) &&
	       barely_ran(table->history, wait->thread, earlier->end, wait->start);
}

struct recent_waits {
	struct lock_wait *waits[SLEEPS_BETWEEN_RETRIES + 1]; /* of one thread, latest first */
};

/* Returns how many recent sleeps are part of this wait, and counts its timeouts. */
static size_t count_retried(struct wait_table *table, struct lock_wait *const *recent,
                            struct lock_wait *wait)
{
	for (size_t i = 0; i <= SLEEPS_BETWEEN_RETRIES && recent[i]; i++) {
		bool is_joined = recent[i]->thread == NO_THREAD;
		if (!is_joined && keeps_backoff(table, recent[i], wait))
			wait->timeouts = MIN(recent[i]->timeouts + 1, BACKOFF_LENGTH);
		if (!is_joined && (wait->timeouts || is_retry(table, recent[i], wait)))
			return i + 1;
		if (recent[i]->kind != LOCK_MUTEX)
			break;
	}
	return 0;
}

/* Removes the waits that became part of another, and were left without a thread. */
static void remove_joined(struct lock_log *log)
{
	size_t kept = 0;
	VEC_EACH (wait, &log->waits)
		if (wait->thread != NO_THREAD)
			log->waits.items[kept++] = *wait;
	log->waits.count = kept;
}

/* A retry takes over the start of the wait that timed out, which keeps waits in order of ends. */
static void join_retries(struct wait_table *table)
{
	struct lock_log *log = table->log;
	AUTO_FREE struct recent_waits *recents =
		NEW_ARRAY(struct recent_waits, table->history->threads.count);

	VEC_EACH (wait, &log->waits) {
		if (!lock_kind_is_futex(wait->kind))
			continue;
		struct lock_wait **recent = recents[wait->thread].waits;
		size_t retried = count_retried(table, recent, wait);
		const struct backoff *backoff = backoff_of(table, wait);
		wait->ends_on_timeout = backoff && backoff_ends(backoff, wait->timeouts, wait);
		for (size_t i = 0; i < retried; i++) {
			wait->start = recent[i]->start;
			wait->is_retried = true;
			wait->is_doubtful |= recent[i]->is_doubtful;
			recent[i]->thread = NO_THREAD;
		}
		memmove(recent + 1, recent, sizeof(struct lock_wait *[SLEEPS_BETWEEN_RETRIES]));
		recent[0] = wait;
	}
	remove_joined(log);
}

/* Python's other locks are semaphores, so a thread that waits for the GIL has no other condition.
 */
static void recognize_gil(struct wait_table *table)
{
	AUTO_FREE bool *takes_gil = NEW_ARRAY(bool, table->history->threads.count);
	VEC_EACH (wait, &table->log->waits)
		takes_gil[wait->thread] |= wait_has_backoff_of(table, wait, LOCK_GIL);
	VEC_EACH (wait, &table->log->waits) {
		if (takes_gil[wait->thread] && backoff_of(table, wait) &&
		    (wait->kind == LOCK_CONDVAR || wait->timeouts || wait->ends_on_timeout)) {
			wait->kind = LOCK_GIL;
			wait->certainty = FROM_PURPOSE;
		}
	}
	/* The mutex that guards the GIL's condition is no lock of the program's. */
	VEC_EACH (wait, &table->log->waits) {
		const char *symbol = wait->kind != LOCK_MUTEX || wait->word == NO_ID
		                             ? NULL
		                             : table->words.items[wait->word].symbol;
		struct stack_clues clues = wait_table_clues(table, wait->stack);
		if (wait->kind == LOCK_MUTEX &&
		    (is_python_state(symbol) ||
		     (takes_gil[wait->thread] && clues.is_blind && wait->word == NO_ID &&
		      wait->end - wait->start < LATENESS_NS)))
			wait->thread = NO_THREAD;
	}
	remove_joined(table->log);
}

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
	remove_joined(table->log);
	return has_joined;
}

static void add_other_waits(struct wait_table *table, struct interner *places)
{
	add_kernel_waits(table);
	add_file_waits(table);
	add_session_waits(table);
	VEC_EACH (wait, &table->log->waits) {
		if (lock_kind_is_futex(wait->kind))
			continue;
		wait->certainty = FROM_PURPOSE;
		word_clue(table, places, wait, NULL);
		if (wait->kind != LOCK_SESSION && wait->ending == ENDED_BY_THREAD &&
		    wait_table_clues(table, wait->wake_stack).sends_signal)
			wait->ending = ENDED_ALONE;
	}
}

static int by_word(const void *a, const void *b)
{
	const struct lock_release *left = a, *right = b;
	return COMPARE(left->word, right->word);
}

void wait_table_init(struct wait_table *table, struct lock_log *log, struct history *history)
{
	*table = (struct wait_table){.log = log,
	                             .history = history,
	                             .sites = {.trace = log->trace, .halves = STACK_USER}};
	history->lock_waits = table;
	SCOPED(interner) places = {0};
	classify(table, &places);
	join_retries(table);
	recognize_gil(table);
	add_other_waits(table, &places);
	vec_sort(&log->releases, by_word);
	index_by_thread(table);
	if (join_overlaps(table))
		index_by_thread(table);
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
	for (uint32_t high = waits.total; waits.ended < high;) {
		uint32_t middle = waits.ended + (high - waits.ended) / 2;
		if (table->log->waits.items[waits.items[middle]].end > time)
			high = middle;
		else
			waits.ended = middle + 1;
	}
	return waits;
}
