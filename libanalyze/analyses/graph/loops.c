/*
 * A client that is an event loop goes on with its timers while its requests wait, and a request to
 * a busy server wakes nobody. So its wait for an answer began at some earlier timer.
 */
#include "steps.h"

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

static bool is_tick_before(struct graph *graph, thread_id loop, const struct edge *tick,
                           const struct edge *wait)
{
	return tick->rule == WAIT_TIMER && have_one_stack(graph, loop, tick, wait) &&
	       wait->start - tick->end < LONG_QUEUE_NS;
}

void join_ticks(struct graph *graph, thread_id loop)
{
	const struct thread_role *roles = graph->roles.of;
	if (!roles[loop].has_event_loop || roles[roles[loop].leader].process_client != NO_THREAD)
		return;
	edge_list *own = &graph->threads[loop].edges;
	size_t kept = 0;
	VEC_EACH (edge, own) {
		struct edge wait = *edge;
		uint64_t since = wait.is_shared && wait.rule == WAIT_REPLY &&
		                                 wait.on != NO_THREAD &&
		                                 roles[wait.on].pid != roles[loop].pid
		                         ? busy_since(graph, wait.on, wait.end - 1)
		                         : wait.end;
		while (wait.end - since >= LONG_QUEUE_NS && kept &&
		       own->items[kept - 1].start >= since &&
		       is_tick_before(graph, loop, &own->items[kept - 1], &wait))
			wait.start = own->items[--kept].start;
		own->items[kept++] = wait;
	}
	own->count = kept;
}
