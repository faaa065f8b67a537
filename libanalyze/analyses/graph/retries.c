/* A sleep between a connection that failed and the next attempt is a retry, however regular. */
#include "steps.h"

struct attempt {
	struct window time;   /* until the thread's next one, or NO_TIME */
	uint64_t previous_ns; /* the length of the one before */
	thread_id thread;
	uint32_t destination; /* the first of the history's `connects` that has it */
	uint32_t pending;     /* an earlier attempt there that had not failed, or NO_ID */
	bool has_failed;
};

typedef VEC(struct attempt) attempt_list;

/* A failure may be handled in an interrupt, so it goes to the latest attempt at its destination. */
static void list_attempts(const struct history *history, attempt_list *attempts)
{
	SCOPED(int_map) destinations = {0}, pending = {0}, of_thread = {0};
	VEC_EACH (connect, &history->connects) {
		uint64_t key = pair_key(connect->event.address, connect->event.port);
		uint32_t latest = int_map_id(&pending, key);
		if (int_map_id(&destinations, key) == NO_ID)
			int_map_set_id(&destinations, key, connect - history->connects.items);
		if (connect->event.has_failed && latest != NO_ID) {
			attempts->items[latest].has_failed = true;
			int_map_set_id(&pending, key, attempts->items[latest].pending);
		}
		if (connect->event.has_failed || connect->thread == NO_THREAD)
			continue;
		struct attempt attempt = {{connect->time, NO_TIME},
		                          .thread = connect->thread,
		                          int_map_id(&destinations, key),
		                          latest};
		uint32_t previous = int_map_id(&of_thread, connect->thread);
		if (previous != NO_ID) {
			attempts->items[previous].time.to = connect->time;
			attempt.previous_ns = connect->time - attempts->items[previous].time.from;
		}
		int_map_set_id(&pending, key, attempts->count);
		int_map_set_id(&of_thread, connect->thread, attempts->count);
		vec_push(attempts, attempt);
	}
}

/* A thread that talks to other programs meanwhile does without this one. */
static bool does_nothing_else(struct graph *graph, const struct attempt *attempt)
{
	const struct graph_thread *own = &graph->threads[attempt->thread];
	for (size_t i = message_after(graph, attempt->thread, attempt->time.from);
	     i < own->messages.count && own->messages.items[i].time < attempt->time.to; i++)
		if (is_outside(graph, attempt->thread, own->messages.items[i].to))
			return false;
	return true;
}

/* After its last attempt, it has given up unless the capture ends before another is due. */
static bool is_retried(const struct graph *graph, const struct attempt *attempt)
{
	uint64_t end = scheduler_end_time(graph->history->trace->scheduler);
	return attempt->has_failed && (attempt->time.to != NO_TIME ||
	                               end - attempt->time.from <= 2 * attempt->previous_ns);
}

/* A server checks on its backends by the clock, which delays nobody. */
static bool is_pause(struct graph *graph, const struct attempt *attempt, const struct edge *wait)
{
	thread_id thread = attempt->thread;
	if (wait->rule != WAIT_TIMER && wait->rule != WAIT_BACKOFF &&
	    !(wait->is_open && follows_tick(graph, thread, wait)))
		return false;
	return !graph->roles.of[thread].accepts ||
	       (!(edge_signs(graph, thread, wait) & SIGN_EVENT_LOOP) &&
	        is_within_request(graph, thread, wait));
}

static void mark_pauses(struct graph *graph, const struct attempt *attempt)
{
	edge_list *own = &graph->threads[attempt->thread].edges;
	for (size_t i = graph_edge_after(graph, attempt->thread, attempt->time.from);
	     i < own->count && own->items[i].start < attempt->time.to; i++) {
		struct edge *wait = &own->items[i];
		if (!is_pause(graph, attempt, wait))
			continue;
		wait->rule = WAIT_RETRY;
		wait->object = attempt->destination;
		wait->ends_turn = false;
	}
}

void find_retries(struct graph *graph)
{
	AUTO_VEC attempt_list attempts = {0};
	list_attempts(graph->history, &attempts);
	SCOPED(int_map) failures = {0};
	VEC_EACH (attempt, &attempts)
		int_map_add(&failures, graph->roles.of[attempt->thread].program,
		            attempt->has_failed);
	VEC_EACH (attempt, &attempts)
		if (int_map_get(&failures, graph->roles.of[attempt->thread].program) >=
		            LEAST_REPEATS &&
		    is_retried(graph, attempt) && does_nothing_else(graph, attempt))
			mark_pauses(graph, attempt);
}
