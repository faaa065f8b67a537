/* Attempts to connect that fail, and the waits that they cause. */
#include "steps.h"

struct attempt {
	struct window time;   /* until the thread's next one, or NO_TIME */
	uint64_t previous_ns; /* the length of the one before */
	uint64_t failure;     /* when it failed, or 0 */
	bool follows_success;
	thread_id thread;
	uint32_t destination; /* the first of the history's `connects` that has it */
};

typedef VEC(struct attempt) attempt_list;

/* An attempt may end in an interrupt. Without its socket, it is the latest to that destination. */
static void list_attempts(const struct history *history, attempt_list *attempts)
{
	SCOPED(int_map) destinations = {0}, of_socket = {0}, of_thread = {0};
	VEC_EACH (connect, &history->connects) {
		uint64_t destination = pair_key(connect->event.address, connect->event.port),
			 socket = connect->event.socket ?: destination;
		uint32_t begun = int_map_id(&of_socket, socket);
		if (connect->event.has_failed && begun != NO_ID)
			attempts->items[begun].failure = connect->time;
		if (connect->event.has_failed || connect->thread == NO_THREAD)
			continue;
		if (int_map_id(&destinations, destination) == NO_ID)
			int_map_set_id(&destinations, destination,
			               connect - history->connects.items);
		struct attempt attempt = {{connect->time, NO_TIME},
		                          .thread = connect->thread,
		                          int_map_id(&destinations, destination)};
		uint32_t previous = int_map_id(&of_thread, connect->thread);
		if (previous != NO_ID) {
			attempts->items[previous].time.to = connect->time;
			attempt.previous_ns = connect->time - attempts->items[previous].time.from;
			attempt.follows_success = !attempts->items[previous].failure;
		}
		int_map_set_id(&of_socket, socket, attempts->count);
		int_map_set_id(&of_thread, connect->thread, attempts->count);
		vec_push(attempts, attempt);
	}
}

/* A thread that works or talks to other programs meanwhile does without this one. */
static bool does_nothing_else(struct graph *graph, const struct attempt *attempt)
{
	const struct graph_thread *own = &graph->threads[attempt->thread];
	struct window time = {
		attempt->time.from,
		MIN(attempt->time.to, graph->history->threads.items[attempt->thread].end)};
	uint64_t asleep_ns = 0;
	for (size_t i = graph_edge_after(graph, attempt->thread, time.from);
	     i < own->edges.count && own->edges.items[i].start < time.to; i++) {
		const struct edge *wait = &own->edges.items[i];
		if (wait->start > attempt->failure &&
		    (wait->rule == WAIT_REMOTE || wait->rule == WAIT_PACKET))
			return false;
		asleep_ns += edge_ns(wait);
	}
	size_t first = message_after(graph, attempt->thread, time.from);
	for (size_t i = first; i < own->messages.count && own->messages.items[i].time < time.to;
	     i++)
		if (is_outside(graph, attempt->thread, own->messages.items[i].to))
			return false;
	return !attempt->follows_success && asleep_ns &&
	       has_share(asleep_ns, MOST_SHARE, time.to - time.from);
}

/* After its last attempt, it has given up unless the capture ends before another is due. */
static bool is_retried(const struct graph *graph, const struct attempt *attempt)
{
	uint64_t end = scheduler_end_time(graph->history->trace->scheduler);
	return attempt->time.to != NO_TIME || end - attempt->time.from <= 2 * attempt->previous_ns;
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
	size_t kept = 0;
	VEC_EACH (attempt, &attempts) {
		if (!attempt->failure || !does_nothing_else(graph, attempt))
			continue;
		int_map_add(&failures, graph->roles.of[attempt->thread].program, 1);
		attempts.items[kept++] = *attempt;
	}
	attempts.count = kept;
	VEC_EACH (attempt, &attempts)
		if (int_map_get(&failures, graph->roles.of[attempt->thread].program) >=
		            LEAST_REPEATS &&
		    is_retried(graph, attempt))
			mark_pauses(graph, attempt);
}

/* A client that waits for one answer at a time has that wait to show for it. */
static bool holds_up_request(struct graph *graph, const struct attempt *attempt)
{
	const struct thread_role *roles = graph->roles.of;
	thread_id client = roles[roles[attempt->thread].leader].process_client;
	const struct edge *input = edge_before(graph, attempt->thread, attempt->time.from);
	return attempt->failure >= attempt->time.from + SHORTEST_TIMEOUT_NS &&
	       (client == NO_THREAD || roles[client].has_event_loop) && input &&
	       (input->rule == WAIT_REQUEST || input->rule == WAIT_PACKET) &&
	       edge_signs(graph, attempt->thread, input) & SIGN_EVENT_LOOP;
}

void find_unreachable_servers(struct graph *graph)
{
	AUTO_VEC attempt_list attempts = {0};
	list_attempts(graph->history, &attempts);
	size_t kept = 0;
	VEC_EACH (attempt, &attempts)
		if (holds_up_request(graph, attempt))
			attempts.items[kept++] = *attempt;
	attempts.count = kept;
	SCOPED(int_map) marked_until = {0};
	VEC_EACH (attempt, &attempts) {
		edge_list *own = &graph->threads[attempt->thread].edges;
		uint64_t from =
			MAX(attempt->time.from, int_map_get(&marked_until, attempt->thread));
		int_map_set(&marked_until, attempt->thread, MAX(from, attempt->failure));
		for (size_t i = graph_edge_after(graph, attempt->thread, from);
		     i < own->count && own->items[i].end <= attempt->failure; i++)
			if (wait_rules[own->items[i].rule].sort == SORT_IDLE) {
				own->items[i].rule = WAIT_UNREACHABLE;
				own->items[i].object = attempt->destination;
			}
	}
}
