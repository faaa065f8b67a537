/*
 * A server's thread that sleeps between a request and its reply is not idle, whatever it sleeps on.
 * So a lock is known even where its runtime builds it from signals, or has no names.
 */
#include "steps.h"

/* A proxy is woken by its other requests meanwhile, but passes the answer on to one that was not.
 */
static bool was_awaited_throughout(struct graph *graph, const struct message *reply,
                                   const struct edge *wait)
{
	for (int hops = 0; hops < MAX_STEPS && reply && reply->is_reply; hops++) {
		const struct edge *call = edge_before(graph, reply->to, reply->time);
		/* One that has slept since before the capture is first seen as it wakes. */
		if (graph->history->threads.items[reply->to].start + DELIVERY_NS > reply->time &&
		    !graph->roles.of[reply->to].is_new)
			return true;
		/* A client may be slow to get to its own sleep. */
		if (call && !has_share(call->start - MIN(call->start, wait->start), CHANCE_SHARE,
		                       edge_ns(wait)))
			return true;
		reply = call && call->is_shared ? next_at_once(graph, reply->to, reply->time)
		                                : NULL;
	}
	return false;
}

/* A database calls nobody, so a packet on a session's own connection is a request. */
static bool follows_remote_request(struct graph *graph, thread_id thread, const struct edge *wait)
{
	struct program_meaning program = roles_program(&graph->roles, thread);
	const struct edge *last = graph_last_edge(graph, thread);
	return program.sort == PROGRAM_DATABASE && wait[-1].rule == WAIT_PACKET &&
	       !is_listening(graph, thread, wait - 1) && wait != last && !input_behind(graph, wait);
}

/*
 * An event loop's other answers wake it meanwhile, but its server's thread reads that one
 * connection. If it was let go by a thread that had rested, that was a long poll.
 */
static bool is_between_reads(struct graph *graph, thread_id thread, const struct edge *wait,
                             const struct message *reply)
{
	const edge_list *own = &graph->threads[thread].edges;
	const struct edge *request = wait - 1;
	size_t next = graph_edge_after(graph, thread, reply->time);
	return request->rule == WAIT_REQUEST && request->reason == REASON_NET &&
	       request->purpose == PURPOSE_RECEIVE && next < own->count &&
	       have_one_stack(graph, thread, request, &own->items[next]) && wait->on != NO_THREAD &&
	       was_busy(graph, wait->on, wait->start, wait->end);
}

bool is_within_request(struct graph *graph, thread_id thread, const struct edge *wait)
{
	const struct graph_thread *own = &graph->threads[thread];
	if (wait == own->edges.items)
		return false;
	if (follows_remote_request(graph, thread, wait))
		return true;
	size_t first = message_after(graph, thread, wait[-1].end);
	for (size_t i = first; i < MIN(own->messages.count, first + MAX_STEPS); i++) {
		const struct message *reply = &own->messages.items[i];
		if (!reply->is_reply || share_process(graph, reply->to, thread))
			continue;
		return reply->time >= wait->end && (was_awaited_throughout(graph, reply, wait) ||
		                                    is_between_reads(graph, thread, wait, reply));
	}
	return false;
}

/* Whether it took that one of its own kind from the pool, and so waits for its own work. */
static bool has_delegated(struct graph *graph, thread_id thread, const struct edge *wait)
{
	const struct edge *edges = graph->threads[wait->on].edges.items;
	size_t after = graph_edge_after(graph, wait->on, wait->end - 1);
	if (graph->roles.of[wait->on].role != graph->roles.of[thread].role)
		return false;
	for (size_t back = 1; back <= MIN(after, MAX_STEPS); back++) {
		const struct edge *edge = &edges[after - back];
		if (edge->ends_turn && (edge->on == thread || edge->end < wait->start) &&
		    edge->reason == REASON_FUTEX)
			return edge->on == thread;
	}
	return after <= MAX_STEPS && first_waker(graph, wait->on) == thread;
}

/* Whether it called a backend, or had an event loop call one, and that loop passed on the answer.
 */
static bool has_called_through(struct graph *graph, thread_id thread, const struct edge *wait)
{
	const struct message *call = message_before(graph, thread, wait);
	const struct edge *answer = edge_before(graph, wait->on, wait->end - 1);
	return call && answer && is_outside(graph, thread, answer->on) &&
	       answer->end > wait->start && edge_signs(graph, wait->on, answer) & SIGN_EVENT_LOOP &&
	       (call->to == wait->on || share_process(graph, call->to, answer->on));
}

static bool brings_request(struct graph *graph, const struct edge *wait)
{
	const struct edge *input = input_behind(graph, wait);
	return input && input->rule == WAIT_REQUEST &&
	       input == edge_before(graph, wait->on, wait->end - 1);
}

static bool is_signal_in_request(struct graph *graph, thread_id thread, const struct edge *wait)
{
	return (wait->rule == WAIT_TURNS || wait->rule == WAIT_FUTEX) && wait->on != NO_THREAD &&
	       graph->roles.of[wait->on].program == graph->roles.of[thread].program &&
	       (wait->reason == REASON_FUTEX || wait->purpose == PURPOSE_SEMAPHORE) &&
	       !(edge_signs(graph, thread, wait) & SIGN_SCHEDULER) &&
	       is_within_request(graph, thread, wait);
}

/*
 * A thread that takes new requests while it owes an answer is an event loop, though another polls
 * for it. So its timers end its turns too.
 */
static void judge_thread(struct graph *graph, thread_id id)
{
	unsigned overlaps = 0;
	VEC_EACH (edge, &graph->threads[id].edges) {
		if (!is_signal_in_request(graph, id, edge))
			continue;
		if (brings_request(graph, edge)) {
			overlaps++;
			continue;
		}
		edge->rule = has_delegated(graph, id, edge) || has_called_through(graph, id, edge)
		                     ? WAIT_REPLY
		                     : WAIT_HELD_UP;
		edge->object = NO_ID;
		edge->ends_turn = false;
	}
	if (overlaps < LEAST_REPEATS)
		return;
	VEC_EACH (edge, &graph->threads[id].edges)
		edge->ends_turn |= edge->rule == WAIT_TIMER && edge->reason == REASON_FUTEX;
}

void find_held_up_requests(struct graph *graph)
{
	for (thread_id id = 0; id < thread_count(graph); id++)
		judge_thread(graph, id);
}

/* Timed sleeps up to the capture's end look like one long wait, unless earlier ones were ticks. */
static bool is_another_tick(const struct graph *graph, thread_id thread, const struct edge *wait)
{
	const struct edge *before =
		wait->wake == WAKE_TIMER && wait != graph->threads[thread].edges.items
			? long_wait_from(graph, thread, wait - 1, -1)
			: NULL;
	return before && before->rule == WAIT_TIMER && have_one_stack(graph, thread, before, wait);
}

/*
 * In a server whose clients are seen, threads that neither wake other threads nor are woken by them
 * hold up no request. Such are the threads of a timer's pool, which pass on the duty to keep time.
 * And a wait that the capture cut off says no more than those of its length that ended.
 */
void find_bystanders(struct graph *graph)
{
	const struct thread_role *roles = graph->roles.of;
	AUTO_FREE bool *has_contact = NEW_ARRAY(bool, graph->roles.group_count);
	AUTO_FREE uint64_t *longest_ns = NEW_ARRAY(uint64_t, graph->roles.group_count);
	for (thread_id id = 0; id < thread_count(graph); id++)
		VEC_EACH (edge, &graph->threads[id].edges) {
			uint32_t own = roles[id].crew;
			if (edge->on != NO_THREAD && roles[edge->on].crew != own &&
			    !roles[edge->on].is_housekeeper && !roles[id].is_housekeeper)
				has_contact[own] = has_contact[roles[edge->on].crew] = true;
			if (!edge->is_open)
				longest_ns[own] = MAX(longest_ns[own], edge_ns(edge));
		}
	for (thread_id id = 0; id < thread_count(graph); id++)
		VEC_EACH (edge, &graph->threads[id].edges)
			if (edge->rule == WAIT_FUTEX && is_another_tick(graph, id, edge))
				edge->rule = WAIT_TIMER;
			else if (edge->rule == WAIT_FUTEX &&
			         edge_ns(edge) / 2 < longest_ns[roles[id].crew] &&
			         (edge->is_open || (!has_contact[roles[id].crew] &&
			                            roles_has_clients(&graph->roles, id))))
				edge->rule = WAIT_IDLE;
}
