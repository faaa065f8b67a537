/* What lock-report does not count, though it may be for a lock. */
#pragma once

#include "analyses/graph/graph.h"

/* Warns of what trace-report calls a lock, though it has no entry in the report. */
void add_unlisted_locks(const struct graph *graph, struct lock_report *report);

/* Warns of backoffs. */
void add_retry_loops(const struct graph *graph, struct findings *findings);
