#include "trace/lock_waits/retries.h"
#include "model/thresholds.h"

/* A retry may first sleep on the small mutex that guards its condition. */
enum { SLEEPS_BETWEEN_RETRIES = 2 };

/* The last timeout of a backoff repeats. */
enum { RISING_STEPS = BACKOFF_LENGTH - 1 };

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

bool wait_kept_whole_backoff(struct wait_table *table, const struct lock_wait *wait,
                             enum lock_kind kind)
{
	const struct backoff *backoff = backoff_of(table, wait);
	return backoff && backoff->kind == kind && wait->timeouts >= RISING_STEPS;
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
		if (!is_joined && wait->timeouts)
			return i + 1;
		if (!is_joined && is_retry(table, recent[i], wait)) {
			/* One sleep that a signal cut short does not undo the proof. */
			unsigned timeouts = recent[i]->timeouts + recent[i]->ends_on_timeout;
			wait->timeouts = timeouts >= RISING_STEPS ? RISING_STEPS : 0;
			return i + 1;
		}
		if (recent[i]->kind != LOCK_MUTEX)
			break;
	}
	return 0;
}

/* A retry takes over the start of the wait that timed out, which keeps waits in order of ends. */
static void join_timed_out(struct wait_table *table)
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
			wait->is_doubtful |= recent[i]->is_doubtful;
			recent[i]->thread = NO_THREAD;
		}
		memmove(recent + 1, recent, sizeof(struct lock_wait *[SLEEPS_BETWEEN_RETRIES]));
		recent[0] = wait;
	}
	remove_joined_waits(log);
}

/* Python's other locks are semaphores, so a thread that takes the GIL has no other condition. */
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
}

/* The mutex that guards the GIL's condition is no lock of the program's. */
static void remove_gil_mutex(struct wait_table *table)
{
	AUTO_FREE uint64_t *got_gil_at = NEW_ARRAY(uint64_t, table->history->threads.count);
	VEC_EACH (wait, &table->log->waits) {
		uint64_t *got = &got_gil_at[wait->thread];
		if (wait->kind == LOCK_GIL)
			*got = wait->end;
		if (wait->kind != LOCK_MUTEX)
			continue;
		if (wait->word != NO_ID ? is_python_state(table->words.items[wait->word].symbol)
		                        : *got && wait->end - *got < LATENESS_NS &&
		                                  wait_table_clues(table, wait->stack).is_blind)
			wait->thread = NO_THREAD;
	}
	remove_joined_waits(table->log);
}

void join_retries(struct wait_table *table)
{
	join_timed_out(table);
	recognize_gil(table);
	remove_gil_mutex(table);
}
