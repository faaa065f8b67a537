/* Finds the servers' backlogs, and the waits of local clients that lie in them. */
#include "backlogs.h"

static bool *find_fronts(struct graph *graph)
{
	const struct thread_role *roles = graph->roles.of;
	AUTO_FREE struct {
		uint64_t packets, requests;
	} *heard = NEW_ARRAY(__typeof__(*heard), thread_count(graph));
	for (thread_id id = 0; id < thread_count(graph); id++) {
		if (!roles[id].accepts)
			continue;
		VEC_EACH (edge, &graph->threads[id].edges) {
			heard[roles[id].leader].packets +=
				edge->rule == WAIT_PACKET && is_listening(graph, id, edge);
			heard[roles[id].leader].requests +=
				edge->rule == WAIT_REQUEST && edge->reason != REASON_FUTEX;
		}
	}
	bool *is_front = NEW_ARRAY(bool, thread_count(graph));
	for (thread_id id = 0; id < thread_count(graph); id++)
		is_front[id] = heard[id].packets >= MAX(heard[id].requests, LEAST_REQUESTS);
	return is_front;
}

void add_backlogs(struct servers *servers, backlog_list list, const thread_id *threads,
                  size_t count)
{
	if (!list.count)
		return;
	for (size_t i = 0; i < count; i++)
		servers->list_of[threads[i]] = optional_of(servers->lists.count);
	vec_push(&servers->lists, list);
}

static const backlog_list *backlogs_of(const struct servers *servers, thread_id thread)
{
	static const backlog_list none;
	optional_id place = servers->list_of[thread];
	return holds_id(place) ? &servers->lists.items[id_in(place)] : &none;
}

static const struct backlog *backlog_at(const struct servers *servers, thread_id thread,
                                        uint64_t time)
{
	const backlog_list *list = backlogs_of(servers, thread);
	size_t after = vec_first_later(list, 0, time);
	return after && time < list->items[after - 1].time.to ? &list->items[after - 1] : NULL;
}

/* A call that a worker had begun before a request was sent is not for that request. */
static bool is_behind_call(struct graph *graph, thread_id client, const struct edge *part)
{
	const struct edge *call = graph_edge_at(graph, part->on, part->start + edge_ns(part) / 2),
			  *wait = first_part(graph, client, part);
	const struct message *request = message_before(graph, client, wait);
	return request && !request->is_reply && call && is_long_call(call) &&
	       first_part(graph, part->on, call)->start < request->time;
}

/* The backlog in which a client's request stood during part of its wait; or NULL. */
static const struct backlog *backlog_during(const struct servers *servers, thread_id client,
                                            const struct edge *part)
{
	struct graph *graph = servers->graph;
	if ((part->rule != WAIT_QUEUE && part->rule != WAIT_REPLY && part->rule != WAIT_REMOTE &&
	     part->rule != WAIT_DEFERRED) ||
	    part->on == NO_THREAD || share_process(graph, part->on, client))
		return NULL;
	uint64_t middle = part->start + edge_ns(part) / 2;
	const struct backlog *kept = part->is_shared && edge_relay(part) != NO_THREAD
	                                     ? backlog_at(servers, edge_relay(part), middle)
	                                     : NULL;
	if (kept && kept->keeper != NO_THREAD && !is_outside(graph, edge_relay(part), kept->keeper))
		return kept;
	const struct backlog *backlog = backlog_at(servers, part->on, middle);
	if (!backlog)
		return NULL;
	bool is_in_it = part->is_shared || part->rule == WAIT_QUEUE
	                        ? backlog->demand >= WANTED
	                        : is_behind_call(graph, client, part);
	return is_in_it ? backlog : NULL;
}

static bool awaits_answers(const struct graph *graph, thread_id thread)
{
	VEC_EACH (edge, &graph->threads[thread].edges)
		if (edge->is_shared)
			return true;
	return false;
}

/*
 * A client that has a request in a backlog waits for it between its own timers too, on any of the
 * threads that take turns at polling.
 */
static void add_ticks(struct graph *graph, const bool *is_caller, thread_id client,
                      struct window time, thread_id server)
{
	PROCESS_EACH (id, graph, client) {
		const edge_list *own = &graph->threads[id].edges;
		for (size_t at = graph_edge_after(graph, id, time.from);
		     is_caller[id] && at < own->count && own->items[at].end <= time.to; at++) {
			struct edge *tick = &own->items[at];
			if (tick->rule != WAIT_TIMER || tick->start < time.from ||
			    !(edge_signs(graph, id, tick) & SIGN_EVENT_LOOP))
				continue;
			tick->rule = WAIT_QUEUE;
			tick->on = server;
			tick->is_shared = true;
		}
	}
}

/* The route broke off, at a server that was waiting for other requests. */
static bool is_for_idle_server(struct graph *graph, const struct edge *part)
{
	return part->rule == WAIT_REPLY && !part->is_shared && part->on != NO_THREAD &&
	       edge_ns(part) >= LONG_QUEUE_NS && !part->is_open &&
	       !was_busy(graph, part->on, part->start, part->end);
}

static bool is_loops_call(const struct graph *graph, const struct edge *part)
{
	return part->is_shared && part->on != NO_THREAD && is_for_backend(graph, part);
}

/*
 * Whether a proxy that the request woke called nobody until a backend had answered it, and then at
 * once, unasked.
 */
static bool was_kept_in_proxy(struct graph *graph, thread_id client, const struct edge *part,
                              thread_id proxy)
{
	const struct message *request =
		message_before(graph, client, first_part(graph, client, part));
	if (!request || !share_process(graph, request->to, proxy) ||
	    share_process(graph, proxy, client))
		return false;
	const struct message *call = first_call(
		graph, proxy, (struct window){request->time - 1, part->end + LONG_QUEUE_NS});
	const struct edge *answer =
		call ? last_woken_by(graph, proxy, WAIT_REPLY, call->to,
	                             (struct window){MAX(request->time, call->time - LONG_QUEUE_NS),
	                                             call->time})
		     : NULL;
	return answer && !last_woken_by(graph, proxy, WAIT_REQUEST, client,
	                                (struct window){answer->end, call->time});
}

/* A proxy that has found one of its requests in a queue has it from one of its clients. */
static void take_over_queue(struct graph *graph, struct edge *part)
{
	const struct edge *own =
		graph_edge_at(graph, edge_relay(part), part->start + edge_ns(part) / 2);
	if (own && own->is_shared && own->rule == WAIT_QUEUE) {
		part->rule = WAIT_QUEUE;
		part->on = own->on;
	}
}

static void queue_in(struct edge *part, thread_id proxy)
{
	part->rule = WAIT_QUEUE;
	part->on = proxy;
	edge_set_relay(part, NO_THREAD);
}

/* Most requests reach a proxy while it is awake, so two that show stand for the time between. */
static void queue_between(const struct graph *graph, struct edge *first, const struct edge *last,
                          thread_id proxy)
{
	for (struct edge *part = first + 1; part < last; part++)
		if (part->rule == WAIT_TIMER ||
		    ((part->rule == WAIT_REPLY || part->rule == WAIT_DEFERRED) &&
		     edge_relay(part) != NO_THREAD &&
		     share_process(graph, edge_relay(part), proxy))) {
			part->is_shared = true;
			queue_in(part, proxy);
		}
}

/* A pool of connections has no threads of its own, whose idleness would show. */
static void find_kept_requests(struct graph *graph)
{
	for (thread_id id = 0; id < thread_count(graph); id++) {
		struct edge *previous = NULL;
		VEC_EACH (part, &graph->threads[id].edges) {
			thread_id proxy =
				edge_relay(part) == NO_THREAD ? part->on : edge_relay(part);
			if (!(is_loops_call(graph, part) || is_for_idle_server(graph, part)) ||
			    !was_kept_in_proxy(graph, id, part, proxy))
				continue;
			if (previous && part->is_shared && part->start - previous->end < SILENCE_NS)
				queue_between(graph, previous, part, proxy);
			queue_in(previous = part, proxy);
		}
	}
	for (thread_id id = 0; id < thread_count(graph); id++)
		VEC_EACH (part, &graph->threads[id].edges)
			if (is_loops_call(graph, part))
				take_over_queue(graph, part);
}

/* Makes the local clients' waits a queue. Sets `is_awaited` for the roles that have such clients.
 */
static void queue_clients(const struct servers *servers, bool *is_awaited)
{
	struct graph *graph = servers->graph;
	const struct thread_role *roles = graph->roles.of;
	AUTO_FREE bool *is_caller = NEW_ARRAY(bool, thread_count(graph));
	for (thread_id id = 0; servers->lists.count && id < thread_count(graph); id++)
		is_caller[id] = awaits_answers(graph, id);
	SCOPED(interner) counted = {0};
	for (thread_id id = 0; id < thread_count(graph); id++)
		VEC_EACH (part, &graph->threads[id].edges) {
			/* What lies unread with a slow reader is its writer's. */
			if (part->rule == WAIT_BACKPRESSURE && part->on != NO_THREAD)
				is_awaited[roles[part->on].role] = true;
			const struct backlog *backlog = backlog_during(servers, id, part);
			if (!backlog)
				continue;
			is_awaited[roles[part->on].role] = true;
			if (part->rule != WAIT_QUEUE && backlog->keeper != NO_THREAD)
				part->on = backlog->keeper;
			part->rule = WAIT_QUEUE;
			if (edge_relay(part) == part->on)
				edge_set_relay(part, NO_THREAD);
			if (!part->is_shared || roles_has_clients(&graph->roles, id) ||
			    is_in_front(servers, id))
				continue;
			const uintptr_t key[] = {roles[id].leader, (uintptr_t)backlog};
			size_t known = interner_count(&counted);
			if (intern(&counted, BYTES_OF(key)) == known)
				add_ticks(graph, is_caller, id, backlog->time, part->on);
		}
	VEC_EACH (list, &servers->lists)
		VEC_EACH (backlog, list)
			if (holds_id(backlog->regular))
				add_ticks(graph, is_caller, id_in(backlog->regular), backlog->time,
				          backlog->keeper);
}

void find_backlogs(struct graph *graph)
{
	AUTO_FREE bool *is_front = find_fronts(graph);
	AUTO_FREE optional_id *list_of = NEW_ARRAY(optional_id, thread_count(graph));
	struct servers servers = {graph, is_front, .list_of = list_of};
	for (thread_id id = 0; id < thread_count(graph); id++)
		find_long_turns(&servers, id);
	find_full_pools(&servers);
	for (thread_id id = 0; id < thread_count(graph); id++)
		find_bursts(&servers, id);
	AUTO_FREE bool *is_awaited = NEW_ARRAY(bool, graph->roles.group_count);
	queue_clients(&servers, is_awaited);
	/* Where no proxy or local client waits, the server stands in for those that do. */
	VEC_EACH (list, &servers.lists) {
		size_t kept = 0;
		VEC_EACH (backlog, list)
			if (backlog->demand == WANTED_OUTSIDE)
				list->items[kept++] = *backlog;
		list->count = kept;
	}
	for (thread_id id = 0; id < thread_count(graph); id++)
		VEC_EACH (backlog, backlogs_of(&servers, id))
			if (!is_awaited[graph->roles.of[id].role])
				vec_push(&graph->threads[id].backlogs, backlog->time);
	VEC_EACH (list, &servers.lists)
		vec_deinit(list);
	vec_deinit(&servers.lists);
	find_kept_requests(graph);
}
