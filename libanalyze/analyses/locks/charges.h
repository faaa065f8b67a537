/* Charges the waiting for a lock to its holders, under what they were doing meanwhile. */
#pragma once

#include "holder_sums.h"
#include "index_parts.h"

typedef void held_time_fn(void *context, const struct held_time *held);

/* Counts only the waiters of one priority, unless that is ANY_PRIORITY. */
enum { ANY_PRIORITY = INT32_MIN };
void sweep_holders(const struct lock_index *index, struct query *query, lock_id lock,
                   int32_t priority, held_time_fn *deliver, void *context);

/* The history needs HISTORY_CPUS. */
int32_t waiter_priority(const struct lock_index *index, const struct lock_wait *wait);

/*
 * Adds to `tally` all of the lock's selected waiting for which a holder can be named. The detail
 * of running time is the stack that released the lock.
 */
void charge_holders(const struct lock_index *index, struct query *query, lock_id lock,
                    struct holder_sums *sums, struct tally *tally);

/* The nanoseconds of a wait that the user asked about. */
uint64_t selected_ns(const struct query *query, const struct lock_wait *wait);
