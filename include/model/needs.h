/*
 * What another recording would need in order to show what this one cannot. Findings and errors
 * carry these bits, and cmd/ words them for the tool that made the capture.
 */
#pragma once

#include "base/error.h"

enum need {
	/* More events, or more in each. All that are asked for fit into one recording. */
	NEED_SWITCHES = 1 << 0,     /* every context switch, and the wakeups that go with them */
	NEED_SWITCH_INS = 1 << 1,   /* when each thread got a CPU back */
	NEED_WAKEUPS = 1 << 2,      /* when each thread became runnable */
	NEED_WAKERS = 1 << 3,       /* wakeups as the waker sees them */
	NEED_SLEEP_TIMERS = 1 << 4, /* when timed sleeps are due */
	NEED_CPU_SAMPLES = 1 << 5,
	NEED_STACKS = 1 << 6,
	NEED_STACK_DUMPS = 1 << 7,    /* user stacks to unwind; larger ones, if it has them */
	NEED_LOCK_ADDRESSES = 1 << 8, /* of futex waits, by the cheapest means */
	NEED_FUTEX_CALLS = 1 << 9,
	NEED_KERNEL_LOCKS = 1 << 10,    /* contention on the kernel's own locks */
	NEED_FILE_LOCKS = 1 << 11,      /* flock and fcntl locks */
	NEED_BLOCK_IO = 1 << 12,        /* requests, from issue to completion */
	NEED_CONNECTS = 1 << 13,        /* attempts to connect, and their failures */
	NEED_INTERRUPTS = 1 << 14,      /* entries to and exits from hard and soft interrupts */
	NEED_PERIOD_TIMERS = 1 << 15,   /* timer expiries, which end a cgroup's throttling */
	NEED_CGROUPS = 1 << 16,         /* each thread's cgroup */
	NEED_MONOTONIC_CLOCK = 1 << 17, /* times that programs can read too, and their wall time */
	NEED_WHOLE_MACHINE = 1 << 18,   /* every task on every CPU */
	NEED_EVERY_EVENT = 1 << 19,     /* no subsampling */
	NEED_NO_FILTER = 1 << 20,
	NEED_LARGER_BUFFERS = 1 << 21,

	/* Other ways of recording or saving. A finding or an error asks for one of these alone. */
	NEED_BUILD_IDS = 1 << 22,
	NEED_FEWER_SAMPLES = 1 << 23,
	NEED_TIME_ORDER = 1 << 24,
	NEED_TIMESTAMPS = 1 << 25,
	NEED_DATED_WAITS = 1 << 26,  /* single waits, not totals */
	NEED_PIDS = 1 << 27,         /* each thread's process */
	NEED_ADDRESSES = 1 << 28,    /* stacks that we can name ourselves */
	NEED_CONTEXTS = 1 << 29,     /* whether each event came from an interrupt */
	NEED_WHOLE_STACKS = 1 << 30, /* with no deferred user half */
};

/*
 * Makes `error` ask for another recording. cmd/ adds the cure after a semicolon, or straight on if
 * the message ends in " or".
 */
static inline struct error *error_needing(unsigned needs, struct error *error)
{
	error->needs = needs;
	return error;
}
