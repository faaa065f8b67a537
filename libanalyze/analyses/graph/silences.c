/*
 * An event loop goes on with its timers whether it is answered or not, so no wait of its own shows
 * that a server hangs, or that a proxy gives up on one. What the server does with requests shows
 * it.
 */
#include "base/majority.h"
#include "lost_workers.h"

/* Of one process. */
struct service {
	uint64_t answers, last_answer;
	uint64_t answered_requests, later_requests;
	const struct edge *first_unanswered;
	thread_id listener;     /* whose wait that is */
	struct majority askers; /* of the later requests, by leader */
};

static void count_answers(const struct graph *graph, thread_id thread, struct service *service)
{
	VEC_EACH (message, &graph->threads[thread].messages)
		if (message->is_reply && is_outside(graph, thread, message->to)) {
			service->answers++;
			service->last_answer = MAX(service->last_answer, message->time);
		}
}

static void count_requests(const struct graph *graph, thread_id thread, struct service *service)
{
	VEC_EACH (wait, &graph->threads[thread].edges) {
		if (wait->rule != WAIT_REQUEST || wait->wake == WAKE_CLOSE ||
		    !is_outside(graph, thread, wait->on))
			continue;
		if (wait->end <= service->last_answer) {
			service->answered_requests++;
			continue;
		}
		majority_vote(&service->askers, graph->roles.of[wait->on].leader, 1);
		if (!service->later_requests++ || wait->end < service->first_unanswered->end) {
			service->first_unanswered = wait;
			service->listener = thread;
		}
	}
}

/* Requests go on coming to a server that used to answer them. */
static bool has_fallen_silent(const struct graph *graph, const struct service *service)
{
	return service->answers >= LEAST_REPEATS &&
	       FAR_MORE * service->answers > service->answered_requests &&
	       service->later_requests >= LEAST_REPEATS &&
	       scheduler_end_time(graph->history->trace->scheduler) -
	                       service->first_unanswered->end >=
	               SILENCE_NS;
}

/* Forked workers share a socket, and a connection may wake one that another gets to first. */
static bool is_spare_worker(const struct graph *graph, const struct service *own,
                            const struct service *program)
{
	const struct thread_role *role = &graph->roles.of[own->listener];
	return role->parent != NO_THREAD &&
	       graph->roles.of[role->parent].program == role->program &&
	       program->last_answer > own->first_unanswered->end &&
	       !has_share(own->later_requests, CHANCE_SHARE, program->answers);
}

/* Gives the timers of a process's event loop, within a longer wait, the verdict on that. */
static void judge_ticks(struct graph *graph, thread_id client, const struct edge *whole)
{
	PROCESS_EACH (id, graph, client) {
		const edge_list *own = &graph->threads[id].edges;
		for (size_t i = graph_edge_after(graph, id, whole->start);
		     i < own->count && own->items[i].start < whole->end; i++) {
			struct edge *tick = &own->items[i];
			if (tick->rule != WAIT_TIMER || tick->start < whole->start ||
			    !(edge_signs(graph, id, tick) & SIGN_EVENT_LOOP))
				continue;
			tick->rule = whole->rule;
			tick->on = whole->on;
			edge_set_relay(tick, edge_relay(whole));
			tick->is_shared = true;
		}
	}
}

static void blame_silence(struct graph *graph, const struct service *service)
{
	const struct edge *request = service->first_unanswered;
	struct edge whole = {scheduler_end_time(graph->history->trace->scheduler), request->end,
	                     service->listener, NO_ID, .rule = WAIT_FALLEN_SILENT};
	blame_lost_workers(graph, service->listener, &whole);
	judge_ticks(graph, majority_leader(&service->askers).candidate, &whole);
}

/*
 * A server never answers, and its client keeps hanging up when a timer fires. One that only
 * delivers something hangs up soon. Of calls that overlap, few show how long they took.
 */
static void find_abandoned_calls(struct graph *graph, thread_id server)
{
	AUTO_VEC edge_list calls = {0};
	size_t hangups = 0;
	PROCESS_EACH (id, graph, server)
		VEC_EACH (wait, &graph->threads[id].edges) {
			if (wait->rule != WAIT_REQUEST || wait->wake != WAKE_CLOSE ||
			    !is_outside(graph, id, wait->on))
				continue;
			hangups++;
			thread_id client = wait->on;
			const struct edge *request =
				last_request(graph, id, (struct window){0, wait->end});
			if (request && wait->end - request->end >= SHORTEST_TIMEOUT_NS &&
			    timer_behind(graph, &client, wait->end) &&
			    !roles_has_clients(&graph->roles, client))
				vec_push(&calls,
				         (struct edge){wait->end, request->end, client, server,
				                       .rule = WAIT_TIMED_OUT, .has_relay = true});
		}
	if (calls.count < LEAST_REPEATS || FAR_MORE * calls.count <= hangups)
		return;
	VEC_EACH (call, &calls) {
		thread_id client = call->on;
		call->on = NO_THREAD;
		judge_ticks(graph, client, call);
	}
}

void find_silent_servers(struct graph *graph)
{
	const struct thread_role *roles = graph->roles.of;
	AUTO_FREE struct service *services = NEW_ARRAY(struct service, thread_count(graph));
	AUTO_FREE struct service *programs = NEW_ARRAY(struct service, graph->roles.group_count);
	for (thread_id id = 0; id < thread_count(graph); id++) {
		count_answers(graph, id, &services[roles[id].leader]);
		count_answers(graph, id, &programs[roles[id].program]);
	}
	for (thread_id id = 0; id < thread_count(graph); id++)
		if (services[roles[id].leader].answers)
			count_requests(graph, id, &services[roles[id].leader]);
	for (thread_id id = 0; id < thread_count(graph); id++)
		if (has_fallen_silent(graph, &services[id]) &&
		    !is_spare_worker(graph, &services[id], &programs[roles[id].program]))
			blame_silence(graph, &services[id]);
		else if (roles[id].leader == id && !programs[roles[id].program].answers)
			find_abandoned_calls(graph, id);
}

/* Whether a backend replies soon after a call, and the proxy then answers a client at once. */
static bool passes_answer_on(struct graph *graph, thread_id proxy, const struct message *call)
{
	const edge_list *own = &graph->threads[proxy].edges;
	size_t first = graph_edge_after(graph, proxy, call->time);
	for (size_t i = first; i < MIN(own->count, first + MAX_STEPS); i++) {
		const struct edge *wait = &own->items[i];
		if (i > first && wait->end > call->time + LONG_QUEUE_NS)
			break;
		const struct message *next = next_at_once(graph, proxy, wait->end);
		if (next && wait->on != NO_THREAD && share_process(graph, wait->on, call->to))
			return next->is_reply;
	}
	return false;
}

/* A proxy also checks on its backends by the clock, but passes those answers on to nobody. */
void find_late_calls(struct graph *graph, thread_id proxy)
{
	if (!roles_program(&graph->roles, proxy).is_proxy)
		return;
	AUTO_VEC VEC(struct edge *) late = {0};
	size_t calls = 0;
	VEC_EACH (timer, &graph->threads[proxy].edges) {
		const struct message *call =
			timer->rule == WAIT_TIMER && edge_ns(timer) >= LONG_QUEUE_NS
				? next_at_once(graph, proxy, timer->end)
				: NULL;
		if (!call || !is_outside(graph, proxy, call->to) ||
		    !graph_is_client(graph, proxy, call->to))
			continue;
		calls++;
		if (passes_answer_on(graph, proxy, call))
			vec_push(&late, timer);
	}
	if (late.count < LEAST_REPEATS || !has_share(late.count, MOST_SHARE, calls))
		return;
	VEC_EACH (timer, &late)
		(*timer)->rule = WAIT_TIMED_OUT;
}
