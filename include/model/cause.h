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
	CAUSE_QUEUE,
	CAUSE_BACKPRESSURE,
	CAUSE_PAUSE,
	CAUSE_STRAGGLER,
	CAUSE_TIMEOUT,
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

/* What a wait is to the thread that waits. */
enum wait_sort {
	SORT_IDLE,       /* it has nothing to do */
	SORT_NEED,       /* another thread does work for it */
	SORT_CONTENTION, /* another thread is busy with someone else's work */
	SORT_END,        /* no thread leads any further */
};

/*
 * Every verdict that the wait graph can give on a part of a thread's time: its name, its sort, its
 * kind, and its kind if some other thread waits for this one meanwhile.
 */
#define WAIT_RULES(ROW)                                                                            \
	ROW(RUNNING, "running", END, RUNNING, DEPENDENCY)                                          \
	ROW(RUNNABLE, "runnable", END, CPU_CONTENTION, CPU_CONTENTION)                             \
	ROW(ORDINARY, "ordinary-scheduling", END, OTHER, OTHER)                                    \
	ROW(THROTTLED, "throttled", END, THROTTLED, THROTTLED)                                     \
	ROW(INVERTED, "priority-inversion", END, PRIORITY_INVERSION, PRIORITY_INVERSION)           \
	ROW(INTERRUPTED, "interrupted", END, INTERRUPTS, INTERRUPTS)                               \
	ROW(KERNEL_THREAD, "kernel-thread", NEED, OTHER, OTHER)                                    \
                                                                                                   \
	ROW(LOCK, "lock", CONTENTION, LOCK, LOCK)                                                  \
	ROW(UNHELD_LOCK, "lock-without-holder", END, LOCK, LOCK)                                   \
	ROW(HELD_UP, "held-up-in-request", CONTENTION, LOCK, LOCK)                                 \
	ROW(SPIN, "spinning", END, LOCK, LOCK)                                                     \
	ROW(POOL, "idle-pool", IDLE, OTHER, OTHER)                                                 \
	ROW(DEADLOCK, "deadlock", END, HANG, HANG)                                                 \
	ROW(STUCK, "lock-never-released", END, HANG, HANG)                                         \
	ROW(STUCK_SESSION, "session-awaits-lock", END, HANG, HANG)                                 \
	ROW(STUCK_SEMAPHORE, "semaphore-never-released", END, HANG, HANG)                          \
	ROW(STOPPED, "stopped", END, HANG, HANG)                                                   \
	ROW(HUNG_PEER, "hung-peer", END, HANG, HANG)                                               \
	ROW(NO_READER, "never-read", END, HANG, HANG)                                              \
	ROW(IN_KERNEL, "stuck-in-kernel", END, HANG, HANG)                                         \
	ROW(NO_RETURN, "never-came-back", END, OTHER, HANG)                                        \
	ROW(PAUSE, "safepoint", CONTENTION, PAUSE, PAUSE)                                          \
	ROW(COLLECTING, "garbage-collection", END, PAUSE, PAUSE)                                   \
                                                                                                   \
	ROW(DISK, "disk", END, DISK, DISK)                                                         \
	ROW(SYNC, "own-syncs", END, DISK, DISK)                                                    \
	ROW(OWN_IO, "own-requests", END, DISK, DISK)                                               \
	ROW(NEIGHBOUR_IO, "neighbours-requests", END, DISK, DISK)                                  \
	ROW(IO_LIMIT, "io-limit", END, DISK, DISK)                                                 \
	ROW(DIRTY_LIMIT, "dirty-limit", END, DISK, DISK)                                           \
	ROW(NETWORK_FILES, "network-file-system", END, DISK, DISK)                                 \
	ROW(DISK_HOG, "fills-the-disk", END, DEPENDENCY, DISK)                                     \
	ROW(MEMORY, "memory", END, MEMORY, MEMORY)                                                 \
	ROW(REFAULT, "refault", END, MEMORY, MEMORY)                                               \
                                                                                                   \
	ROW(REPLY, "reply", NEED, DEPENDENCY, DEPENDENCY)                                          \
	ROW(QUEUE, "queue", CONTENTION, QUEUE, QUEUE)                                              \
	ROW(BRIEF_QUEUE, "brief-queue", CONTENTION, QUEUE, QUEUE)                                  \
	ROW(UNSEEN_QUEUE, "unrecorded-clients", CONTENTION, QUEUE, QUEUE)                          \
	ROW(PERMIT, "permit", CONTENTION, QUEUE, QUEUE)                                            \
	ROW(DEFERRED, "answered-on-a-timer", END, DEPENDENCY, DEPENDENCY)                          \
	ROW(REMOTE, "remote-reply", END, DEPENDENCY, DEPENDENCY)                                   \
	ROW(ROOM, "room", NEED, DEPENDENCY, BACKPRESSURE)                                          \
	ROW(BACKPRESSURE, "backpressure", CONTENTION, BACKPRESSURE, BACKPRESSURE)                  \
	ROW(CHILD, "child", NEED, DEPENDENCY, DEPENDENCY)                                          \
	ROW(SERIAL, "serial-step", CONTENTION, STRAGGLER, STRAGGLER)                               \
	ROW(BARRIER, "barrier", CONTENTION, STRAGGLER, STRAGGLER)                                  \
	ROW(ROUND, "last-of-round", CONTENTION, STRAGGLER, STRAGGLER)                              \
	ROW(TIMED_OUT, "timed-out", END, TIMEOUT, TIMEOUT)                                         \
	ROW(GAVE_UP, "server-gave-up", END, TIMEOUT, TIMEOUT)                                      \
	ROW(BACKOFF, "backoff", END, TIMEOUT, TIMEOUT)                                             \
	ROW(RETRY, "failed-connections", END, TIMEOUT, TIMEOUT)                                    \
	ROW(UNREACHABLE, "unanswered-connections", END, TIMEOUT, TIMEOUT)                          \
	ROW(GPU, "gpu", END, DEPENDENCY, DEPENDENCY)                                               \
	ROW(KERNEL_WORK, "kernel-work", END, OTHER, DEPENDENCY)                                    \
	ROW(UNDER_WAY, "under-way", END, OTHER, OTHER)                                             \
                                                                                                   \
	ROW(REQUEST, "waits-for-a-request", IDLE, OTHER, OTHER)                                    \
	ROW(TURNS, "take-turns", IDLE, OTHER, DEPENDENCY)                                          \
	ROW(UNDIRECTED, "request-or-reply", IDLE, UNKNOWN, DEPENDENCY)                             \
	ROW(TIMER, "timer", IDLE, SLEEP, DEPENDENCY)                                               \
	ROW(PACKET, "packet", IDLE, OTHER, DEPENDENCY)                                             \
	ROW(IDLE, "idle", IDLE, OTHER, OTHER)                                                      \
	ROW(OUTSIDE, "unrecorded-waker", IDLE, UNKNOWN, UNKNOWN)                                   \
                                                                                                   \
	ROW(UNANSWERED, "unanswered", END, UNKNOWN, UNKNOWN)                                       \
	ROW(FALLEN_SILENT, "server-fell-silent", END, UNKNOWN, UNKNOWN)                            \
	ROW(BROKERED, "job-or-result", END, UNKNOWN, UNKNOWN)                                      \
	ROW(PILED_UP, "piled-up", END, UNKNOWN, UNKNOWN)                                           \
	ROW(MAYBE_TIMED_OUT, "pause-or-timeout", END, UNKNOWN, UNKNOWN)                            \
	ROW(UNREAD, "unread-output", END, UNKNOWN, UNKNOWN)                                        \
	ROW(NO_PARTNER, "unopened-pipe", END, UNKNOWN, UNKNOWN)                                    \
	ROW(FUTEX, "unexplained-futex", END, UNKNOWN, UNKNOWN)                                     \
	ROW(SEMAPHORE, "unexplained-semaphore", END, UNKNOWN, UNKNOWN)                             \
	ROW(UNINTERRUPTIBLE, "uninterruptible", END, UNKNOWN, UNKNOWN)                             \
	ROW(LOST, "uncertain", END, UNKNOWN, UNKNOWN)                                              \
	ROW(UNKNOWN, "unknown", END, UNKNOWN, UNKNOWN)

#define WAIT_RULE_MEMBER(id, ...) WAIT_##id,
enum wait_rule { WAIT_RULES(WAIT_RULE_MEMBER) WAIT_RULE_COUNT };

extern const struct rule_meaning {
	const char *name;
	enum wait_sort sort;
	enum cause_kind kind, awaited_kind;
} wait_rules[WAIT_RULE_COUNT];

/* The wait was for a message, and it is not known whether a request or a reply. */
static inline bool rule_takes_turns(enum wait_rule rule)
{
	return rule == WAIT_TURNS || rule == WAIT_UNDIRECTED;
}

/* Its edges have one of the history's `connects`, for their destination. */
static inline bool rule_is_of_connects(enum wait_rule rule)
{
	return rule == WAIT_RETRY || rule == WAIT_UNREACHABLE;
}

/* Otherwise the thread at such a root is only the place where the trouble shows. */
static inline bool rule_names_culprit(enum wait_rule rule)
{
	return rule != WAIT_REMOTE && rule != WAIT_NETWORK_FILES && rule != WAIT_GPU &&
	       wait_rules[rule].kind != CAUSE_TIMEOUT && wait_rules[rule].kind != CAUSE_UNKNOWN;
}

struct culprit {
	struct activity activity; /* its actor has no name if no thread is to blame */
	thread_id thread;         /* in the capture's history, or NO_THREAD */
	const char *cgroup;       /* or NULL */
	const char *title; /* what its process calls itself, or its name and files; or NULL */
	const char *const *stack; /* root first */
	uint32_t stack_depth;
	/* The threads of its name that are to blame, and their share of the cause. */
	uint32_t threads;
	double share;
};

struct cause {
	enum cause_kind kind;
	enum wait_rule rule;
	uint64_t delay_ns;
	uint64_t count; /* of the waits or runs that it had a part in */
	struct culprit culprit;
	struct culprit origin; /* the client or parent for which the culprit acted */
	/* The lock, the handler, the device, or the thread and call site that waited; or NULL. */
	const char *subject;
	const char *second_lock; /* of a deadlock; or NULL */
	uint32_t lock_count;     /* of one call site, which are summed */
	uint32_t crowd;          /* programs in front, of which none is a culprit */
	int32_t cpu, idle_cpu;   /* that threads shared, and one that idled; or UNKNOWN_ID */
	enum throttle_evidence throttle_evidence;
	enum lock_kind lock_kind;
	enum lock_evidence lock_evidence;
	const char *limit;        /* the value of the cgroup's limit that was met; or NULL */
	bool is_certain;          /* the snapshot found the lock's holder, or that it had ended */
	bool is_java_lock;        /* of java.util.concurrent, as the snapshot found */
	bool has_indexed_lock;    /* so lock-report can show it */
	bool may_be_throttling;   /* the capture cannot rule it out */
	bool is_periodic;         /* waits for a CPU end every 100 ms, as those for a quota do */
	bool is_behind_real_time; /* the thread in front was one, so no weight counts */
	bool is_estimate;         /* from CPU samples */
	bool is_of_children;      /* the victims waited for children or threads to end */
	/* Where the delay mostly came through a lock: that lock, and its holder. Else NULL. */
	const char *via_lock, *via_holder;
	/* Other names that share the blame, as "gzip, indexer"; or NULL. */
	const char *accomplices;
};
