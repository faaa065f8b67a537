/* The backlog of an event loop: one turn took as long as several requests take to come. */
#include "backlogs.h"
#include "base/majority.h"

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

/* The event loop that sends most of the requests, unless it began that turn itself; or NO_THREAD.
 */
static thread_id regular_behind(struct graph *graph, struct seat most, uint64_t inputs,
                                const struct edge *begun)
{
	const struct thread_role *roles = graph->roles.of;
	return 2 * most.votes > inputs && begun->rule == WAIT_REQUEST &&
	                       roles[begun->on].leader != most.candidate
	               ? most.candidate
	               : NO_THREAD;
}

/*
 * Requests came during a rare long turn if the loop mostly hears one every few milliseconds, or if
 * a proxy heard one. A local client may have waited for its own, unless a timer or
 * another client began the turn.
 */
void find_long_turns(struct servers *servers, thread_id loop)
{
	struct graph *graph = servers->graph;
	thread_id client = graph->roles.of[loop].client;
	bool has_outsiders = is_in_front(servers, loop) || is_in_front(servers, client);
	if (!has_outsiders && client == NO_THREAD)
		return;
	AUTO_VEC VEC(struct window) turns = {0};
	struct majority callers = {0};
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
		if (polls && wait->rule == WAIT_REQUEST && graph->roles.of[wait->on].has_event_loop)
			majority_vote(&callers, graph->roles.of[wait->on].leader, 1);
		idle_ns += wait->end - start;
	}
	bool are_rare = !has_share(turns.count, 2 * CHANCE_SHARE, inputs);
	backlog_list found = {0};
	VEC_EACH (turn, &turns) {
		struct window time = *turn;
		const struct edge *begun = edge_before(graph, loop, time.from);
		bool is_chore = begun->rule == WAIT_TIMER;
		thread_id regular = has_outsiders ? NO_THREAD
		                                  : regular_behind(graph, majority_leader(&callers),
		                                                   inputs, begun);
		bool has_arrivals =
			(are_rare && (time.to - time.from) * inputs >= LEAST_REPEATS * idle_ns) ||
			(is_chore && client != NO_THREAD && hears_request(graph, client, time));
		if (has_arrivals && (has_outsiders || is_chore || regular != NO_THREAD) &&
		    !another_listens(graph, loop, time))
			vec_push(&found,
			         (struct backlog){time, regular == NO_THREAD ? NO_THREAD : loop,
			                          has_outsiders ? WANTED_OUTSIDE : WANTED,
			                          optional_of(regular)});
	}
	add_backlogs(servers, found, &loop, 1);
}
