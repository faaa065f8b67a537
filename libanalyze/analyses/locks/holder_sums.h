/*
 * One busy thread may hold thousands of locks at once. Running sums of what it did let each of them
 * be charged without reading all of its intervals again.
 */
#pragma once

#include "analyses/tally.h"

/* A zeroed one is empty. */
struct holder_sums {
	VEC(struct thread_sums) threads; /* by thread_id */
};

void holder_sums_deinit(struct holder_sums *sums);

/* A time in which so many selected waiters were behind one holder. */
struct held_time {
	uint64_t start, end, waiters;
	thread_id holder;
	stack_id release_site; /* the detail of its running time */
};

/* Adds what the holder did in that time, once for each waiter. */
void tally_held_time(struct tally *tally, struct holder_sums *sums, const struct held_time *held);
