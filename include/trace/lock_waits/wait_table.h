/* The waits of a log, each with its kind, timed retries joined, and indexed by thread. */
#pragma once

#include "base/text.h"
#include "frames/kernel_locks.h"
#include "model/thresholds.h"
#include "trace/history.h"
#include "trace/lock_waits/lock_kinds.h"
#include "trace/sites.h"

/* Between taking a lock and releasing it, a thread may sleep on a few other futexes. */
enum { MAX_SLEEPS_WHILE_HOLDING = 4 };

/* A search into a thread's past gives up after so many intervals, which keeps analyses linear. */
enum { MAX_INTERVALS_BACK = 64 };

struct wait_table {
	struct lock_log *log;
	struct history *history;
	struct sites sites; /* of user frames, whichever the output shows */

	VEC(struct stack_clues) clues; /* by stack_id */
	VEC(struct named_kernel_lock {
		struct kernel_lock lock;
		uint32_t id; /* equal for one name, or else one caller; 0 if unread */
	}) kernel_locks;     /* by stacks_kernel_half() */
	struct interner kernel_lock_names;
	struct int_map host_of_space; /* a runtime_id, or RUNTIME_COUNT for none */
	VEC(struct word_facts {
		struct clue clue;
		const char *symbol; /* or NULL */
		uint32_t place;
		bool is_read;
	}) words;
	/* The words of one lock or condition share a place. */
	VEC(struct place {
		struct clue clue;
		thread_id waiter; /* NO_THREAD if several threads wait there */
		uint32_t convoy;
	}) places;
	struct interner place_keys;

	uint32_t *by_thread;    /* indexes of waits, thread by thread */
	uint32_t *thread_ends;  /* by thread_id: where its waits end in `by_thread` */
	uint64_t *ends;         /* of those waits, side by side for searching */
	uint32_t *thread_hints; /* by thread_id: where the last search ended */
};

void wait_table_deinit(struct wait_table *table);

struct stack_clues wait_table_clues(struct wait_table *table, stack_id stack);

/* The pointer lasts until the next call. */
const struct named_kernel_lock *wait_table_kernel_lock(struct wait_table *table, stack_id stack);

/* NO_ID without an address. */
static inline uint32_t wait_place(const struct wait_table *table, const struct lock_wait *wait)
{
	return wait->word == NO_ID ? NO_ID : table->words.items[wait->word].place;
}

/* Indexes of a thread's waits, of which the first `ended` were over by some time. */
struct thread_waits {
	const uint32_t *items;
	uint32_t ended, total;
};

struct thread_waits wait_table_at(const struct wait_table *table, thread_id thread, uint64_t time);

/* Whether it never got its lock: the capture ended first, or the process did. */
bool wait_is_unfinished(const struct wait_table *table, const struct lock_wait *wait);

/* Whether a thread did next to nothing on a CPU between two times. */
bool barely_ran(struct history *history, thread_id thread, uint64_t from, uint64_t to);

/* The wait that is just this sleep. */
struct lock_wait wait_of_sleep(struct history *history, const struct time_slice *sleep,
                               enum lock_kind kind);

static inline bool slice_is_sleep(const struct time_slice *slice)
{
	return slice->interval->begins_wait && task_state_is_sleep(slice->interval->task_state);
}

/* Removes the waits that became part of another, and were left without a thread. */
void remove_joined_waits(struct lock_log *log);
