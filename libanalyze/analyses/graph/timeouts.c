/* Waits for an answer that did not come: a timer ended them, or the end of the capture did. */
#include "lost_workers.h"
#include "timers.h"

/* The request that a thread sent just before a wait, if that woke a server; or NULL. */
static const struct message *request_before(struct graph *graph, thread_id thread,
                                            const struct edge *wait)
{
	const struct message *last = message_before(graph, thread, wait);
	if (!last || !graph_is_client(graph, thread, last->to))
		return NULL;
	/* A client that was still running may have read the answer without being woken. */
	const struct graph_thread *server = &graph->threads[last->to];
	size_t sleep = graph_edge_after(graph, last->to, last->time);
	return sleep < server->edges.count && server->edges.items[sleep].start < wait->start &&
	                       server->edges.items[sleep].ends_turn &&
	                       wait->purpose != PURPOSE_RECEIVE
	               ? NULL
	               : last;
}

/* Follows a request through the threads that hand it on at once. */
static struct message last_receiver(struct graph *graph, struct message request)
{
	for (int hops = 0; hops < MAX_STEPS; hops++) {
		const struct message *next = next_at_once(graph, request.to, request.time);
		/* A new thread only tells its creator that it has started. */
		if (!next || next->is_reply || next->to == graph->roles.of[request.to].creator)
			break;
		request = *next;
	}
	return request;
}

/* The last of the sleeps, from this one on, between which a thread only looked at its clock. */
static struct edge *last_tick(struct graph *graph, thread_id thread, struct edge *wait)
{
	const struct graph_thread *own = &graph->threads[thread];
	struct edge *last = wait, *end = own->edges.items + own->edges.count;
	size_t sent = message_after(graph, thread, wait->start);
	uint64_t next_word = sent < own->messages.count ? own->messages.items[sent].time : NO_TIME;
	while (last + 1 < end && last[1].start < next_word && follows_tick(graph, thread, last + 1))
		last++;
	return last;
}

/*
 * The wait that an answer ended, after any ticks; else `wait`. The capture's end counts as well if
 * a request shows. Without one, only what looks like a timeout is followed: an idle loop has too
 * many ticks to walk them from each.
 */
static struct edge *resumed_wait(const struct habits *habits, struct edge *wait, bool has_asked)
{
	if (!has_asked &&
	    (wait->rule != WAIT_TIMER || judge_timer(habits, wait, false) == WAIT_TIMER))
		return wait;
	struct edge *last = last_tick(habits->graph, habits->thread, wait);
	if (last->rule != WAIT_REPLY && !(has_asked && last->is_open))
		return wait;
	join_ticks(habits->graph, habits->thread, last, wait->start);
	return last;
}

/* Any capture cuts some requests off, but the one before this, perhaps with a pause, timed out. */
static bool follows_timeout(struct graph *graph, thread_id thread, const struct edge *wait)
{
	size_t earlier = wait - graph->threads[thread].edges.items;
	for (size_t back = 1; back <= MIN(earlier, 2); back++)
		if (have_one_stack(graph, thread, wait - back, wait))
			return wait[-back].wake == WAKE_TIMER &&
			       !(edge_signs(graph, thread, wait) & SIGN_EVENT_LOOP);
	return false;
}

static void judge_last_wait(const struct habits *habits, struct edge *wait,
                            const struct message *request)
{
	struct graph *graph = habits->graph;
	thread_id server =
		int_map_id(&habits->last_server, edge_stack(graph, habits->thread, wait));
	if (request) {
		struct message last = last_receiver(graph, *request);
		const struct edge *idle = final_wait(graph, last.to, last.time);
		bool is_long = edge_ns(wait) >= SILENCE_NS;
		if ((is_long || follows_timeout(graph, habits->thread, wait)) &&
		    (blame_lost_worker(graph, last, wait) ||
		     blame_likely_worker(graph, server, wait)))
			return;
		wait->on = last.to;
		edge_set_relay(wait, last.to);
		/* A server that goes on taking requests, but answers none, is not at work on this
		 * one. */
		bool is_mute = is_long && !roles_has_clients(&graph->roles, last.to) &&
		               !was_busy(graph, last.to, wait->start, wait->end);
		wait->rule = (idle ? !idle->ends_turn : !is_mute) ? WAIT_REPLY
		             : !is_long                           ? WAIT_UNDER_WAY
		             : last.to == request->to || server != NO_THREAD || !idle
		                     ? WAIT_UNANSWERED
		                     : WAIT_IDLE;
		return;
	}
	/* Its request woke nobody, so the server that answered last time was busy. */
	if (server == NO_THREAD || wait->purpose != PURPOSE_RECEIVE)
		return;
	const struct edge *asleep = graph_edge_at(graph, server, wait->end - 1);
	if (edge_ns(wait) >= SILENCE_NS && asleep &&
	    (asleep->purpose == PURPOSE_FUTEX
	             ? blame_likely_worker(graph, server, wait)
	             : blame_lost_worker(graph, (struct message){wait->start, .to = server}, wait)))
		return;
	if (!asleep || !asleep->ends_turn) {
		wait->rule = WAIT_REPLY;
		wait->on = server;
	}
}

static void judge_thread(struct graph *graph, thread_id thread)
{
	SCOPED(habits) habits = {0};
	struct graph_thread *own = &graph->threads[thread];
	VEC_EACH (wait, &own->edges) {
		if (wait->rule != WAIT_TIMER && wait != graph_last_edge(graph, thread))
			continue;
		if (wait->reason != REASON_POLL && wait->reason != REASON_NET)
			continue;
		if (!habits.graph)
			habits_init(&habits, graph, thread);
		const struct message *request = request_before(graph, thread, wait);
		wait = resumed_wait(&habits, wait, request);
		if (wait->rule == WAIT_TIMER) {
			wait->rule = judge_timer(&habits, wait, request);
			wait->ends_turn &= wait->rule == WAIT_TIMER;
			if (wait->rule == WAIT_TIMED_OUT && request) {
				struct message last = last_receiver(graph, *request);
				edge_set_relay(wait, last.to);
				blame_lost_worker(graph, last, wait);
			}
		} else if (wait->rule == WAIT_IDLE && wait->is_open) {
			judge_last_wait(&habits, wait, request);
		}
	}
	drop_joined(graph, thread);
}

/* An event loop has many timers. One that makes it hang up on a silent server was its patience. */
static void find_hangups(struct graph *graph, thread_id server)
{
	const struct graph_thread *own = &graph->threads[server];
	for (size_t i = 1; i < own->edges.count; i++) {
		const struct edge *wait = &own->edges.items[i];
		if (wait->rule != WAIT_REQUEST || edge_ns(wait) < SHORTEST_TIMEOUT_NS ||
		    wait->wake != WAKE_CLOSE ||
		    message_after(graph, server, wait[-1].end) !=
		            message_after(graph, server, wait->end - 1))
			continue;
		thread_id client = wait->on;
		struct edge *timer = timer_behind(graph, &client, wait->end);
		if (timer && wait[-1].on != NO_THREAD &&
		    share_process(graph, wait[-1].on, client) &&
		    edge_signs(graph, client, timer) & SIGN_EVENT_LOOP &&
		    has_share(edge_ns(timer), 1 - CHANCE_SHARE, edge_ns(wait)) &&
		    graph->roles.of[client].client == NO_THREAD) {
			timer->rule = WAIT_TIMED_OUT;
			timer->ends_turn = false;
		}
	}
}

void find_timeouts(struct graph *graph)
{
	SCOPED(int_map) deadlocked = {0};
	for (thread_id id = 0; id < thread_count(graph); id++) {
		if (graph->roles.of[id].is_background || graph->roles.of[id].is_housekeeper)
			continue;
		queue_behind_deadlock(graph, id, &deadlocked);
		judge_thread(graph, id);
		find_backoffs(graph, id);
		find_hangups(graph, id);
		find_unseen_requests(graph, id);
	}
	find_retries(graph);
	find_pile_ups(graph);
	find_silent_servers(graph);
}
