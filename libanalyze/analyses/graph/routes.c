/*
 * A wait for a server is both service and queueing. This walks back from the reply to the thread
 * that did the work. What that thread did before it answered the previous request is the queue.
 */
#include "routes.h"

/* Explains the rest from `start` on. */
static void take(struct walk *walk, uint64_t start, enum wait_rule rule, thread_id on)
{
	struct edge part = walk->rest;
	part.start = MAX(part.start, start);
	if (part.start >= part.end)
		return;
	part.rule = rule;
	part.on = on;
	edge_set_relay(&part, on == walk->server ? NO_THREAD : walk->server);
	vec_push(&walk->route->edges, part);
	walk->rest.end = part.start;
}

/* Whether a busy worker only paused for the next word of the client that it had just spoken to. */
static bool is_in_dialogue(struct walk *walk, thread_id thread, const struct edge *edge)
{
	const struct message *last = last_message(walk->graph, thread, edge->end);
	return edge_ns(edge) < LONG_QUEUE_NS && last && last->to == edge->on &&
	       edge_ns(&walk->rest) >= LONG_QUEUE_NS &&
	       !mostly_rested(walk->graph, thread, walk->rest.start, walk->rest.end, false);
}

/* A thread that waits for another client to speak or to hang up is not free to take this one. */
static bool is_tied_to_another(struct walk *walk, thread_id thread, const struct edge *edge)
{
	const struct thread_role *roles = walk->graph->roles.of;
	return edge->rule == WAIT_REQUEST && walk->client != NO_THREAD &&
	       edge->on != walk->client && edge->on != NO_THREAD &&
	       roles[edge->on].role == roles[walk->client].role &&
	       ((edge->reason == REASON_NET && edge->purpose == PURPOSE_RECEIVE) ||
	        (!(edge_signs(walk->graph, thread, edge) & SIGN_EVENT_LOOP) &&
	         (edge->wake == WAKE_CLOSE || is_in_dialogue(walk, thread, edge))));
}

/* The client that it answered, and on whose connection it then waited in vain; or NO_THREAD. */
static thread_id kept_alive(struct walk *walk, thread_id thread, const struct edge *edge)
{
	if (edge->rule != WAIT_TIMER || walk->client == NO_THREAD)
		return NO_THREAD;
	const struct message *last = last_message(walk->graph, thread, edge->start);
	return last && last->is_reply &&
	                       watched_at(walk->graph, edge_stack(walk->graph, thread, edge)) ==
	                               WATCHES_ONE
	               ? last->to
	               : NO_THREAD;
}

/* The wait with which a thread's present piece of work began; NULL if that was before the request.
 */
static const struct edge *turn_of(struct walk *walk, thread_id thread)
{
	const struct graph_thread *own = &walk->graph->threads[thread];
	size_t after = graph_edge_after(walk->graph, thread, walk->rest.end);
	/* A wakeup takes a moment to arrive, by which time its sender may be asleep again. */
	if (after < own->edges.count && own->edges.items[after].ends_turn)
		take(walk, own->edges.items[after].start, WAIT_UNDER_WAY, NO_THREAD);
	take(walk, walk->graph->history->threads.items[thread].end, WAIT_UNDER_WAY, NO_THREAD);
	for (size_t back = 1; back <= MIN(after, MAX_STEPS); back++) {
		const struct edge *edge = &own->edges.items[after - back];
		if (edge->end <= walk->rest.start)
			break;
		if (edge->ends_turn && !is_tied_to_another(walk, thread, edge) &&
		    !winds_up(walk->graph, thread, edge))
			return edge;
	}
	return NULL;
}

static bool has_visited(const struct walk *walk, thread_id thread)
{
	for (size_t i = 0; i < walk->visited_count; i++)
		if (walk->visited[i] == thread)
			return true;
	return false;
}

/* A proxy is woken for each piece of one answer, too. Whom it goes on to answer tells. */
static bool is_for_another(struct walk *walk, thread_id sender, struct message answer)
{
	for (size_t hops = 0; hops < walk->visited_count && has_visited(walk, answer.to); hops++) {
		thread_id next = graph_next_client(walk->graph, answer.to, answer.time);
		if (next == NO_THREAD || walk->requester == NO_THREAD) {
			const struct edge *sleep = edge_before(walk->graph, sender, walk->rest.end);
			return sleep && sleep->start > answer.time;
		}
		answer.to = next;
	}
	return answer.to != walk->client && answer.to != walk->requester;
}

/* When it last answered another request, after `since` and before the rest ends; or `since`. */
static uint64_t previous_answer(struct walk *walk, thread_id thread, uint64_t since)
{
	const struct message *messages = walk->graph->threads[thread].messages.items;
	size_t after = message_after(walk->graph, thread, walk->rest.end - 1);
	for (size_t back = 1; back <= MIN(after, MAX_STEPS) && messages[after - back].time > since;
	     back++)
		if (messages[after - back].is_reply &&
		    is_for_another(walk, thread, messages[after - back]))
			return messages[after - back].time;
	return since;
}

/* An answer wakes nobody if the proxy is awake. It came after the call before the last; or `since`.
 */
static uint64_t unseen_answer(struct walk *walk, thread_id thread, uint64_t since, bool is_busy)
{
	/* Workers that hand each other an interpreter lock only seem to hand on the request. */
	bool follows_peer = walk->worker == walk->graph->roles.of[thread].role;
	walk->worker = walk->graph->roles.of[thread].role;
	walk->calls = follows_peer ? walk->calls : 0;
	const struct edge *edges = walk->graph->threads[thread].edges.items;
	size_t after = graph_edge_after(walk->graph, thread, walk->rest.end);
	for (size_t back = 1; back <= MIN(after, MAX_STEPS) && edges[after - back].end > since;
	     back++)
		if (is_long_call(&edges[after - back]) && ++walk->calls > 1 &&
		    (is_busy || follows_peer))
			return edges[after - back].end;
	return since;
}

/* Whether it answers another client before it sleeps again. */
static bool answers_another_next(struct walk *walk, thread_id thread)
{
	const struct graph_thread *own = &walk->graph->threads[thread];
	size_t sleep = graph_edge_after(walk->graph, thread, walk->rest.end),
	       first = message_after(walk->graph, thread, walk->rest.end);
	uint64_t until = sleep < own->edges.count ? own->edges.items[sleep].start : NO_TIME;
	for (size_t i = first; i < MIN(own->messages.count, first + MAX_STEPS); i++) {
		struct message answer = own->messages.items[i];
		if (answer.time > until)
			break;
		if (answer.is_reply && !share_process(walk->graph, answer.to, thread) &&
		    is_for_another(walk, thread, answer))
			return true;
	}
	return false;
}

static bool is_from_own_process(const struct graph *graph, thread_id thread,
                                const struct edge *turn)
{
	return turn->on != NO_THREAD && share_process(graph, turn->on, thread);
}

/* A request comes from the client, or through a thread that serves it. */
static bool may_have_passed_on(const struct walk *walk, thread_id sender, thread_id receiver)
{
	const struct thread_role *roles = walk->graph->roles.of;
	if (share_process(walk->graph, sender, receiver) &&
	    !graph_is_client(walk->graph, sender, receiver))
		return true;
	if (has_visited(walk, sender))
		return true;
	if (walk->client != NO_THREAD && roles[sender].role == roles[walk->client].role)
		return false;
	return roles[sender].program == roles[walk->server].program ||
	       roles[sender].program == roles[receiver].program ||
	       roles[sender].client != NO_THREAD;
}

/* When a server that was woken at `time` next waited for a request; or NO_TIME. */
static uint64_t end_of_service(struct graph *graph, thread_id server, uint64_t time,
                               uint64_t not_before)
{
	const struct graph_thread *own = &graph->threads[server];
	size_t first = graph_edge_after(graph, server, time);
	for (size_t i = first; i < MIN(own->edges.count, first + MAX_STEPS); i++) {
		const struct edge *edge = &own->edges.items[i];
		if (edge->ends_turn && !edge->is_shared && edge->start >= not_before)
			return edge->start;
		if (edge->ends_turn && !edge->is_shared && edge->end >= not_before)
			break;
	}
	return NO_TIME;
}

/* Of answers that come together, only the first wakes a proxy. The client's may be another. */
static thread_id true_backend(struct walk *walk, const struct edge *turn)
{
	if (turn->rule != WAIT_REPLY || walk->client == NO_THREAD || walk->visited_count > 1 ||
	    edge_ns(&walk->rest) < LONG_QUEUE_NS)
		return turn->on;
	const struct message *request = passed_on(walk->graph, walk->client, walk->rest.start);
	if (!request ||
	    walk->graph->roles.of[request->to].role != walk->graph->roles.of[turn->on].role)
		return turn->on;
	uint64_t done = end_of_service(walk->graph, request->to, request->time, request->time);
	return done >= turn->end && done <= walk->answered + DELIVERY_NS ? request->to : turn->on;
}

/* Whether the client waited long for what a busy client of another kind gave their server. */
static bool is_brokered(struct walk *walk, thread_id sender)
{
	const struct thread_role *roles = walk->graph->roles.of;
	return edge_ns(&walk->rest) >= NOTABLE_WAIT_NS && walk->client != NO_THREAD &&
	       roles[sender].program != roles[walk->client].program &&
	       was_busy(walk->graph, sender, walk->rest.start, walk->rest.end);
}

/* Explains the time before a turn began, or returns the thread that the request was with then. */
static thread_id before_turn(struct walk *walk, thread_id thread, const struct edge *turn)
{
	enum wait_rule rule = WAIT_UNDER_WAY;
	thread_id kept = kept_alive(walk, thread, turn);
	if (kept != NO_THREAD && kept != walk->client)
		rule = WAIT_QUEUE;
	else if (kept != NO_THREAD && walk->rest.wake == WAKE_CLOSE)
		rule = WAIT_UNDER_WAY;
	else if (turn->rule == WAIT_TIMER)
		rule = lost_patience(walk, thread, turn) ? WAIT_GAVE_UP : WAIT_DEFERRED;
	else if (turn->rule == WAIT_PACKET || turn->rule == WAIT_OUTSIDE)
		rule = waker_signs(walk->graph, thread, turn) & SIGN_MAKES_ROOM ? WAIT_BACKPRESSURE
		                                                                : WAIT_REMOTE;
	else if (turn->rule == WAIT_IDLE && turn->on == NO_THREAD)
		rule = WAIT_DEFERRED;
	else if (turn->on != NO_THREAD && turn->on != walk->client &&
	         !walk->graph->roles.of[turn->on].is_background) {
		if (turn->rule != WAIT_REQUEST || may_have_passed_on(walk, turn->on, thread))
			return true_backend(walk, turn);
		rule = is_brokered(walk, turn->on) ? WAIT_BROKERED : WAIT_REPLY;
	}
	take(walk, 0, rule,
	     rule == WAIT_UNDER_WAY      ? NO_THREAD
	     : rule == WAIT_BROKERED     ? turn->on
	     : rule == WAIT_BACKPRESSURE ? lagging_reader(walk->graph, thread)
	                                 : thread);
	return NO_THREAD;
}

void graph_route(struct graph *graph, thread_id client, thread_id server, const struct edge *wait,
                 struct route *route)
{
	struct walk walk;
	walk.graph = graph;
	walk.client = walk.requester = client;
	walk.server = server;
	walk.wait = wait;
	walk.rest = *wait;
	walk.answered = wait->end;
	walk.route = route;
	walk.visited_count = 0;
	walk.worker = NO_ID;
	walk.calls = 0;
	walk.has_dispatched = false;
	size_t first = route->edges.count;
	for (thread_id thread = server; thread != NO_THREAD && walk.visited_count < MAX_STEPS &&
	                                walk.rest.start < walk.rest.end;) {
		walk.visited[walk.visited_count++] = thread;
		const struct edge *turn = turn_of(&walk, thread);
		uint64_t born = graph->history->threads.items[thread].start,
			 start = MAX(turn ? turn->end : born, walk.rest.start),
			 answer = previous_answer(&walk, thread, start);
		if (graph->roles.of[thread].calls_once && thread != server)
			answer = unseen_answer(&walk, thread, answer, !turn || answer > start);
		take(&walk, answer, WAIT_REPLY, thread);
		/* A proxy that hands it over as soon as another request is done had kept it
		 * waiting. */
		bool was_held = walk.has_dispatched && turn && turn->rule == WAIT_REPLY &&
		                (answer > start || answers_another_next(&walk, thread));
		take(&walk, was_held ? 0 : start, WAIT_QUEUE, thread);
		/* A reply that was there already woke nobody, so the one that did stands in for it.
		 */
		if (answer > start && turn && turn->rule == WAIT_REPLY && client != NO_THREAD)
			walk.requester = graph_next_client(graph, thread, start);
		const struct edge *arrival =
			turn && turn->rule == WAIT_TIMER ? late_arrival(&walk, thread) : NULL;
		if (arrival) {
			take(&walk, arrival->end, WAIT_DEFERRED, thread);
			turn = arrival;
		}
		thread_id before =
			turn ? before_turn(&walk, thread, turn) : first_waker(graph, thread);
		walk.has_dispatched =
			!turn || turn->rule == WAIT_REQUEST ||
			(walk.has_dispatched && is_from_own_process(graph, thread, turn));
		thread = before == client ? NO_THREAD : before;
	}
	take(&walk, 0, WAIT_UNDER_WAY, NO_THREAD);
	struct edge *parts = route->edges.items;
	uint64_t queued_ns = 0;
	for (size_t i = first; i < route->edges.count; i++)
		queued_ns += parts[i].rule == WAIT_QUEUE ? edge_ns(&parts[i]) : 0;
	for (size_t i = first; i < route->edges.count && queued_ns < LONG_QUEUE_NS; i++)
		parts[i].rule = parts[i].rule == WAIT_QUEUE ? WAIT_BRIEF_QUEUE : parts[i].rule;
	for (size_t low = first, high = route->edges.count - 1; low < high; low++, high--) {
		struct edge swapped = parts[low];
		parts[low] = parts[high];
		parts[high] = swapped;
	}
}

/* A log's times are too coarse to find the wakeup of a reply by, but a backend's service fits them.
 */
void graph_route_logged(struct graph *graph, thread_id thread, struct window time,
                        uint64_t rounding_ns, struct route *route)
{
	const struct graph_thread *own = &graph->threads[thread];
	uint64_t slack = rounding_ns + (time.to - time.from) / 10;
	struct edge service = {time.from, time.from, .on = NO_THREAD},
		    rest = {time.to, time.from, .object = NO_ID};
	size_t first = message_after(graph, thread, time.from - MIN(rounding_ns, time.from));
	for (size_t i = first; i < MIN(own->messages.count, first + MAX_STEPS); i++) {
		const struct message *request = &own->messages.items[i];
		if (request->time > time.from + slack ||
		    !graph_is_client(graph, thread, request->to))
			continue;
		uint64_t start = MAX(request->time, time.from),
			 end = end_of_service(graph, request->to, request->time,
		                              time.to - MIN(slack, time.to));
		if (end <= time.to + slack && MIN(end, time.to) > start + edge_ns(&service))
			service = (struct edge){MIN(end, time.to), start, request->to, NO_ID,
			                        .rule = WAIT_REPLY};
	}
	struct edge before = {service.start, time.from, NO_THREAD, NO_ID, .rule = WAIT_UNDER_WAY};
	if (edge_ns(&before))
		vec_push(&route->edges, before);
	if (edge_ns(&service))
		vec_push(&route->edges, service);
	rest.start = service.end;
	if (edge_ns(&rest))
		graph_route(graph, NO_THREAD, thread, &rest, route);
}
