/*
 * Answers questions about one wait at a time: what it was for, and who held that lock meanwhile.
 * It is built once for a history, and lock-report sums up the same answers.
 */
#pragma once

#include "analyses/query.h"
#include "model/lock_report.h"

/* A dense index of the locks, conditions and other things that threads waited on. */
typedef uint32_t lock_id;

enum wait_category {
	WAIT_OTHER,       /* on nothing that the index knows, or that matters */
	WAIT_FOR_LOCK,    /* in user space, in the kernel or on a file; it has holders */
	WAIT_FOR_SIGNAL,  /* on a condition, a semaphore, a join, ...: the kind says which */
	WAIT_UNEXPLAINED, /* on a futex that may be either */
};

/* Its strings belong to the index. */
struct lock_identity {
	const char *name;
	enum wait_category category;
	enum lock_kind kind;
	enum lock_evidence evidence;
	uint64_t address; /* if lock_evidence_has_address() */
	int32_t pid;      /* or UNKNOWN_ID */
};

/* One attempt to get a lock. It may span several sleeps, with retries or spinning between them. */
struct indexed_wait {
	enum wait_category category; /* WAIT_OTHER leaves the rest unset */
	enum lock_kind kind;
	lock_id lock;
	uint32_t id;
	uint64_t start, end; /* wake-up latency after the last sleep is mostly left out */
};

struct holding {
	uint64_t end, start;
	thread_id thread;       /* it may have been asleep since before the capture */
	stack_id release_stack; /* may be NO_STACK */
};

/* A wait for a lock that never ended, and that is too long to be the lock's ordinary queue. */
struct hang {
	struct indexed_wait wait;
	thread_id thread;
	stack_id stack;
	thread_id suspect; /* the probable holder, or NO_THREAD; nothing is charged to it */
	uint32_t cycle;    /* equal for the hangs of one probable deadlock; else NO_ID */
	bool was_killed;   /* its process ended before the capture did */
	bool is_certain;   /* the snapshot found `suspect` holding it, and any `cycle` closed */
};

struct hangs {
	const struct hang *items; /* longest first */
	size_t count;
};

struct lock_index;

/* Borrows `history`. The index is empty if that lacks HISTORY_LOCK_WAITS or shows no locks. */
struct lock_index *lock_index_create(struct history *history);
void lock_index_destroy(struct lock_index *index);
DEFINE_OWNED(lock_index)

uint32_t lock_index_count(const struct lock_index *index);
const struct lock_identity *lock_index_identity(const struct lock_index *index, lock_id lock);

/*
 * The first wait that overlaps a slice, in O(log n). It may cover only part of the slice, so ask
 * again for what follows it. A running slice has waits too, where a thread spun on a kernel lock.
 */
struct indexed_wait lock_index_wait(const struct lock_index *index, const struct time_slice *slice);

/* The ids of waits are below this. */
uint32_t lock_index_wait_count(const struct lock_index *index);
lock_id lock_index_lock(const struct lock_index *index, uint32_t wait);

static inline const struct lock_identity *lock_index_awaited(const struct lock_index *index,
                                                             uint32_t wait)
{
	return lock_index_identity(index, lock_index_lock(index, wait));
}

struct holdings {
	const struct holding *items;
	size_t count;
};

/* Waits with equal queues were for the very same lock. A queue is the id of one of its waits. */
uint32_t lock_index_queue(const struct lock_index *index, uint32_t wait);

/* Those of a wait's queue that end after `time`, in order of time. */
struct holdings lock_index_holdings(const struct lock_index *index, uint32_t wait, uint64_t time);

/* Those of all the queues of a lock. */
struct holdings lock_index_all_holdings(const struct lock_index *index, lock_id lock);

/* Where the part of a wait ends that its queue's holdings explain: at the last release that it saw.
 */
uint64_t lock_index_held_until(const struct lock_index *index, uint32_t wait);

struct hangs lock_index_hangs(const struct lock_index *index);

/* Where finding no contention proves nothing. Each returns whether it added a finding. */
bool add_unexplained_futexes(const struct lock_index *index, const struct query *query,
                             struct findings *findings);
/* Of the processes with these `pids`, or else of the query's threads. */
bool add_task_runners(const struct query *query, const struct int_map *pids,
                      struct findings *findings);
