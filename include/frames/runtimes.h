/* What is known about each C library and language runtime: its code, its locks and its threads. */
#pragma once

#include "model/lock_report.h"
#include "model/stack.h"

enum rule_flag {
	/* It says what a condition, semaphore or park further in is for. */
	RULE_PURPOSE = 1,
	RULE_OWN_FUTEX = 2, /* each waiter sleeps on a futex of its own */
	/* Libraries build signals from it, so it is a lock only where the program itself calls it.
	 */
	RULE_IF_CALLED_BY_PROGRAM = 4,
	RULE_SECOND_WORD = 8, /* it sleeps 4 bytes into its lock */
};

/* It matches any function whose name contains `text`. */
struct lock_rule {
	const char *text;
	enum lock_kind kind;
	unsigned flags;
};

enum { BACKOFF_LENGTH = 5 };

/* A lock that is waited for with timeouts. Where stacks show nothing, their lengths give it away.
 */
struct backoff {
	enum lock_kind kind;
	unsigned proof; /* timeouts that leave no doubt; 0 without a backoff */
	unsigned timeouts_ms[BACKOFF_LENGTH]; /* the last repeats */
};

/* Units of work that wait without blocking a thread. Any one of the signs shows them. */
struct tasks {
	const char *name, *tool;    /* NULL if it has none */
	const char *function;       /* a prefix, in a stack that sleeps on a futex */
	const char *const *threads; /* prefixes of a thread's name */
	const char *module;         /* part of a file's name, in a process that sleeps in poll */
};

/* Each list ends with NULL, and may be NULL. */
struct runtime {
	const char *const *modules;   /* prefixes of its files' names */
	const char *const *functions; /* prefixes of its functions, where programs link them in */
	const char *const *jit_parts; /* parts of its own names in a JIT map */
	const struct lock_rule *rules;
	struct tasks tasks;

	/* Prefixes of threads' names. */
	const char *const *threads;    /* that keep house */
	const char *const *schedulers; /* that steal work, and wake each other for it */

	/* For a runtime whose locks are made of the C library's conditions or semaphores. */
	const char *host_module; /* part of the name of a file that its processes map */
	const char *naming;      /* how to make the program's own functions show in stacks */
	struct backoff backoff;
	bool pools_hand_over; /* its idle workers wake one another, as a lock's waiters do */

	bool is_c_library;
};

enum runtime_id {
	RUNTIME_GLIBC,
	RUNTIME_MUSL,
	RUNTIME_CXX,
	RUNTIME_HOTSPOT,
	RUNTIME_CPYTHON,
	RUNTIME_GO,
	RUNTIME_RUST,
	RUNTIME_NODE,
	RUNTIME_GRPC,
	RUNTIME_COUNT,
};

/* Prefixes of the names of HotSpot's threads that stop the others, and that collect meanwhile. */
#define STOPPING_THREAD "VM Thread"
#define COLLECTING_THREAD "GC Thread"

extern const struct runtime runtimes[RUNTIME_COUNT];

bool starts_with_any_of(const char *name, const char *const *prefixes);
