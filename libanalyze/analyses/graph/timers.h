/* For timeouts.c: what a thread's waits for input are usually for. */
#pragma once

#include "steps.h"

enum ending { BY_REPLY = 1, BY_REQUEST = 2, SEEN_CONNECTING = 4, SEEN_WITHOUT_CALL = 8 };

struct habits {
	struct graph *graph; /* NULL until they are known */
	thread_id thread;
	unsigned pauses;            /* so a timeout in poll is not what paces it */
	struct int_map endings;     /* by stack: those of all its waits */
	struct int_map last_server; /* by stack: the thread that sent the latest reply */
};

void habits_init(struct habits *habits, struct graph *graph, thread_id thread);
void habits_deinit(struct habits *habits);

/* The rule for such a wait that a timer ended. `has_asked`: a request had just woken a server. */
enum wait_rule judge_timer(const struct habits *habits, const struct edge *wait, bool has_asked);
