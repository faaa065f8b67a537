/* Functions that say, anywhere in a stack, what a thread is in the middle of. */
#pragma once

#include "frames/patterns.h"

enum stack_sign {
	/* In the kernel. */
	SIGN_EVENT_LOOP = 1 << 0, /* a way to wait that only event loops use */
	SIGN_POLL = 1 << 1,
	SIGN_SELECT = 1 << 2,
	SIGN_SOCKET = 1 << 3,
	SIGN_ACCEPT = 1 << 4,
	SIGN_SYNC = 1 << 5,
	SIGN_DIRTY_LIMIT = 1 << 6,
	SIGN_IO_LIMIT = 1 << 7,
	SIGN_CACHED_READ = 1 << 8,  /* through the page cache */
	SIGN_MEMORY_LIMIT = 1 << 9, /* reclaim on behalf of a cgroup's limit */
	SIGN_BUSY_WAIT = 1 << 10,   /* for a lock, or for work */
	SIGN_SUSPENDED = 1 << 11,   /* until a handler of a signal has run */

	/* In a program or its runtime. */
	SIGN_SPIN = 1 << 12,
	SIGN_TAKES_LOCK = 1 << 13, /* innermost, by its name */
	SIGN_SAFEPOINT = 1 << 14,  /* stopped by its runtime */
	SIGN_COLLECTOR = 1 << 15,  /* collects garbage while the program stands still */
	SIGN_BARRIER = 1 << 16,
	SIGN_TEAM = 1 << 17, /* innermost in OpenMP's library: at a barrier, or idle */
	SIGN_MPI = 1 << 18,
	SIGN_SCHEDULER = 1 << 19,      /* a runtime's thread that looks for tasks to run */
	SIGN_NAPS_WHEN_IDLE = 1 << 20, /* for longer and longer */
	SIGN_RESOLVER = 1 << 21,
	SIGN_FULL_QUEUE = 1 << 22, /* adds to a queue of bounded size */
	SIGN_JAVA_PARK = 1 << 23,
	SIGN_PYTHON_LOCK = 1 << 24,
	SIGN_PYTHON_QUEUE = 1 << 25,
	SIGN_CHORE = 1 << 26,        /* a runtime's work beside the program */
	SIGN_SESSION_LOCK = 1 << 27, /* a database session waits for another's lock */

	/* In a waker's kernel stack. */
	SIGN_MAKES_ROOM = 1 << 28, /* in a socket, for its writer */
	SIGN_DATAGRAM = 1 << 29,
};

/* A zeroed one is empty. */
struct sign_cache {
	VEC(uint32_t) by_frame;
};

/* The stack_signs of some frames. */
unsigned read_signs(struct frames frames, struct sign_cache *cache);

/* What the title that a database's session gives itself says of its locks. */
enum title_sign { TITLE_PLAIN, TITLE_AWAITS_LOCK, TITLE_KEEPS_LOCKS };
enum title_sign title_sign_of(const char *title);

/* The tier of a well-known program. Each is the client of those after it. */
enum program_sort {
	PROGRAM_CLIENT = -1,
	PROGRAM_UNKNOWN,
	PROGRAM_APPLICATION, /* but a program that is not known may be its server, too */
	PROGRAM_POOLER,
	PROGRAM_DATABASE,
};
/* Whether its clients may wait without end for news, and all be well. */
enum long_polls { POLLS_UNKNOWN, POLLS_USUAL, POLLS_NEVER };
/* Whether it is there to run jobs, and so waits for nothing else. */
enum job_running { JOBS_UNKNOWN, JOBS_MAYBE_TOGETHER, JOBS_TOGETHER };
struct program_meaning {
	enum program_sort sort : 8;
	enum long_polls polls : 8;
	bool is_shell;
	bool only_sleeps;
	enum job_running jobs : 8;
	bool is_proxy; /* it has clients, and may have servers */
};
struct program_meaning program_meaning_of(const char *name);
