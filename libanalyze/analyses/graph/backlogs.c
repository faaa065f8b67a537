/*
 * A client that has several requests under way waits for whichever answer comes next, so its route
 * shows only service. The queue shows in what became of its last request.
 */
#include "steps.h"

/* A database's session may sleep for a request where it also waits for the next. */
static bool is_occupied(const struct edge *edge)
{
	return edge &&
	       (is_long_call(edge) || (edge->rule == WAIT_TIMER && edge_ns(edge) >= LONG_QUEUE_NS));
}

static bool is_served_by_other(const struct graph *graph, thread_id client, const struct edge *part)
{
	return (part->rule == WAIT_REPLY || part->rule == WAIT_DEFERRED) && part->on != NO_THREAD &&
	       graph->roles.of[part->on].pid != graph->roles.of[client].pid;
}

/* By role: the threads that were seen to serve a wait. */
struct pool {
	VEC(thread_id) workers;
};

static struct pool *list_pools(const struct graph *graph)
{
	struct pool *pools = NEW_ARRAY(struct pool, graph->roles.group_count);
	AUTO_FREE bool *is_listed = NEW_ARRAY(bool, thread_count(graph));
	for (thread_id id = 0; id < thread_count(graph); id++)
		VEC_EACH (part, &graph->threads[id].edges)
			if (is_served_by_other(graph, id, part) && !is_listed[part->on]) {
				is_listed[part->on] = true;
				vec_push(&pools[graph->roles.of[part->on].role].workers, part->on);
			}
	return pools;
}

static bool is_full(struct graph *graph, const struct pool *pool, uint64_t time)
{
	if (pool->workers.count > MAX_STEPS)
		return false;
	VEC_EACH (worker, &pool->workers)
		if (!is_occupied(graph_edge_at(graph, *worker, time)))
			return false;
	return true;
}

/* Whom the next request waited for, if a worker took it up as soon as a call was over; or
 * NO_THREAD. */
static thread_id keeper_of_next(struct graph *graph, thread_id worker, const struct edge *call)
{
	thread_id keeper = call->ends_turn ? NO_THREAD : worker;
	for (const struct edge *next = call + 1;
	     next <= graph_last_edge(graph, worker) && next < call + MAX_STEPS &&
	     next->start - call->end < LONG_QUEUE_NS;
	     next++) {
		if (is_occupied(next))
			return keeper;
		if (next->rule == WAIT_REQUEST && next->on != NO_THREAD &&
		    graph->roles.of[next->on].pid != graph->roles.of[worker].pid &&
		    !winds_up(graph, worker, next))
			keeper = next->on;
	}
	return NO_THREAD;
}

/* The backlog lasts from a request that finds the pool full until one that does not. */
static void follow_backlog(struct graph *graph, const struct pool *pools, thread_id client)
{
	const struct thread_role *roles = graph->roles.of;
	const struct pool *full = NULL;
	uint64_t heard = 0; /* a request that a proxy may pass on without waking anyone */
	VEC_EACH (part, &graph->threads[client].edges) {
		if ((part->rule == WAIT_REQUEST || part->rule == WAIT_PACKET) &&
		    part->wake != WAKE_CLOSE && roles[client].known_as.is_proxy)
			heard = part->end;
		if (!is_served_by_other(graph, client, part))
			continue;
		const struct edge *call = graph_edge_at(graph, part->on, part->start);
		if (!is_occupied(call))
			continue;
		const struct pool *pool = &pools[roles[part->on].role];
		const struct message *request =
			message_before(graph, client, first_part(graph, client, part));
		thread_id front = part->object == NO_ID ? part->on : part->object;
		uint64_t arrival = request && roles[request->to].pid == roles[front].pid
		                           ? request->time
		                           : heard;
		heard = 0;
		if (arrival)
			full = arrival > call->start && is_full(graph, pool, arrival) ? pool : NULL;
		thread_id keeper = full == pool ? keeper_of_next(graph, part->on, call) : NO_THREAD;
		/* Only an event loop has other requests under way. */
		full = part->is_shared ? full : NULL;
		if (keeper == NO_THREAD)
			continue;
		part->rule = WAIT_QUEUE;
		part->on = keeper;
		part->object = keeper == front ? NO_ID : part->object;
	}
}

void find_full_pools(struct graph *graph)
{
	AUTO_FREE struct pool *pools = list_pools(graph);
	for (thread_id id = 0; id < thread_count(graph); id++)
		follow_backlog(graph, pools, id);
	for (uint32_t role = 0; role < graph->roles.group_count; role++)
		vec_deinit(&pools[role].workers);
}

/* A worker's next long call, if that came before it had waited for work; or NULL. */
static const struct edge *call_straight_after(struct graph *graph, thread_id worker, uint64_t time)
{
	const edge_list *own = &graph->threads[worker].edges;
	size_t first = graph_edge_after(graph, worker, time);
	for (size_t i = first; i < MIN(own->count, first + MAX_STEPS); i++) {
		if (is_long_call(&own->items[i]))
			return &own->items[i];
		if (own->items[i].ends_turn && !winds_up(graph, worker, &own->items[i]))
			break;
	}
	return NULL;
}

/* Whether the worker itself answers a client or a proxy, and sends a backend one new request for
 * each answer. */
static bool asks_for_each(struct graph *graph, const struct edge *part, const struct edge *next)
{
	const struct message *sent =
		message_before(graph, part->on, first_part(graph, part->on, next));
	return sent && !sent->is_reply &&
	       (part->object == NO_ID ||
	        graph->roles.of[part->object].pid != graph->roles.of[part->on].pid) &&
	       (next->rule == WAIT_REPLY || next->rule == WAIT_DEFERRED) && next->on != NO_THREAD &&
	       graph->roles.of[part->on].calls_once &&
	       graph->roles.of[next->on].pid != graph->roles.of[part->on].pid;
}

/*
 * An event loop's wait belongs to none of its requests. But it has one in a queue if the worker
 * goes straight on to what can only be another.
 */
static bool has_backlog(struct graph *graph, thread_id client, const struct edge *part)
{
	const struct edge *next = call_straight_after(graph, part->on, part->end);
	return next && graph->roles.of[client].pid != graph->roles.of[part->on].pid &&
	       asks_for_each(graph, part, next);
}

/* Whether a proxy kept the loop's last request back, and called the backend as soon as it was free.
 */
static bool was_kept_in_proxy(struct graph *graph, thread_id client, const struct edge *part)
{
	const struct thread_role *roles = graph->roles.of;
	const struct message *request =
		message_before(graph, client, first_part(graph, client, part));
	if (!request || roles[request->to].pid != roles[part->object].pid ||
	    first_call(graph, part->object, (struct window){request->time - 1, part->end}))
		return false;
	const struct message *next = first_call(
		graph, part->object, (struct window){part->end, part->end + LONG_QUEUE_NS});
	return next && roles[next->to].program == roles[part->on].program &&
	       !last_woken_by(graph, part->object, WAIT_REQUEST, client,
	                      (struct window){part->end, next->time});
}

/* A proxy that has found one of its requests in a queue has it from one of its clients. */
static void take_over_queue(struct graph *graph, struct edge *part)
{
	const struct edge *own =
		graph_edge_at(graph, part->object, part->start + edge_ns(part) / 2);
	if (own && own->is_shared && own->rule == WAIT_QUEUE) {
		part->rule = WAIT_QUEUE;
		part->on = own->on;
	}
}

void find_backlogs(struct graph *graph)
{
	for (thread_id id = 0; id < thread_count(graph); id++)
		VEC_EACH (part, &graph->threads[id].edges) {
			if (!part->is_shared || part->on == NO_THREAD ||
			    edge_ns(part) < LONG_QUEUE_NS)
				continue;
			if (part->rule == WAIT_REPLY && has_backlog(graph, id, part)) {
				part->rule = WAIT_QUEUE;
			} else if (is_for_backend(graph, part) &&
			           was_kept_in_proxy(graph, id, part)) {
				part->rule = WAIT_QUEUE;
				part->on = part->object;
				part->object = NO_ID;
			}
		}
	for (thread_id id = 0; id < thread_count(graph); id++)
		VEC_EACH (part, &graph->threads[id].edges)
			if (part->is_shared && part->on != NO_THREAD && is_for_backend(graph, part))
				take_over_queue(graph, part);
}
