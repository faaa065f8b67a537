/* Charges the waiting for a lock to its holders, under what they were doing meanwhile. */
#pragma once

#include "analyses/tally.h"
#include "index_parts.h"

/*
 * Adds to `tally` all of the lock's selected waiting for which a holder can be named. The detail
 * of running time is the stack that released the lock.
 */
void charge_holders(const struct lock_index *index, const struct query *query, lock_id lock,
                    struct tally *tally);

/* The nanoseconds of a wait that the user asked about. */
uint64_t selected_ns(const struct query *query, const struct lock_wait *wait);
