/*
 * A backlog is a time in which a server could take no request. It is all that shows of a queue
 * whose clients are on other machines, or are event loops that wait for whichever answer is next.
 */
#pragma once

#include "steps.h"

struct backlog {
	struct window time;
	thread_id keeper; /* a proxy that had the requests meanwhile; NO_THREAD if the server had */
	/* Whether a client waited meanwhile, and if that is one that the capture lacks. */
	enum demand_for_server { UNWANTED, PERHAPS_WANTED, WANTED, WANTED_OUTSIDE } demand;
	optional_id
		regular; /* an event loop that asks the keeper so often that it must have waited */
};

typedef VEC(struct backlog) backlog_list;

struct servers {
	struct graph *graph;
	/* By the leader of each process: whether it mostly hears packets, and not local clients. */
	bool *is_front;
	VEC(backlog_list) lists; /* one for each loop or pool that has any */
	optional_id *list_of;    /* by thread_id */
};

static inline bool is_in_front(const struct servers *servers, thread_id thread)
{
	return thread != NO_THREAD && servers->is_front[servers->graph->roles.of[thread].leader];
}

/* Takes over a list, in order of time, that some threads share. */
void add_backlogs(struct servers *servers, backlog_list list, const thread_id *threads,
                  size_t count);

void find_long_turns(struct servers *servers, thread_id loop);
void find_bursts(struct servers *servers, thread_id leader);
void find_full_pools(struct servers *servers);
