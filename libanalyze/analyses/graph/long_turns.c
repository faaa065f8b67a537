/* The backlog of an event loop: one turn took as long as several requests take to come. */
#include "backlogs.h"

/* As Go's threads do, which hand on the polling when they find work. */
static bool another_listens(struct graph *graph, thread_id loop, struct window turn)
{
	const struct thread_role *roles = graph->roles.of;
	thread_id id = roles[loop].leader;
	for (int seen = 0; id != NO_THREAD && seen < MAX_STEPS; id = roles[id].sibling, seen++) {
		const struct edge *wait =
			graph_edge_at(graph, id, turn.from + (turn.to - turn.from) / 2);
		if (wait && wait->wake == WAKE_NETWORK &&
		    edge_signs(graph, id, wait) & SIGN_EVENT_LOOP)
			return true;
	}
	return false;
}

/* A loop that mostly hears a request every few milliseconds has had several during a rare long
 * turn. */
void find_long_turns(struct graph *graph, thread_id loop)
{
	struct graph_thread *own = &graph->threads[loop];
	uint64_t inputs = 0, idle_ns = 0, since = 0;
	VEC_EACH (wait, &own->edges) {
		if (!wait->ends_turn)
			continue;
		bool polls = edge_signs(graph, loop, wait) & SIGN_EVENT_LOOP;
		if (!polls && edge_ns(wait) < LONG_QUEUE_NS)
			continue;
		if (polls && since && wait->start - since >= SHORTEST_TIMEOUT_NS)
			vec_push(&own->backlogs,
			         (struct backlog){{since, wait->start}, loop, true});
		since = polls ? wait->end : 0;
		inputs += polls && (wait->rule == WAIT_PACKET || wait->rule == WAIT_REQUEST);
		idle_ns += edge_ns(wait);
	}
	size_t kept = 0;
	VEC_EACH (turn, &own->backlogs)
		if ((turn->time.to - turn->time.from) * inputs >= LEAST_ARRIVALS * idle_ns &&
		    !another_listens(graph, loop, turn->time))
			own->backlogs.items[kept++] = *turn;
	own->backlogs.count = has_share(kept, 2 * CHANCE_SHARE, inputs) ? 0 : kept;
}
