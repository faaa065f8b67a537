/* Why a thread was runnable, or ran without making progress. Strings belong to its trace. */
#pragma once

#include "model/interval.h"

enum runnable_cause {
	RUNNABLE_UNKNOWN,
	RUNNABLE_THROTTLED,  /* by its cgroup's CPU limit, or by the limit on real-time threads */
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

struct runnable_split {
	uint64_t ns[RUNNABLE_CAUSE_COUNT]; /* they add up to the runnable time */
	/* The part of those, other than throttled, in which throttling cannot be ruled out. */
	uint64_t maybe_throttled_ns;
};

void runnable_split_add(struct runnable_split *sum, const struct runnable_split *split);

/* Whether so much of the time may have been throttling that no other cause should be claimed. */
bool runnable_may_be_throttling(const struct runnable_split *split);

/* How throttling is known, from the weakest evidence to the strongest. */
enum throttle_evidence {
	THROTTLE_NONE,
	THROTTLE_IDLE_CPU,     /* a CPU idled although the threads were queued on it */
	THROTTLE_PERIOD_TIMER, /* the threads waited until the kernel refilled their quota */
	THROTTLE_REAL_TIME,    /* a CPU passed over a real-time thread for a normal one, or none */
};

/* "idle-cpu", "period-timer", "real-time" */
const char *throttle_evidence_name(enum throttle_evidence evidence);

/* The throttling of one cgroup on one CPU. Without cgroup records, it is that of a process. */
struct throttling {
	const char *cgroup; /* NULL if it is not known, or the limit is the real-time one */
	thread_id thread;   /* one of those that it held back */
	int32_t cpu;
	uint64_t periods, ns;
	uint64_t period_ns; /* how often the quota is refilled; 0 if unknown */
	enum throttle_evidence evidence;
};

/* Time that interrupts took from a running thread. */
struct interruption {
	uint64_t ns;
	const char *handler; /* the main one: "NET_RX softirq", "irq 24 (virtio0)"; NULL if none */
	bool is_estimated;   /* from CPU samples, rather than measured by tracepoints */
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
	TELLS_PRIORITIES = 128,
};
