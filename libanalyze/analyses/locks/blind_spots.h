/* What lock-report does not count, though it may be for a lock. */
#pragma once

#include "analyses/graph/graph.h"

/* Warns of backoffs, and of requests that waited for signals. */
void add_lookalikes(const struct graph *graph, struct findings *findings);

/* Warns if a thread spins on a lock in user code, which leaves no wait to report. */
void add_user_spinning(const struct query *query, struct findings *findings);
