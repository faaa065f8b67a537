/* Why time was lost, and who is to blame. Its strings belong to the report that holds it. */
#pragma once

#include "model/activity.h"
#include "model/lock_report.h"
#include "model/runnable.h"

enum cause_kind {
	/* Stalls. */
	CAUSE_LOCK,
	CAUSE_PRIORITY_INVERSION,
	CAUSE_THROTTLED,
	CAUSE_PINNED,
	CAUSE_CPU_CONTENTION,
	CAUSE_DISK,
	CAUSE_MEMORY,
	CAUSE_INTERRUPTS,
	CAUSE_HANG,

	/* Another thread's sleep or work, which a healthy program waits for too. */
	CAUSE_DEPENDENCY,

	/* The rest of a thread's own time. */
	CAUSE_RUNNING,
	CAUSE_SLEEP,
	CAUSE_OTHER,
	CAUSE_UNKNOWN,
	CAUSE_KIND_COUNT,
};

/* "lock", "priority-inversion", ... */
const char *cause_kind_name(enum cause_kind kind);

static inline bool cause_is_stall(enum cause_kind kind)
{
	return kind < CAUSE_DEPENDENCY;
}

/* How a cause is known, beyond what its kind says. */
enum cause_evidence {
	KNOWN_FROM_STATES,
	KNOWN_FROM_SAMPLES,     /* interrupts, without their tracepoints */
	KNOWN_FROM_STOP_SIGNAL, /* a hang of threads that were stopped or frozen */
	KNOWN_FROM_CYCLE,       /* a hang of threads that probably wait for each other */
	KNOWN_FROM_CHILDREN,    /* the victims waited for children or threads to end */
	KNOWN_FROM_OWN_SLEEPS,  /* without stacks: an interrupt ended the culprit's wait */
	KNOWN_FROM_NETWORK,     /* the chain ends at a packet whose sender is not in the capture */
	KNOWN_FROM_REGULARITY,  /* waits for a CPU end every 100 ms, as those for a quota do */
};

struct culprit {
	struct activity activity; /* its actor has no name if no thread is to blame */
	thread_id thread;         /* in the capture's history, or NO_THREAD */
	const char *cgroup;       /* or NULL */
	const char *const *stack; /* root first */
	uint32_t stack_depth;
};

struct cause {
	enum cause_kind kind;
	enum cause_evidence evidence;
	uint64_t delay_ns;
	uint64_t count; /* of the waits or runs that it had a part in */
	struct culprit culprit;
	const char *subject; /* the lock, the handler, the device, or a remote reply's receiver; or
	                        NULL */
	int32_t cpu, idle_cpu; /* that threads shared, and one that idled; or UNKNOWN_ID */
	enum throttle_evidence throttle_evidence;
	enum lock_kind lock_kind;
	const char *lock_evidence; /* how the lock is known; NULL if none is involved */
	bool may_be_throttling;    /* the capture cannot rule it out */

	/* Where the delay mostly came through a lock: that lock, and its holder. Else NULL. */
	const char *via_lock, *via_holder;
	/* Other names that share the blame, as "gzip, indexer"; or NULL. */
	const char *accomplices;
};
