/* One walk back from a reply, for routes.c and patience.c. */
#pragma once

#include "steps.h"

struct walk {
	struct graph *graph;
	thread_id client, server;
	thread_id requester;     /* the client, or another whose request stands in for its own */
	const struct edge *wait; /* among the client's edges, if there is a client */
	struct edge
		rest; /* the part of the wait that is not yet explained, which is its beginning */
	uint64_t answered; /* the end of the whole wait */
	struct route *route;
	thread_id visited[MAX_STEPS];
	size_t visited_count;
	bool has_dispatched; /* the thread in hand gave the request to the one before */
	role_id worker;      /* the role of the latest thread that calls once... */
	unsigned calls;      /* ...and how many of its calls have been passed */
};

/* Whether the timer that ended a server's sleep was a timeout, and no pause. */
bool lost_patience(struct walk *walk, thread_id thread, const struct edge *timer);

/*
 * A timer says nothing of when its request came. If the server in front kept that for a while, it
 * is taken to be the latest that came from there. Returns the wait that it ended, or NULL.
 */
const struct edge *late_arrival(struct walk *walk, thread_id backend);
