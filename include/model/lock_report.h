/* Locks, their victims and their holders. A report lasts as long as its trace and its analyser. */
#pragma once

#include "base/arena.h"
#include "base/vec.h"
#include "model/activity.h"
#include "model/findings.h"

enum lock_kind {
	LOCK_UNKNOWN, /* a futex that nothing marks as a lock or as a signal */
	LOCK_MUTEX,
	LOCK_RWLOCK,
	LOCK_GIL,
	LOCK_MONITOR,
	LOCK_HANDOFF, /* built for signals, but passed from waiter to waiter as a lock is */
	LOCK_KERNEL_MUTEX,
	LOCK_KERNEL_RWSEM,
	LOCK_KERNEL_SEMAPHORE,
	LOCK_KERNEL_SPINLOCK,
	LOCK_FILE,
	LOCK_SESSION, /* a server's own lock between its processes, such as a database's on a row */

	/* These have signallers, not holders. */
	LOCK_SIGNAL, /* one of the following */
	LOCK_CONDVAR,
	LOCK_SEMAPHORE,
	LOCK_BARRIER,
	LOCK_JOIN,
	LOCK_PARK,
	LOCK_KIND_COUNT,
};

static inline bool lock_kind_has_holder(enum lock_kind kind)
{
	return kind < LOCK_SIGNAL;
}

static inline bool lock_kind_is_kernel(enum lock_kind kind)
{
	return kind >= LOCK_KERNEL_MUTEX && kind <= LOCK_KERNEL_SPINLOCK;
}

static inline bool lock_kind_is_futex(enum lock_kind kind)
{
	return !lock_kind_is_kernel(kind) && kind != LOCK_FILE && kind != LOCK_SESSION;
}

/* What tells one lock's waits from another's. */
enum lock_evidence {
	BY_WAKER_CHAIN,
	BY_FUTEX_EVENTS,
	BY_REGISTERS,
	BY_LOCK_EVENTS,
	BY_FILE_EVENTS,
	BY_PEER_SIGNALS,
};

static inline bool lock_evidence_has_address(enum lock_evidence evidence)
{
	return evidence >= BY_FUTEX_EVENTS && evidence <= BY_LOCK_EVENTS;
}

#define UNKNOWN_HOLDER "[unknown holder]"

/* "mutex", "kernel-rwsem", ...; "waker-chain", "futex-events", ... */
const char *lock_kind_name(enum lock_kind kind);
const char *lock_evidence_name(enum lock_evidence evidence);

struct lock_share {
	struct activity activity;
	uint64_t ns;
	struct stack stack;           /* among a holder's activities */
	struct call_site released_at; /* of running time that no CPU sample fell in */
};

/* Only folded output has every stack. */
enum { MAX_LISTED_SHARES = 50 };

struct lock_shares {
	VEC(struct lock_share) list; /* heaviest first, and an unknown actor last */
};

struct lock_holder {
	struct actor actor;
	uint64_t ns;
	struct lock_shares activities;
	const char
		*focus; /* in a summary: the innermost function common to most of them, or NULL */
};

struct lock_holders {
	VEC(struct lock_holder) list; /* ordered as shares are */
};

struct lock {
	const char *name;
	uint64_t address; /* if lock_evidence_has_address() */
	int32_t pid;      /* or UNKNOWN_ID */
	enum lock_kind kind;
	enum lock_evidence evidence;
	uint64_t wait_ns, waits, max_ns;
	uint32_t waiters, open_waits;
	bool is_unexplained;          /* of a signal: it may be a lock after all */
	uint32_t polled_waits;        /* in which the waiter slept on timers between tries */
	uint64_t spinning_ns;         /* of waits for a kernel lock that never slept */
	uint32_t deduced_waits;       /* whose releaser was found by elimination */
	const char *shares_line_with; /* another lock in its cache line, or NULL */

	struct lock_shares victims, signallers;
	/* Threads that kept a holder off its CPU, though the waiters outrank them. */
	struct lock_shares inversions;
	uint64_t inverted_ns;
	struct lock_holders holders; /* they add up to `wait_ns`; a signal has none */
	const char *focus;   /* the innermost function common to most of the first holder's time */
	uint64_t running_ns; /* charged to holders that were on CPU */
};

struct locks {
	VEC(struct lock) list;          /* by falling `wait_ns` */
	uint64_t unlisted, unlisted_ns; /* the lighter ones beyond the report's `most_listed` */
};

struct open_wait {
	struct activity activity;
	struct stack stack;
	const char *lock;
	enum lock_kind kind;
	uint64_t since, ns;
	struct actor suspect; /* the probable holder; it has no name if there is none */
	bool is_certain;      /* of `suspect` */
	bool was_killed;      /* its process ended before the capture did */
};

enum { ENOUGH_LOCKS_TO_READ = 1000 };

/* A zeroed report is empty. */
struct lock_report {
	uint64_t most_listed; /* locks, and signals. Whoever asks for the report may set it; 0 is
	                         all */
	struct locks locks, signals;
	VEC(struct open_wait) open_waits; /* on locks; longest first */
	struct findings limits;           /* why finding no contention would be no all-clear */
	uint64_t uncounted_ns;            /* that `limits` know to be for locks */
	struct arena names;
};

void lock_report_deinit(struct lock_report *report);
