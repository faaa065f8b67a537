/*
 * A backlog is a time in which a server could take no request. It is all that shows of a queue
 * whose clients are on other machines, or are event loops that wait for whichever answer is next.
 */
#pragma once

#include "steps.h"

/* `is_front` is by the leader of each process: whether it mostly hears packets, not local clients.
 */
static inline bool is_in_front(const struct graph *graph, const bool *is_front, thread_id thread)
{
	return thread != NO_THREAD && is_front[graph->roles.of[thread].leader];
}

/* Whether a request reached a thread's process from outside during some time. */
bool hears_request(struct graph *graph, thread_id thread, struct window time);

/* These add to the threads' `backlogs`. */
void find_long_turns(struct graph *graph, thread_id loop, bool has_outsiders);
void find_full_pools(struct graph *graph, const bool *is_front);
