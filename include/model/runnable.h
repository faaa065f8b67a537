/* Why a thread was runnable, or ran without making progress. Strings belong to its trace. */
#pragma once

#include "base/vec.h"
#include "model/interval.h"

enum runnable_cause {
	RUNNABLE_UNKNOWN,
	RUNNABLE_THROTTLED,  /* kept off a CPU by a limit; its throttle_evidence says which */
	RUNNABLE_PINNED,     /* behind a thread, while another CPU idled */
	RUNNABLE_CONTENDED,  /* behind a thread, and no other CPU is known to have idled */
	RUNNABLE_WAKING_CPU, /* its CPU was idle, and had yet to notice it */
	RUNNABLE_CAUSE_COUNT,
};

/* "unknown", "throttled", "idle-cpu", "contention", "waking-cpu" */
const char *runnable_cause_name(enum runnable_cause cause);

static inline bool runnable_is_behind(enum runnable_cause cause)
{
	return cause == RUNNABLE_PINNED || cause == RUNNABLE_CONTENDED;
}

/* How throttling is known, and so what the limit was. */
enum throttle_evidence {
	THROTTLE_NONE,
	THROTTLE_IDLE_CPU,     /* a CPU idled although the threads were queued on it */
	THROTTLE_PERIOD_TIMER, /* the threads waited until the kernel refilled their quota */
	THROTTLE_KERNEL_STACK, /* they left their CPUs in the kernel's code for throttling */
	/* The rest are no cgroup's quota. */
	THROTTLE_REAL_TIME,   /* a CPU passed over a real-time thread for a normal one, or none */
	THROTTLE_FAIR_SERVER, /* the same, on a kernel that reserves time for normal threads */
	THROTTLE_DEADLINE,    /* the same, for a thread with a SCHED_DEADLINE budget */
	THROTTLE_FORCED_IDLE, /* a CPU idled with threads queued, and no quota can be why */
	THROTTLE_EVIDENCE_COUNT,
};

static inline bool throttle_is_by_quota(enum throttle_evidence evidence)
{
	return evidence < THROTTLE_REAL_TIME;
}

/* "idle-cpu", "period-timer", "real-time", ... */
const char *throttle_evidence_name(enum throttle_evidence evidence);

/* A part of a thread's runnable time that has one cause and one culprit. */
struct runnable_share {
	uint64_t start,
		end; /* causes that alternate quickly are gathered, so only lengths are exact */
	enum runnable_cause cause;
	int32_t cpu;        /* on which the thread was queued; may be UNKNOWN_ID */
	thread_id occupant; /* the thread in front; NO_THREAD if none is, or many took turns */
	int32_t idle_cpu;   /* with RUNNABLE_PINNED, one that idled; otherwise UNKNOWN_ID */
	bool may_be_throttling;
	enum throttle_evidence evidence;
	const char *throttled_cgroup; /* the one with the limit; NULL if unknown or not throttled */
	uint32_t suspicion; /* not 0: whether it was throttling is known once it is settled */
};

typedef void runnable_share_fn(void *context, const struct runnable_share *share);

/* Runnable time by cause. A zeroed one is empty. */
struct runnable_split {
	uint64_t ns[RUNNABLE_CAUSE_COUNT];
	uint64_t maybe_throttled_ns; /* the part of the others in which throttling is possible */
};

void runnable_split_add(struct runnable_split *split, const struct runnable_share *share,
                        uint64_t ns);

/* Whether so much of the time may have been throttling that the reader must be told. */
bool runnable_may_be_throttling(const struct runnable_split *split);

/* The throttling of one cgroup on one CPU. Without cgroup records, it is that of a process. */
struct throttling {
	const char *cgroup; /* NULL if it is not known, or the limit is no quota */
	const char *comm;   /* of a thread that it held back */
	int32_t pid;
	int32_t cpu;
	uint64_t periods, ns;
	uint64_t period_ns; /* how often the quota is refilled; 0 if unknown */
	enum throttle_evidence evidence;
};

struct throttlings {
	VEC(struct throttling) list; /* longest first */
};

/* Time that interrupts took from a running thread. */
struct interruption {
	uint64_t ns;
	const char *handler; /* the main one: "NET_RX softirq", "irq 24 (virtio0)"; NULL if none */
};

/* The questions about CPUs that a capture can answer. */
enum cpu_insight {
	TELLS_THROTTLING = 1,          /* at least where it leaves a CPU idle */
	TELLS_BUSY_THROTTLING = 2,     /* also on a busy CPU: it has period timers, with names */
	TELLS_OCCUPANTS = 4,           /* all who had a CPU; otherwise only the traced threads */
	TELLS_IDLE_CPUS = 8,           /* whether another CPU idled */
	TELLS_INTERRUPTS = 16,         /* from tracepoints */
	TELLS_SAMPLED_INTERRUPTS = 32, /* failing those, from named kernel stacks of CPU samples */
	TELLS_CGROUPS = 64,
};
