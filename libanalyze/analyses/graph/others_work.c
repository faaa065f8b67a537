/*
 * A route takes a server's work since its last answer for the service of one request. These rules
 * find where that work was for someone else.
 */
#include "steps.h"

/* Whether a backend had been at that work since before the client could have sent its request. */
static bool began_before_request(struct graph *graph, thread_id client, const struct edge *part)
{
	const struct edge *first = graph->threads[client].edges.items,
			  *wait = first_part(graph, client, part);
	/* One that has asked several servers may have asked this one earlier. */
	if (wait == first || (wait[-1].rule == WAIT_REPLY && wait[-1].on != NO_THREAD &&
	                      !share_process(graph, wait[-1].on, edge_relay(part))))
		return false;
	if (part->rule == WAIT_DEFERRED &&
	    !hears_request(graph, part->on, (struct window){wait[-1].end, part->end}))
		return true;
	if (passed_on(graph, client, wait->start))
		return false;
	if (part->rule == WAIT_DEFERRED)
		return !last_woken_by(graph, part->on, WAIT_REQUEST, edge_relay(part),
		                      (struct window){wait[-1].end, part->end});
	const struct graph_thread *backend = &graph->threads[part->on];
	size_t at = graph_edge_after(graph, part->on, wait[-1].end - 1);
	for (size_t i = at; i < MIN(backend->edges.count, at + MAX_STEPS); i++)
		if (backend->edges.items[i].start < part->end - 1 &&
		    backend->edges.items[i].ends_turn)
			return false;
	return graph->history->threads.items[part->on].start < wait[-1].end;
}

/* The request stood still in the server that had made that call for another. A proxy has no locks.
 */
static void blame_caller(struct graph *graph, thread_id client, struct edge *part)
{
	const struct thread_role *roles = graph->roles.of;
	thread_id caller = roles[edge_relay(part)].known_as.is_proxy
	                           ? graph_next_client(graph, part->on, part->end - 1)
	                           : edge_relay(part);
	if (caller == NO_THREAD || roles[caller].known_as.is_proxy) {
		part->rule = WAIT_QUEUE;
		return;
	}
	/* A server that sleeps through a request is in a blocking call. */
	part->rule = message_before(graph, client, first_part(graph, client, part)) ? WAIT_HELD_UP
	                                                                            : WAIT_QUEUE;
	part->on = caller;
	if (edge_relay(part) == caller)
		edge_set_relay(part, NO_THREAD);
}

/* Whether it came from a program that nobody asks, and that writes by its own clock. */
static bool is_from_feed(struct graph *graph, const struct edge *part)
{
	const struct thread_role *source = &graph->roles.of[graph->roles.of[part->on].leader];
	const struct edge *before = edge_before(graph, part->on, part->start);
	bool was_asked = before && before->on != NO_THREAD &&
	                 before->end + DELIVERY_NS > part->start &&
	                 share_process(graph, before->on, edge_relay(part));
	return !was_asked && !source->accepts && source->process_client == NO_THREAD &&
	       !was_busy(graph, part->on, part->start, part->end);
}

/* A route may pick another's call by chance, so most of a role's waiting must agree. */
static void find_waits_for_others_calls(struct graph *graph)
{
	AUTO_FREE int64_t *excess_ns = NEW_ARRAY(int64_t, graph->roles.group_count);
	AUTO_VEC VEC(struct early {
		struct edge *part;
		thread_id client;
	}) found = {0};
	for (thread_id id = 0; id < thread_count(graph); id++)
		VEC_EACH (part, &graph->threads[id].edges) {
			if (!is_for_backend(graph, part) || part->is_shared ||
			    share_process(graph, edge_relay(part), id))
				continue;
			if (is_from_feed(graph, part)) {
				part->rule = WAIT_IDLE;
				continue;
			}
			role_id role = graph->roles.of[id].role;
			bool is_early = began_before_request(graph, id, part);
			excess_ns[role] += (int64_t)edge_ns(part) * (is_early ? 1 : -1);
			if (is_early)
				vec_push(&found, (struct early){part, id});
		}
	VEC_EACH (early, &found)
		if (excess_ns[graph->roles.of[early->client].role] > 0)
			blame_caller(graph, early->client, early->part);
}

static int by_server_and_start(const void *a, const void *b)
{
	const struct edge *left = *(struct edge *const *)a, *right = *(struct edge *const *)b;
	return COMPARE(left->on, right->on) ?: COMPARE(left->start, right->start) ?: COMPARE(left->end, right->end);
}

/* One that sleeps may be waiting for many requests at once. */
static bool server_computes(struct graph *graph, const struct edge *part)
{
	const edge_list *sleeps = &graph->threads[part->on].edges;
	size_t first = graph_edge_after(graph, part->on, part->start), at = first;
	uint64_t asleep_ns = 0;
	for (; at < sleeps->count && sleeps->items[at].start < part->end; at++) {
		if (at == first + MAX_STEPS)
			return false;
		asleep_ns += window_clip((struct window){part->start, part->end},
		                         sleeps->items[at].start, sleeps->items[at].end);
	}
	return 2 * asleep_ns < edge_ns(part);
}

/* Whether the server's own timer had begun that work, well before the request was sent. */
static bool is_behind_chore(struct graph *graph, const struct edge *part)
{
	const struct edge *turn = edge_before(graph, part->on, part->start);
	return !part->continues && turn && turn->rule == WAIT_TIMER && turn->ends_turn &&
	       has_share(part->start - turn->end, MINOR_SHARE, edge_ns(part)) &&
	       message_after(graph, part->on, turn->end) ==
	               message_after(graph, part->on, part->start);
}

/* A thread computes for one request at a time, so of those that claim the same time, the first has
 * it. */
static void find_shared_service(struct graph *graph)
{
	AUTO_VEC VEC(struct edge *) parts = {0};
	for (thread_id id = 0; id < thread_count(graph); id++)
		VEC_EACH (part, &graph->threads[id].edges) {
			if (part->rule != WAIT_REPLY || part->on == NO_THREAD ||
			    edge_ns(part) < LONG_QUEUE_NS || share_process(graph, part->on, id) ||
			    !server_computes(graph, part))
				continue;
			if (is_behind_chore(graph, part))
				part->rule = WAIT_QUEUE;
			else if (!part->is_shared)
				vec_push(&parts, part);
		}
	vec_sort(&parts, by_server_and_start);
	const struct edge *served = NULL;
	VEC_EACH (each, &parts) {
		struct edge *part = *each;
		if (served && served->on == part->on &&
		    served->end > part->start + edge_ns(part) / 2)
			part->rule = WAIT_QUEUE;
		else
			served = part;
	}
}

void find_others_work(struct graph *graph)
{
	find_waits_for_others_calls(graph);
	find_shared_service(graph);
}
