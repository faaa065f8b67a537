/* What each wait for a message was for, once it is known who is whose client. */
#include "directions.h"

/* A thread of its own process woke it, but not with anything that it had asked for. */
static bool is_given_work(struct graph *graph, thread_id receiver, const struct edge *wait)
{
	if (!share_process(graph, receiver, wait->on) || wait->reason != REASON_FUTEX)
		return false;
	const struct edge *before = edge_before(graph, wait->on, wait->end - 1);
	return edge_signs(graph, receiver, wait) & SIGN_SCHEDULER ||
	       (before && is_outside(graph, receiver, before->on) &&
	        graph_is_client(graph, before->on, wait->on) && input_behind(graph, wait));
}

/* Whether a thread that it started woke it, before doing anything else. */
static bool awaits_start(struct graph *graph, thread_id receiver, const struct edge *wait)
{
	if (graph->roles.of[wait->on].creator != receiver ||
	    graph->threads[wait->on].messages.count == 0 ||
	    graph->threads[wait->on].messages.items[0].time != wait->end)
		return false;
	VEC_EACH (edge, &graph->threads[wait->on].edges) {
		if (edge->end >= wait->end)
			break;
		if (wait_rules[edge->rule].kind != CAUSE_LOCK && edge->reason != REASON_FUTEX)
			return false;
	}
	return true;
}

static enum wait_rule judge_message(struct graph *graph, struct study *study, thread_id receiver,
                                    const struct edge *wait)
{
	int side = direction(graph, receiver, wait->on);
	if (wait->wake == WAKE_ROOM && wait->purpose == PURPOSE_POLL &&
	    only_makes_room(study, receiver, wait->on))
		return WAIT_ROOM;
	if (wait->purpose == PURPOSE_ACCEPT || wait->wake == WAKE_CONNECT || side < 0)
		return WAIT_REQUEST;
	/* Threads without names of their own share a role, but only a creator waits for its
	 * workers. */
	const struct thread_role *role = &graph->roles.of[receiver],
				 *sender = &graph->roles.of[wait->on];
	if (side > 0 && !is_given_work(graph, receiver, wait) &&
	    (role->pid != sender->pid || role->role != role->program || role->leader == receiver ||
	     role->role == sender->role || sender->creator == receiver ||
	     wait->reason != REASON_FUTEX))
		return WAIT_REPLY;
	if (wait->object == NO_ID ||
	    lock_index_awaited(graph->locks, wait->object)->category != WAIT_UNEXPLAINED)
		return WAIT_TURNS;
	return input_behind(graph, wait)             ? WAIT_REQUEST
	       : awaits_start(graph, receiver, wait) ? WAIT_REPLY
	                                             : WAIT_FUTEX;
}

/* A pool whose futexes nearly always bring a request is idle in its few other waits there, too. */
static void settle_futexes(struct graph *graph)
{
	AUTO_FREE struct {
		uint64_t fed, unexplained;
	} *crews = NEW_ARRAY(__typeof__(*crews), graph->roles.group_count);
	for (thread_id id = 0; id < thread_count(graph); id++)
		VEC_EACH (edge, &graph->threads[id].edges) {
			crews[graph->roles.of[id].crew].fed +=
				edge->rule == WAIT_REQUEST && edge->object != NO_ID;
			crews[graph->roles.of[id].crew].unexplained +=
				edge->rule == WAIT_FUTEX && !edge->is_open;
		}
	for (thread_id id = 0; id < thread_count(graph); id++) {
		uint64_t fed = crews[graph->roles.of[id].crew].fed,
			 unexplained = crews[graph->roles.of[id].crew].unexplained;
		if (!fed || has_share(unexplained, 2 * CHANCE_SHARE, fed + unexplained))
			continue;
		VEC_EACH (edge, &graph->threads[id].edges)
			if (edge->rule == WAIT_FUTEX) {
				edge->rule = edge->on == NO_THREAD ? WAIT_IDLE : WAIT_TURNS;
				edge->ends_turn = true;
			}
	}
}

/* Halfway through a wait, the timer or the wait for a thread at work that its chain ends in. */
static const struct edge *end_of_chain(struct graph *graph, const struct edge *wait)
{
	uint64_t middle = wait->start + edge_ns(wait) / 2;
	for (int hops = 0; hops < MAX_STEPS && wait->rule != WAIT_TIMER; hops++) {
		if (wait->on == NO_THREAD)
			return NULL;
		const struct edge *next = graph_edge_at(graph, wait->on, middle);
		if (!next)
			return history_seek(graph->history, wait->on, middle, middle + 1).next
			               ? wait
			               : NULL;
		wait = next;
	}
	return wait->rule == WAIT_TIMER ? wait : NULL;
}

static bool is_behind_sleeper(struct graph *graph, const struct edge *wait)
{
	const struct edge *last = end_of_chain(graph, wait);
	return last && last->rule == WAIT_TIMER;
}

/* Whether the wakeup came, through any relays, from a thread that had just got an answer. */
static bool follows_call(struct graph *graph, const struct edge *wait)
{
	const struct edge *own = wait;
	for (int hops = 0; hops < MAX_STEPS && own && own->end > wait->start &&
	                   rule_takes_turns(own->rule) && own->on != NO_THREAD;
	     hops++)
		own = edge_before(graph, own->on, own->end - 1);
	return own && own->end > wait->start && is_long_call(own) && own->rule != WAIT_TIMER;
}

/* A long silence on a socket whose other end is at work, or has stopped for another's work. */
static bool may_await_reply(struct graph *graph, thread_id thread, const struct edge *wait)
{
	if (wait->rule != WAIT_TURNS || edge_ns(wait) < LONG_QUEUE_NS)
		return false;
	/* A library's own thread may have the socket. */
	if (share_process(graph, wait->on, thread))
		return edge_ns(wait) >= NOTABLE_WAIT_NS && wait->reason == REASON_POLL &&
		       message_before(graph, thread, wait) && follows_call(graph, wait);
	if (wait->reason != REASON_NET && !(waker_signs(graph, thread, wait) & SIGN_SOCKET))
		return false;
	const struct edge *last = end_of_chain(graph, wait);
	if (last && last != wait && last->rule != WAIT_TIMER && edge_ns(wait) >= NOTABLE_WAIT_NS &&
	    share_process(graph, last->on, wait->on))
		return true;
	return was_busy(graph, wait->on, wait->start, wait->end);
}

/*
 * In a healthy pipeline, the writer goes as fast as it can and the last reader is at work. One that
 * sleeps between its writes keeps to a schedule.
 */
static bool is_in_pipeline(struct graph *graph, thread_id id)
{
	uint64_t sleeps = 0, blocked_writes = 0, behind_sleeper = 0;
	VEC_EACH (edge, &graph->threads[id].edges) {
		sleeps += edge->rule == WAIT_TIMER && edge->reason == REASON_SLEEP;
		blocked_writes += edge->rule == WAIT_ROOM;
		behind_sleeper += edge->rule == WAIT_ROOM && is_behind_sleeper(graph, edge);
	}
	return !blocked_writes || 2 * MAX(sleeps, behind_sleeper) <= blocked_writes;
}

/* A semaphore is as often a lock as a queue of jobs, unless it has been seen to bring one. */
static bool comes_to_stop(const struct edge *edge)
{
	return edge_ns(edge) >= SILENCE_NS && edge->interval && edge->purpose == PURPOSE_SEMAPHORE;
}

static void note_slow_answer(struct graph *graph, const struct edge *wait)
{
	if (wait->rule != WAIT_REPLY || wait->reason == REASON_FUTEX || edge_ns(wait) < SILENCE_NS)
		return;
	struct thread_role *server = &graph->roles.of[graph->roles.of[wait->on].leader];
	server->slow_answers++;
	server->slowest_answer_ns = MAX(server->slowest_answer_ns, edge_ns(wait));
}

static void judge_thread(struct graph *graph, struct study *study, thread_id id)
{
	bool serves = is_server(study, id), was_posted_to = false;
	VEC_EACH (edge, &graph->threads[id].edges) {
		was_posted_to |= edge->rule == WAIT_TURNS && edge->purpose == PURPOSE_SEMAPHORE;
		if (edge->rule == WAIT_TURNS) {
			edge->rule = judge_message(graph, study, id, edge);
			/* Apache and Node poll for a command's output in a loop that does nothing
			 * else. */
			edge->is_shared = edge->rule == WAIT_REPLY &&
			                  !roles_descends_from(&graph->roles, edge->on, id) &&
			                  edge_signs(graph, id, edge) & SIGN_EVENT_LOOP;
			edge->ends_turn = edge->is_shared ||
			                  (edge->rule != WAIT_REPLY && edge->rule != WAIT_ROOM);
			edge->object = edge->rule == WAIT_REPLY ? NO_ID : edge->object;
			note_slow_answer(graph, edge);
		} else if (edge->rule == WAIT_PACKET || edge->rule == WAIT_OUTSIDE) {
			bool reads = edge->purpose == PURPOSE_RECEIVE;
			edge->rule = reads && !serves && edge->reason == REASON_NET ? WAIT_REMOTE
			                                                            : edge->rule;
			edge->ends_turn |= !reads;
		} else if (edge->rule == WAIT_IDLE) {
			edge->ends_turn = serves || was_posted_to || !comes_to_stop(edge);
			edge->rule = edge->ends_turn ? WAIT_IDLE : WAIT_SEMAPHORE;
		}
	}
	/* A server that stands still keeps its clients waiting, unless it writes to one of them. */
	bool is_expected = serves || !is_in_pipeline(graph, id);
	VEC_EACH (edge, &graph->threads[id].edges)
		if (edge->rule == WAIT_ROOM && is_expected &&
		    (edge->on == NO_THREAD ? edge->reason != REASON_NET
		                           : direction(graph, id, edge->on) >= 0))
			edge->rule = WAIT_BACKPRESSURE;
	VEC_EACH (message, &graph->threads[id].messages) {
		message->is_reply = graph_is_client(graph, message->to, id);
		graph->roles.of[message->to].has_server |= message->is_reply;
		graph->roles.of[id].has_server |=
			!message->is_reply && graph_is_client(graph, id, message->to);
		if (!is_outside(graph, id, message->to))
			continue;
		struct thread_role *leader = &graph->roles.of[graph->roles.of[id].leader];
		if (message->is_reply)
			graph->roles.of[id].client = leader->process_client = message->to;
		else
			leader->calls_out = true;
	}
}

/* The poll in which a thread of the same process sat for this one; or NULL. */
static const struct edge *poll_behind(struct graph *graph, thread_id thread,
                                      const struct edge *wait)
{
	if (wait->rule != WAIT_REPLY || wait->on == NO_THREAD ||
	    !share_process(graph, wait->on, thread))
		return NULL;
	const struct edge *poll = edge_before(graph, wait->on, wait->end - 1);
	return poll && poll->end > wait->start && poll->reason == REASON_POLL ? poll : NULL;
}

/* An event loop may leave its polling to a helper, as Tcl's does. Then requests come that way. */
static void find_delegated_polls(struct graph *graph, thread_id thread)
{
	uint64_t polls = 0, requests = 0;
	VEC_EACH (edge, &graph->threads[thread].edges) {
		const struct edge *poll = poll_behind(graph, thread, edge);
		polls += poll != NULL;
		requests += poll && poll->rule == WAIT_REQUEST &&
		            !share_process(graph, poll->on, thread);
	}
	if (!is_usual(requests, polls))
		return;
	VEC_EACH (edge, &graph->threads[thread].edges) {
		const struct edge *poll = poll_behind(graph, thread, edge);
		if (!poll)
			continue;
		edge->is_shared = poll->rule == WAIT_REPLY;
		edge->rule = edge->is_shared ? WAIT_REPLY : WAIT_REQUEST;
		edge->ends_turn = true;
	}
}

void judge_messages(struct graph *graph, struct study *study)
{
	for (thread_id id = 0; id < thread_count(graph); id++)
		judge_thread(graph, study, id);
	for (thread_id id = 0; id < thread_count(graph); id++)
		find_delegated_polls(graph, id);
	settle_futexes(graph);
}

/* A client that never wakes its server has one that is never idle. */
static bool is_only_fed(struct graph *graph, thread_id thread)
{
	int64_t excess_ns = 0;
	if (graph->threads[thread].messages.count)
		return false;
	VEC_EACH (edge, &graph->threads[thread].edges)
		if (edge->rule == WAIT_TURNS)
			excess_ns += (int64_t)edge_ns(edge) *
			             (may_await_reply(graph, thread, edge) ? -1 : 1);
	return excess_ns >= 0;
}

void find_undirected_waits(struct graph *graph)
{
	for (thread_id id = 0; id < thread_count(graph); id++) {
		if (is_only_fed(graph, id))
			continue;
		VEC_EACH (edge, &graph->threads[id].edges)
			if (may_await_reply(graph, id, edge))
				edge->rule = WAIT_UNDIRECTED;
	}
}
