/* A wait with a timeout is often one of several for the same lock. */
#pragma once

#include "trace/lock_waits/wait_table.h"

/* Makes one wait of each such run, and recognises the GIL by its timeouts. */
void join_retries(struct wait_table *table);

/* Whether a thread ended it after timeouts that only this kind of lock would have. */
bool wait_has_backoff_of(struct wait_table *table, const struct lock_wait *wait,
                         enum lock_kind kind);

/* Whether it timed out at each rising step, which proves the lock even if nobody released it. */
bool wait_kept_whole_backoff(struct wait_table *table, const struct lock_wait *wait,
                             enum lock_kind kind);
