/* Waits that never leave the CPU. Each sample stands for its thread's time since the one before. */
#include "base/weighed_id.h"
#include "steps.h"

static enum wait_rule rule_of_sample(struct graph *graph, stack_id stack)
{
	unsigned signs = graph_signs(graph, stack);
	return signs & SIGN_COLLECTOR ? WAIT_COLLECTING
	       : signs & SIGN_SPIN    ? WAIT_SPIN
	                              : WAIT_RUNNING;
}

/* It is cut to the time since the thread's last sleep. */
static void add_edge(struct graph *graph, thread_id thread, struct edge edge, struct route *found)
{
	const struct edge *sleep = edge_before(graph, thread, edge.end);
	const struct thread_history *past = &graph->history->threads.items[thread];
	edge.start = MAX(edge.start, sleep ? sleep->end : past->start);
	if (edge.start >= edge.end || edge.end > past->end ||
	    graph_edge_at(graph, thread, edge.end - 1))
		return;
	edge.interval = history_seek(graph->history, thread, edge.end - 1, edge.end).next -
	                past->intervals.items;
	struct edge *last = found->edges.count ? &found->edges.items[found->edges.count - 1] : NULL;
	if (last && last->end == edge.start && last->rule == edge.rule)
		last->end = edge.end;
	else
		vec_push(&found->edges, edge);
}

static int by_end(const void *a, const void *b)
{
	return COMPARE(((const struct edge *)a)->end, ((const struct edge *)b)->end);
}

/* Returns whether it spun in most of its samples. */
static bool add_edges_of(struct graph *graph, thread_id thread)
{
	const struct thread_history *past = &graph->history->threads.items[thread];
	AUTO_VEC struct route found = {0};
	uint64_t previous = past->start, spins = 0;
	VEC_EACH (sample, &past->samples) {
		enum wait_rule rule = rule_of_sample(graph, sample->stack);
		spins += rule == WAIT_SPIN;
		if (rule != WAIT_RUNNING)
			add_edge(graph, thread,
			         (struct edge){sample->time, previous, NO_THREAD, NO_ID,
			                       .rule = rule},
			         &found);
		previous = sample->time;
	}
	VEC_EACH (edge, &found.edges)
		vec_push(&graph->threads[thread].edges, *edge);
	if (found.edges.count)
		vec_sort(&graph->threads[thread].edges, by_end);
	return 2 * spins > past->samples.count;
}

/* The holder of a spin lock is not recorded. It is the thread that was preempted, and did not spin.
 */
static void name_holder(struct graph *graph, struct edge *spin, thread_id suspect)
{
	uint64_t middle = spin->start + edge_ns(spin) / 2;
	struct history_cursor cursor = history_seek(graph->history, suspect, middle, middle + 1);
	if (cursor.next && cursor.next->state == STATE_PREEMPTED &&
	    !graph_edge_at(graph, suspect, middle))
		spin->on = suspect;
}

void add_sampled_edges(struct graph *graph)
{
	const struct trace *trace = graph->history->trace;
	/* By the leader of each process. */
	AUTO_FREE struct weighed_id *most_preempted =
		NEW_ARRAY(struct weighed_id, thread_count(graph));
	for (thread_id id = 0; id < thread_count(graph); id++) {
		struct weighed_id *most = &most_preempted[graph->roles.of[id].leader];
		uint64_t ns = trace_thread_totals(trace, id).ns[STATE_PREEMPTED];
		if (!add_edges_of(graph, id) && ns > most->weight)
			*most = (struct weighed_id){ns, id};
	}
	for (thread_id id = 0; id < thread_count(graph); id++) {
		const struct weighed_id *most = &most_preempted[graph->roles.of[id].leader];
		VEC_EACH (edge, &graph->threads[id].edges)
			if (edge->rule == WAIT_SPIN && most->weight)
				name_holder(graph, edge, most->id);
	}
}
