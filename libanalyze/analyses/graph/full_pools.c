/* The backlog of a pool: none of its workers was free, so each went straight on to another request.
 */
#include "backlogs.h"
#include "base/majority.h"
#include "model/snapshot.h"

struct pool {
	VEC(thread_id) workers;
	VEC(struct window) rests;   /* in which a worker was free */
	VEC(struct window) moments; /* brief waits for a proxy, which heard a request meanwhile */
	VEC(uint64_t) requests;     /* when each was answered */
	size_t calls, founders;     /* the latter: workers that were not started meanwhile */
	struct majority keepers; /* the proxies that had a request ready when a worker was done */
	bool has_outsiders;
};

/* A consumer asks its broker for the next job. */
static bool is_long_poll(const struct graph *graph, const struct edge *edge)
{
	return edge->rule == WAIT_REPLY && roles_is_broker(&graph->roles, edge->on);
}

/* A database's session may sleep for a request where it also waits for the next. */
static bool is_call(struct graph *graph, thread_id thread, const struct edge *edge)
{
	if (edge->is_shared || edge_ns(edge) < LONG_QUEUE_NS || is_long_poll(graph, edge))
		return false;
	const struct message *next =
		edge->rule == WAIT_TIMER ? next_at_once(graph, thread, edge->end) : NULL;
	return is_long_call(edge) || (next && next->is_reply) ||
	       (edge->rule == WAIT_PACKET && !is_listening(graph, thread, edge));
}

/* A brief wait that no request ended is as likely for the last one's end. */
static bool awaits_work(struct graph *graph, thread_id thread, const struct edge *edge)
{
	if (edge->rule == WAIT_TIMER || edge->rule == WAIT_CHILD || edge->wake == WAKE_CLOSE)
		return edge->ends_turn && !winds_up(graph, thread, edge) &&
		       edge_ns(edge) >= SHORTEST_TIMEOUT_NS;
	return is_listening(graph, thread, edge) ||
	       (is_long_poll(graph, edge) && edge_ns(edge) >= LONG_QUEUE_NS) ||
	       (edge->ends_turn && edge->rule != WAIT_PACKET && !winds_up(graph, thread, edge) &&
	        (!edge->is_open || edge_ns(edge) >= SILENCE_NS));
}

/* A worker that streams one answer also goes from call to call, but nobody asks anything. */
static bool was_asked_for(struct graph *graph, thread_id worker, const struct edge *call,
                          thread_id client)
{
	struct window time = {call->start, call->end};
	if (hears_request(graph, worker, time))
		return true;
	if (share_process(graph, client, worker))
		return false;
	const struct message *sent = last_message(graph, worker, call->start);
	return (sent && sent->to != client && !sent->is_reply) ||
	       (call->on != NO_THREAD && roles_descends_from(&graph->roles, call->on, worker)) ||
	       hears_request(graph, client, time);
}

/* Calls that lead to one answer were for one request, and those that lead to none for no request.
 */
static void add_call(struct graph *graph, thread_id worker, const struct edge *call,
                     struct pool *pool)
{
	struct message answer = next_answer(graph, worker, call->end);
	if (answer.to != NO_THREAD && was_asked_for(graph, worker, call, answer.to) &&
	    (!pool->requests.count ||
	     pool->requests.items[pool->requests.count - 1] != answer.time))
		vec_push(&pool->requests, answer.time);
}

/* Whether a proxy or a dispatcher ended the wait, and not a client itself. */
static bool is_relayed(const struct servers *servers, thread_id worker, const struct edge *wait)
{
	struct graph *graph = servers->graph;
	return wait->on != NO_THREAD &&
	       (share_process(graph, wait->on, worker) || is_in_front(servers, wait->on) ||
	        roles_has_clients(&graph->roles, wait->on));
}

/* A request that is relayed just after the last answer may have been there all along. */
static void add_wait_for_work(const struct servers *servers, thread_id worker,
                              const struct edge *wait, struct pool *pool)
{
	struct graph *graph = servers->graph;
	const struct message *answer = message_before(graph, worker, wait);
	struct window time = {wait->start, wait->end};
	/* Threads hand a request on sooner than proxies do. */
	uint64_t brief_ns = wait->reason == REASON_FUTEX ? LONG_QUEUE_NS / 3 : LONG_QUEUE_NS;
	if (wait->end - (answer ? answer->time : wait->start) >= brief_ns ||
	    !is_relayed(servers, worker, wait)) {
		vec_push(&pool->rests, time);
		return;
	}
	if (hears_request(graph, wait->on, time))
		vec_push(&pool->moments, time);
	if (answer && !share_process(graph, wait->on, worker))
		majority_vote(&pool->keepers, graph->roles.of[wait->on].leader, 1);
}

/* Background jobs are never free either. A worker answers a proxy, or its process has requests
 * waiting. */
static bool serves_outsiders(const struct servers *servers, thread_id thread, size_t calls)
{
	struct graph *graph = servers->graph;
	const struct thread_role *roles = graph->roles.of, *leader = &roles[roles[thread].leader];
	size_t answers = 0, results = 0;
	VEC_EACH (message, &graph->threads[thread].messages) {
		answers += message->is_reply && roles[message->to].pid != leader->pid &&
		           is_in_front(servers, message->to);
		results +=
			roles[message->to].pid == leader->pid && roles[message->to].has_event_loop;
	}
	return 2 * answers > calls || (leader->process_client == NO_THREAD &&
	                               (leader->sibling == NO_THREAD || 2 * results > calls) &&
	                               snapshot_has_waiting_clients(snapshot_process(
					       graph->history->trace->snapshot, leader->pid)));
}

/* Adds the long runs that ended with a result for another thread. Returns how many there are. */
static size_t add_runs(struct graph *graph, thread_id worker, struct pool *pool)
{
	size_t runs = 0;
	uint64_t previous = graph->history->threads.items[worker].start;
	VEC_EACH (message, &graph->threads[worker].messages) {
		const struct edge *sleep = edge_before(graph, worker, message->time);
		struct window run = {MAX(previous, sleep ? sleep->end : 0), message->time};
		previous = message->time;
		if (run.to - run.from < LONG_QUEUE_NS ||
		    !graph->roles.of[message->to].has_event_loop)
			continue;
		runs++;
		if (hears_request(graph, message->to, run))
			vec_push(&pool->requests, run.to);
	}
	return runs;
}

static void add_worker(const struct servers *servers, thread_id id, struct pool *pool)
{
	struct graph *graph = servers->graph;
	const struct graph_thread *own = &graph->threads[id];
	size_t calls = 0;
	bool takes_requests = false;
	VEC_EACH (edge, &own->edges) {
		calls += is_call(graph, id, edge);
		takes_requests |= edge->rule == WAIT_REQUEST && edge->reason != REASON_FUTEX &&
		                  edge_stack(graph, id, edge) &&
		                  !(edge_signs(graph, id, edge) & SIGN_EVENT_LOOP);
	}
	size_t runs = add_runs(graph, id, pool);
	if (!calls && !runs && !takes_requests)
		return;
	pool->has_outsiders |= calls >= LEAST_REPEATS && serves_outsiders(servers, id, calls);
	pool->calls += calls + runs;
	vec_push(&pool->workers, id);
	/* One that is started can take a request. One that was unseen until then had been asleep.
	 */
	uint64_t start = graph->history->threads.items[id].start;
	pool->founders += !graph->roles.of[id].is_new;
	vec_push(&pool->rests, (struct window){graph->roles.of[id].is_new ? start : 0, start});
	VEC_EACH (edge, &own->edges)
		if (is_call(graph, id, edge))
			add_call(graph, id, edge, pool);
		else if (awaits_work(graph, id, edge))
			add_wait_for_work(servers, id, edge, pool);
}

static int earlier_first(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* Clients that are seen may each have had a worker, unless those went from request to request. */
static enum demand_for_server demand_during(const struct pool *pool, struct window time)
{
	size_t requests = vec_first_later(&pool->requests, 0, time.to) -
	                  vec_first_later(&pool->requests, 0, time.from);
	if (pool->has_outsiders && time.to - time.from >= SILENCE_NS)
		return WANTED_OUTSIDE;
	if (!pool->has_outsiders && requests >= LEAST_REPEATS * MAX(pool->founders, 1))
		return WANTED;
	/* A server that starts a worker for each request is never full. */
	return 2 * pool->founders >= pool->workers.count ? PERHAPS_WANTED : UNWANTED;
}

static void find_full_times(struct servers *servers, struct pool *pool)
{
	/* Under load a request may come during any moment, so they count only if most calls have
	 * one. */
	if (2 * pool->moments.count >= pool->calls)
		VEC_EACH (time, &pool->moments)
			vec_push(&pool->rests, *time);
	struct seat keeper = majority_leader(&pool->keepers);
	bool is_kept = 2 * keeper.votes > pool->calls;
	uint64_t from = NO_TIME, end = 0;
	VEC_EACH (worker, &pool->workers) {
		from = MIN(from, servers->graph->history->threads.items[*worker].start);
		end = MAX(end, servers->graph->history->threads.items[*worker].end);
	}
	vec_push(&pool->rests, (struct window){end, end});
	vec_sort(&pool->rests, earlier_window_first);
	vec_sort(&pool->requests, earlier_first);
	backlog_list found = {0};
	VEC_EACH (rest, &pool->rests) {
		struct window full = {from, rest->from};
		enum demand_for_server demand =
			full.to > full.from && full.to - full.from >= LONG_QUEUE_NS
				? demand_during(pool, full)
				: UNWANTED;
		if (demand != UNWANTED)
			vec_push(&found,
			         (struct backlog){full, is_kept ? keeper.candidate : NO_THREAD,
			                          .demand = demand});
		from = MAX(from, rest->to);
	}
	add_backlogs(servers, found, pool->workers.items, pool->workers.count);
}

/* Workers of one name that answer different programs may be different pools, as PHP-FPM's are. */
void find_full_pools(struct servers *servers)
{
	const struct thread_role *roles = servers->graph->roles.of;
	SCOPED(int_map) places = {0}, client_of_role = {0};
	for (thread_id id = 0; id < thread_count(servers->graph); id++)
		if (roles[id].client != NO_THREAD)
			int_map_set_id(&client_of_role, roles[id].role, roles[id].client);
	AUTO_VEC VEC(struct pool) pools = {0};
	for (thread_id id = 0; id < thread_count(servers->graph); id++) {
		if (!roles[id].accepts || holds_id(servers->list_of[id]))
			continue;
		thread_id any = roles[id].client != NO_THREAD
		                        ? roles[id].client
		                        : int_map_id(&client_of_role, roles[id].role);
		role_id client = any == NO_THREAD ? NO_ID : roles[any].program;
		add_worker(
			servers, id,
			vec_slot(&pools, int_map_place(&places, pair_key(roles[id].role, client))));
	}
	VEC_EACH (pool, &pools) {
		if (pool->workers.count)
			find_full_times(servers, pool);
		vec_deinit(&pool->workers);
		vec_deinit(&pool->rests);
		vec_deinit(&pool->moments);
		vec_deinit(&pool->requests);
	}
}
