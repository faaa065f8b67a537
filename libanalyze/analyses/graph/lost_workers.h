/* For timeouts.c: workers that took a request and never came back, and the deadlock behind them. */
#pragma once

#include "steps.h"

/* The wait that a thread is still in at the end, if it has not been woken for work since `time`. */
struct edge *final_wait(struct graph *graph, thread_id thread, uint64_t time);

/* If the thread that got a request sleeps to the end, and not for input, the client waits for that.
 */
bool blame_lost_worker(struct graph *graph, struct message request, struct edge *wait);

/*
 * A runtime's own wakeups may hide where a request went. This is a thread like the one that
 * answered last time, which fell asleep for good soon after the request, and without an answer.
 */
bool blame_likely_worker(struct graph *graph, thread_id usual, struct edge *wait);

/* A monitor's first waiter is the one that retries. The others only queue behind the deadlock. */
void queue_behind_deadlock(struct graph *graph, thread_id thread, struct int_map *by_process);

/* Finds the threads that pile up, one for each connection, where no client's wait shows it. */
void find_pile_ups(struct graph *graph);

/* Where a server has answered nothing during a wait: the several that fell asleep for good
 * meanwhile. */
void blame_lost_workers(struct graph *graph, thread_id server, struct edge *wait);
