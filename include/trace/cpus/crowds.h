/*
 * Who had a CPU during a run of stays, added up once for all the threads that waited through it.
 * Without it, a run queue of N threads would cost N steps for each switch.
 */
#pragma once

#include "base/interner.h"
#include "trace/cpus/idleness.h"
#include "trace/occupancy.h"

/* Stands for the threads that each had under a sixteenth of a block. */
#define MANY_THREADS (IDLE_THREAD - 1)

/* One occupant's time, in one stay or in several. */
struct turn {
	thread_id thread; /* or IDLE_THREAD, MANY_THREADS or NO_THREAD */
	uint64_t ns;
	struct spare_time spare; /* the part of `ns` in which another CPU idled */
};

struct turns {
	const struct turn *items;
	size_t count;
};

/* A zeroed one is empty. */
struct crowds {
	size_t kept; /* the most blocks that it remembers; 0 keeps all */
	struct interner blocks;
	VEC(size_t) ends; /* of each block's turns */
	VEC(struct turn) turns;
};

void crowds_deinit(struct crowds *crowds);

typedef struct turn turn_fn(void *context, const struct stay *stay);

/* Another stay must follow `stays`. The turns last until the next call. */
struct turns crowds_turns(struct crowds *crowds, int32_t cpu, struct stays stays, turn_fn *turn_of,
                          void *context);
