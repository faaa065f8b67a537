/* What it means for a route that a timer woke a server before it answered. */
#include "model/snapshot.h"
#include "routes.h"

/* Whether a proxy passed the request on when it came, and heard nothing from that server since. */
static bool went_unanswered(struct walk *walk, thread_id proxy)
{
	struct graph *graph = walk->graph;
	const struct edge *woken = edge_before(graph, proxy, walk->rest.start + DELIVERY_NS);
	struct window early = {walk->rest.start - 1,
	                       walk->rest.start +
	                               (uint64_t)(CHANCE_SHARE * (double)edge_ns(&walk->rest))};
	/* A client may get to its own sleep only after the proxy has begun. */
	if (woken && woken->end + DELIVERY_NS > early.from)
		early.from = MIN(woken->end - 1, early.from);
	const struct message *request = first_call(graph, proxy, early);
	return request && !last_woken_by(graph, proxy, WAIT_REPLY, request->to,
	                                 (struct window){request->time, walk->rest.end - 1});
}

/* Whether the client's request woke the server, which woke none of the route's processes for it. */
static bool was_kept(struct walk *walk)
{
	if (walk->client == NO_THREAD || !message_before(walk->graph, walk->client, walk->wait))
		return false;
	const struct message *request = passed_on(walk->graph, walk->client, walk->rest.start);
	for (size_t i = 0; request && i < walk->visited_count; i++)
		if (share_process(walk->graph, walk->visited[i], request->to))
			return false;
	return true;
}

/* A program that sleeps before each of its calls does so on purpose. A proxy is trying again. */
static bool is_late_attempt(struct walk *walk, thread_id proxy)
{
	struct graph *graph = walk->graph;
	if (!walk->has_dispatched || !was_kept(walk))
		return false;
	const edge_list *own = &graph->threads[proxy].edges;
	size_t at = graph_edge_after(graph, proxy, walk->rest.end);
	for (size_t i = at - MIN(at, MAX_STEPS); i < MIN(own->count, at + MAX_STEPS); i++) {
		const struct message *next = own->items[i].rule == WAIT_REQUEST
		                                     ? next_at_once(graph, proxy, own->items[i].end)
		                                     : NULL;
		if (next && !share_process(graph, next->to, proxy) &&
		    graph_is_client(graph, proxy, next->to))
			return true;
	}
	return false;
}

/* Whether the request was passed on when it came, and later a timer led to another such call. */
static bool was_retried(struct walk *walk, thread_id caller)
{
	struct graph *graph = walk->graph;
	const struct message *first =
		walk->client == NO_THREAD ? NULL : passed_on(graph, walk->client, walk->rest.start);
	const struct edge *edges = graph->threads[caller].edges.items;
	size_t after = graph_edge_after(graph, caller, walk->rest.end);
	for (size_t back = 1;
	     first && back <= MIN(after, MAX_STEPS) && edges[after - back].start > first->time;
	     back++) {
		const struct edge *sleep = &edges[after - back];
		const struct message *again =
			sleep->rule == WAIT_TIMER ? next_at_once(graph, caller, sleep->end) : NULL;
		if (again && !again->is_reply && share_process(graph, again->to, first->to) &&
		    is_outside(graph, caller, again->to))
			return true;
	}
	return false;
}

/* Otherwise nothing shows whom it could give up on, and its timer may be a delay of its own making.
 */
static bool has_called(struct graph *graph, thread_id server, const struct edge *timer)
{
	const struct thread_role *leader = &graph->roles.of[graph->roles.of[server].leader];
	if (leader->calls_out || leader->known_as.is_proxy ||
	    watched_at(graph, edge_stack(graph, server, timer)) == WATCHES_ONE)
		return true;
	const struct snapshot_process *process =
		snapshot_process(graph->history->trace->snapshot, leader->pid);
	return process && snapshot_has_called(process);
}

bool lost_patience(struct walk *walk, thread_id thread, const struct edge *timer)
{
	uint64_t ns = edge_ns(&walk->rest);
	/* A helper that asked its own process for nothing is only handed a job. */
	if (walk->client != NO_THREAD && share_process(walk->graph, walk->client, walk->server) &&
	    !message_before(walk->graph, walk->client, walk->wait))
		return false;
	return (ns >= SILENCE_NS && has_called(walk->graph, thread, timer)) ||
	       (ns >= SHORTEST_TIMEOUT_NS &&
	        (went_unanswered(walk, thread) || is_late_attempt(walk, thread) ||
	         was_retried(walk, thread)));
}

const struct edge *late_arrival(struct walk *walk, thread_id backend)
{
	return !share_process(walk->graph, backend, walk->server) &&
	                       edge_ns(&walk->rest) >= LONG_QUEUE_NS && was_kept(walk)
	               ? last_woken_by(walk->graph, backend, WAIT_REQUEST, walk->server,
	                               (struct window){walk->rest.start, walk->rest.end})
	               : NULL;
}
