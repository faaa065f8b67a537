/*
 * A thread's own timers may interrupt one wait many times: an event loop's ticks, or a runtime that
 * looks for a cancellation. The sleeps between are joined to one edge.
 */
#include "steps.h"

#define JOINED WAIT_RUNNING

bool follows_tick(const struct graph *graph, thread_id thread, const struct edge *wait)
{
	return wait != graph->threads[thread].edges.items &&
	       (wait[-1].rule == WAIT_TIMER || wait[-1].rule == WAIT_BACKOFF ||
	        wait[-1].rule == WAIT_RETRY) &&
	       have_one_stack(graph, thread, wait - 1, wait) &&
	       wait->start - wait[-1].end < LONG_QUEUE_NS;
}

void join_ticks(const struct graph *graph, thread_id thread, struct edge *wait, uint64_t since)
{
	struct edge *first = wait;
	for (; follows_tick(graph, thread, first) && first[-1].start >= since; first--)
		first[-1].rule = JOINED;
	wait->start = first->start;
}

void drop_joined(struct graph *graph, thread_id thread)
{
	edge_list *own = &graph->threads[thread].edges;
	size_t kept = 0;
	while (kept < own->count && own->items[kept].rule != JOINED)
		kept++;
	for (size_t i = kept; i < own->count; i++)
		if (own->items[i].rule != JOINED)
			own->items[kept++] = own->items[i];
	own->count = kept;
}

/* When a server last ended a wait for work, before `time`. */
static uint64_t busy_since(struct graph *graph, thread_id server, uint64_t time)
{
	const struct edge *edges = graph->threads[server].edges.items;
	size_t after = graph_edge_after(graph, server, time);
	for (size_t back = 1; back <= MIN(after, MAX_STEPS); back++)
		if (edges[after - back].ends_turn)
			return edges[after - back].end;
	return after > MAX_STEPS ? edges[after - MAX_STEPS].start : 0;
}

/* A request to a busy server wakes nobody, so a loop's wait for the answer began at some earlier
 * tick. */
void find_unseen_requests(struct graph *graph, thread_id loop)
{
	const struct thread_role *roles = graph->roles.of;
	if (!roles[loop].has_event_loop || roles_has_clients(&graph->roles, loop))
		return;
	VEC_EACH (wait, &graph->threads[loop].edges) {
		if (!wait->is_shared || wait->rule != WAIT_REPLY || wait->on == NO_THREAD ||
		    share_process(graph, wait->on, loop))
			continue;
		uint64_t since = busy_since(graph, wait->on, wait->end - 1);
		if (wait->end - since >= LONG_QUEUE_NS)
			join_ticks(graph, loop, wait, since);
	}
	drop_joined(graph, loop);
}
