/*
 * Clients on other machines leave no waits in the capture. What shows is that their server could
 * take no request for a long time: its loop had a long turn, or none of its workers was ever free.
 */
#include "model/snapshot.h"
#include "steps.h"

/* By the leader of each process: whether packets, and not local clients, end most of its listening.
 */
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

static bool is_in_front(const struct graph *graph, const bool *is_front, thread_id thread)
{
	return thread != NO_THREAD && is_front[graph->roles.of[thread].leader];
}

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
static void find_long_turns(struct graph *graph, thread_id loop)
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
			vec_push(&own->backlogs, (struct window){since, wait->start});
		since = polls ? wait->end : 0;
		inputs += polls && (wait->rule == WAIT_PACKET || wait->rule == WAIT_REQUEST);
		idle_ns += edge_ns(wait);
	}
	size_t kept = 0;
	VEC_EACH (turn, &own->backlogs)
		if ((turn->to - turn->from) * inputs >= LEAST_ARRIVALS * idle_ns &&
		    !another_listens(graph, loop, *turn))
			own->backlogs.items[kept++] = *turn;
	own->backlogs.count = has_share(kept, 2 * CHANCE_SHARE, inputs) ? 0 : kept;
}

static bool is_call(struct graph *graph, thread_id thread, const struct edge *edge)
{
	return is_long_call(edge) || (edge->rule == WAIT_PACKET && edge_ns(edge) >= LONG_QUEUE_NS &&
	                              !is_listening(graph, thread, edge));
}

/* Threads hand each other an interpreter's lock in moments, which frees none of them. */
static bool is_free(struct graph *graph, thread_id thread, const struct edge *edge)
{
	if (edge->rule == WAIT_REQUEST && edge->reason != REASON_FUTEX)
		return !winds_up(graph, thread, edge);
	return is_listening(graph, thread, edge) ||
	       (wait_rules[edge->rule].sort == SORT_IDLE && edge->ends_turn &&
	        edge->rule != WAIT_PACKET &&
	        edge_ns(edge) >= (edge->is_open ? SILENCE_NS : LONG_QUEUE_NS / 3));
}

/* Background jobs are never free either. A worker answers a proxy, or its process has requests
 * waiting. */
static bool serves_outsiders(const struct graph *graph, const bool *is_front, thread_id thread,
                             size_t calls)
{
	const struct thread_role *roles = graph->roles.of, *leader = &roles[roles[thread].leader];
	size_t answers = 0, results = 0;
	VEC_EACH (message, &graph->threads[thread].messages) {
		answers += message->is_reply && roles[message->to].pid != leader->pid &&
		           is_in_front(graph, is_front, message->to);
		results +=
			roles[message->to].pid == leader->pid && roles[message->to].has_event_loop;
	}
	return 2 * answers > calls || (leader->process_client == NO_THREAD &&
	                               (leader->sibling == NO_THREAD || 2 * results > calls) &&
	                               snapshot_has_waiting_clients(snapshot_process(
					       graph->history->trace->snapshot, leader->pid)));
}

struct pool {
	VEC(thread_id) workers;
	VEC(struct window) free_times;
	bool has_outsiders;
};

static void add_worker(struct graph *graph, const bool *is_front, thread_id id, struct pool *pool)
{
	const struct graph_thread *own = &graph->threads[id];
	size_t calls = 0;
	bool takes_requests = false;
	VEC_EACH (edge, &own->edges) {
		calls += is_call(graph, id, edge);
		takes_requests |= edge->rule == WAIT_REQUEST &&
		                  !(edge_signs(graph, id, edge) & SIGN_EVENT_LOOP);
	}
	if (!calls && !takes_requests)
		return;
	pool->has_outsiders |=
		calls >= LEAST_ARRIVALS && serves_outsiders(graph, is_front, id, calls);
	vec_push(&pool->workers, id);
	VEC_EACH (edge, &own->edges)
		if (!is_call(graph, id, edge) && is_free(graph, id, edge))
			vec_push(&pool->free_times, (struct window){edge->start, edge->end});
}

static void find_full_times(struct graph *graph, struct pool *pool)
{
	uint64_t from = 0, end = NO_TIME;
	VEC_EACH (worker, &pool->workers) {
		from = MAX(from, graph->history->threads.items[*worker].start);
		end = MIN(end, graph->history->threads.items[*worker].end);
	}
	vec_push(&pool->free_times, (struct window){end, NO_TIME});
	vec_sort(&pool->free_times, earlier_window_first);
	VEC_EACH (time, &pool->free_times) {
		if (time->from > from && time->from - from >= SILENCE_NS)
			VEC_EACH (worker, &pool->workers)
				vec_push(&graph->threads[*worker].backlogs,
				         (struct window){from, time->from});
		from = MAX(from, time->to);
	}
}

static void find_full_outer_pools(struct graph *graph, const bool *is_front)
{
	AUTO_FREE struct pool *pools = NEW_ARRAY(struct pool, graph->roles.group_count);
	for (thread_id id = 0; id < thread_count(graph); id++)
		if (graph->roles.of[id].accepts && !graph->threads[id].backlogs.count)
			add_worker(graph, is_front, id, &pools[graph->roles.of[id].role]);
	for (struct pool *pool = pools; pool < pools + graph->roles.group_count; pool++) {
		if (pool->has_outsiders)
			find_full_times(graph, pool);
		vec_deinit(&pool->workers);
		vec_deinit(&pool->free_times);
	}
}

static bool is_in_backlog(const struct graph *graph, thread_id server, const struct edge *part)
{
	const struct graph_thread *own = &graph->threads[server];
	uint64_t middle = part->start + edge_ns(part) / 2;
	size_t after = vec_first_later(&own->backlogs, 0, middle);
	return after && middle < own->backlogs.items[after - 1].to;
}

static bool may_be_queued(const struct graph *graph, const bool *is_front, thread_id client,
                          const struct edge *part)
{
	const struct thread_role *roles = graph->roles.of;
	if (part->on == NO_THREAD || roles[part->on].pid == roles[client].pid)
		return false;
	return part->rule == WAIT_QUEUE ||
	       (is_in_front(graph, is_front, client) && part->is_shared &&
	        (part->rule == WAIT_REPLY || part->rule == WAIT_REMOTE));
}

void find_unseen_queues(struct graph *graph)
{
	const struct thread_role *roles = graph->roles.of;
	AUTO_FREE bool *is_front = find_fronts(graph);
	for (thread_id id = 0; id < thread_count(graph); id++)
		if (is_in_front(graph, is_front, id) ||
		    is_in_front(graph, is_front, roles[id].client))
			find_long_turns(graph, id);
	find_full_outer_pools(graph, is_front);
	/* Where a proxy or a local client waits, the delay is theirs. */
	AUTO_FREE bool *is_awaited = NEW_ARRAY(bool, graph->roles.group_count);
	for (thread_id id = 0; id < thread_count(graph); id++)
		VEC_EACH (part, &graph->threads[id].edges) {
			if (!may_be_queued(graph, is_front, id, part) ||
			    !is_in_backlog(graph, part->on, part))
				continue;
			part->rule = WAIT_QUEUE;
			is_awaited[roles[part->on].role] = true;
		}
	for (thread_id id = 0; id < thread_count(graph); id++)
		if (is_awaited[roles[id].role])
			graph->threads[id].backlogs.count = 0;
}
