/* The backlog of an event loop: one turn took as long as several requests take to come. */
#include "backlogs.h"

/* As Go's threads do, which hand on the polling when they find work. */
static bool another_listens(struct graph *graph, thread_id loop, struct window turn)
{
	PROCESS_EACH (id, graph, loop) {
		const struct edge *wait =
			graph_edge_at(graph, id, turn.from + (turn.to - turn.from) / 2);
		if (wait && wait->wake == WAKE_NETWORK &&
		    edge_signs(graph, id, wait) & SIGN_EVENT_LOOP)
			return true;
	}
	return false;
}

/*
 * Requests came during a rare long turn if the loop mostly hears one every few milliseconds, or if
 * a proxy heard one. A local client may have waited for its own, unless a timer began the turn.
 */
void find_long_turns(struct servers *servers, thread_id loop)
{
	struct graph *graph = servers->graph;
	thread_id client = graph->roles.of[loop].client;
	bool has_outsiders = is_in_front(servers, loop) || is_in_front(servers, client);
	if (!has_outsiders && client == NO_THREAD)
		return;
	AUTO_VEC VEC(struct window) turns = {0};
	uint64_t inputs = 0, idle_ns = 0, since = 0;
	VEC_EACH (wait, &graph->threads[loop].edges) {
		if (!wait->ends_turn)
			continue;
		bool polls = edge_signs(graph, loop, wait) & SIGN_EVENT_LOOP;
		if (!polls && edge_ns(wait) < LONG_QUEUE_NS)
			continue;
		uint64_t start = first_part(graph, loop, wait)->start;
		if (polls && since && start - since >= SHORTEST_TIMEOUT_NS)
			vec_push(&turns, (struct window){since, start});
		since = polls ? wait->end : 0;
		inputs += polls && (wait->rule == WAIT_PACKET || wait->rule == WAIT_REQUEST);
		idle_ns += wait->end - start;
	}
	bool are_rare = !has_share(turns.count, 2 * CHANCE_SHARE, inputs);
	backlog_list found = {0};
	VEC_EACH (turn, &turns) {
		struct window time = *turn;
		bool is_chore = edge_before(graph, loop, time.from)->rule == WAIT_TIMER;
		bool has_arrivals =
			(are_rare && (time.to - time.from) * inputs >= LEAST_REPEATS * idle_ns) ||
			(is_chore && client != NO_THREAD && hears_request(graph, client, time));
		if (has_arrivals && (has_outsiders || is_chore) &&
		    !another_listens(graph, loop, time))
			vec_push(&found, (struct backlog){time, NO_THREAD,
			                                  has_outsiders ? WANTED_OUTSIDE : WANTED});
	}
	add_backlogs(servers, found, &loop, 1);
}
