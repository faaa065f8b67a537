/*
 * Threads of one role that wake each other may be an idle pool, or wait at a barrier or for the
 * permit of a semaphore. Names say so where there are any, and otherwise the pattern of wakeups
 * does.
 */
#include "frames/runtimes.h"
#include "steps.h"
#include "trace/lock_waits/wait_table.h"

static bool is_from_peer(struct graph *graph, thread_id thread, const struct edge *edge)
{
	if (!edge || edge->on == NO_THREAD ||
	    (edge->rule != WAIT_TURNS && edge->rule != WAIT_FUTEX && edge->rule != WAIT_REPLY &&
	     edge->rule != WAIT_REQUEST && edge->rule != WAIT_PERMIT && edge->rule != WAIT_BARRIER))
		return false;
	const struct thread_role *own = &graph->roles.of[thread],
				 *other = &graph->roles.of[edge->on];
	return own->program == other->program &&
	       (edge->reason == REASON_FUTEX || edge->purpose == PURPOSE_SEMAPHORE) &&
	       (own->role == other->role ||
	        edge_signs(graph, thread, edge) & (SIGN_BARRIER | SIGN_TEAM));
}

/* The idle threads of a scheduler wake each other whenever there is a task to steal. */
static bool runs_tasks(struct graph *graph, thread_id thread, const struct edge *edge)
{
	for (size_t i = 0; i < RUNTIME_COUNT; i++)
		if (starts_with_any_of(thread_actor(graph->history->trace, thread).comm,
		                       runtimes[i].schedulers))
			return true;
	return edge_signs(graph, thread, edge) & SIGN_SCHEDULER;
}

/* Who let a waiter go, and when. Threads that only passed the wakeup on are skipped. */
static struct message release_of(struct graph *graph, const struct edge *wait)
{
	struct message release = {wait->end, .to = wait->on};
	for (int hops = 0; hops < MAX_STEPS; hops++) {
		const struct edge *own = edge_before(graph, release.to, release.time);
		if (!own || own->end <= wait->start || own->on == NO_THREAD ||
		    own->reason != REASON_FUTEX ||
		    !barely_ran(graph->history, release.to, own->end, release.time))
			break;
		release = (struct message){own->end, .to = own->on};
	}
	return release;
}

/* Whether the thread went on to do some work, and did not just look and sleep again. */
static bool goes_to_work(struct graph *graph, thread_id thread, const struct edge *wait)
{
	const edge_list *own = &graph->threads[thread].edges;
	const struct edge *next = wait + 1;
	for (; next < own->items + own->count && is_from_peer(graph, thread, next) &&
	       barely_ran(graph->history, thread, next[-1].end, next->start);
	     next++)
		/* On its way out of a barrier, it may meet the others at that barrier's own lock.
		 */
		if (next == wait + MAX_STEPS ||
		    has_share(next->end - wait->end, CHANCE_SHARE, edge_ns(wait)))
			return false;
	return true;
}

/* A permit goes round: its holder got it from a third thread, and the waiter gives it to a fourth.
 */
static bool passes_permit(struct graph *graph, thread_id thread, const struct edge *wait,
                          struct message release)
{
	const struct graph_thread *holder = &graph->threads[release.to],
				  *own = &graph->threads[thread];
	const struct edge *taken = NULL;
	size_t before = graph_edge_after(graph, release.to, release.time);
	for (size_t back = 1; !taken && back <= MIN(before, MAX_STEPS); back++) {
		const struct edge *edge = &holder->edges.items[before - back];
		if (is_from_peer(graph, release.to, edge))
			taken = edge;
		else if (edge->ends_turn && is_listening(graph, release.to, edge))
			return false;
	}
	size_t first = message_after(graph, thread, wait->end);
	for (size_t i = first; taken && i < MIN(own->messages.count, first + MAX_STEPS); i++) {
		const struct message *next = &own->messages.items[i];
		if (is_from_peer(graph, next->to, edge_before(graph, next->to, next->time)) &&
		    !barely_ran(graph->history, thread, wait->end, next->time))
			return next->to != release.to && taken->on != thread;
	}
	return false;
}

/*
 * An interpreter's own lock hides who gave what to whom. But a call that ends in one thread, and
 * so begins in another, is one of a limited number. One that adds a job to a pool goes on calling.
 */
static bool takes_over_call(struct graph *graph, thread_id thread, const struct edge *wait,
                            struct message release)
{
	const struct edge *ended = call_before(graph, release.to, release.time),
			  *begun = long_wait_from(graph, thread, wait + 1, 1);
	if (!ended || !begun)
		return false;
	const struct edge *next = long_wait_from(graph, release.to, ended + 1, 1);
	stack_id call = edge_stack(graph, release.to, ended);
	return edge_stack(graph, thread, begun) == call &&
	       !(next && edge_stack(graph, release.to, next) == call);
}

struct peer_wait {
	struct edge *edge;
	thread_id thread;
	struct message release;
	uint64_t group;
};

/* The same threads may wait for a permit, within a request or behind a call, and for work. */
static uint64_t group_of(const struct thread_role *role, bool is_in_request)
{
	return pair_key(role->program, 2 * role->role + is_in_request);
}

/* Whether a release let another waiter go to work too, at the same moment. */
static bool is_broadcast(struct graph *graph, struct message release, thread_id waiter)
{
	const struct graph_thread *own = &graph->threads[release.to];
	size_t at = message_after(graph, release.to, release.time - 1);
	for (size_t i = at - (at > 0); i < MIN(at + 2, own->messages.count); i++) {
		const struct message *other = &own->messages.items[i];
		const struct edge *wait = edge_before(graph, other->to, other->time);
		if (other->to != waiter && is_from_peer(graph, other->to, wait) &&
		    other->time - release.time + DELIVERY_NS < 2 * DELIVERY_NS &&
		    goes_to_work(graph, other->to, wait))
			return true;
	}
	return false;
}

static enum wait_rule judge_signal(struct graph *graph, thread_id thread, const struct edge *wait,
                                   struct message release)
{
	if (edge_signs(graph, thread, wait) & SIGN_BARRIER)
		return WAIT_BARRIER;
	if (edge_signs(graph, thread, wait) & SIGN_TEAM)
		return was_busy(graph, release.to, wait->start, release.time) ? WAIT_BARRIER
		                                                              : WAIT_IDLE;
	if (runs_tasks(graph, thread, wait) || !goes_to_work(graph, thread, wait) ||
	    release.to == thread ||
	    graph->roles.of[release.to].role != graph->roles.of[thread].role)
		return WAIT_IDLE;
	if (takes_over_call(graph, thread, wait, release))
		return WAIT_PERMIT;
	if (is_broadcast(graph, release, thread)) {
		/* An event loop that wakes its helpers is not one of their number. */
		if (graph->roles.of[release.to].has_event_loop ||
		    !was_busy(graph, release.to, wait->start, release.time))
			return WAIT_IDLE;
		/* Requests do not meet at barriers, but some semaphores wake all their waiters. */
		return is_within_request(graph, thread, wait) ? WAIT_PERMIT : WAIT_BARRIER;
	}
	return passes_permit(graph, thread, wait, release) ? WAIT_PERMIT : WAIT_IDLE;
}

/* One wait may look like either by chance, so most of a role's waiting for its peers must agree. */
void find_peer_waits(struct graph *graph)
{
	AUTO_VEC VEC(struct peer_wait) waits = {0};
	SCOPED(int_map) all_ns = {0}, barrier_ns = {0}, permit_ns = {0};
	for (thread_id id = 0; id < thread_count(graph); id++)
		VEC_EACH (edge, &graph->threads[id].edges) {
			if (edge_ns(edge) < ORDINARY_CPU_WAIT_NS || !is_from_peer(graph, id, edge))
				continue;
			struct message release = release_of(graph, edge);
			enum wait_rule rule = judge_signal(graph, id, edge, release);
			bool is_in_request = is_within_request(graph, id, edge) ||
			                     call_before(graph, release.to, release.time);
			uint64_t group = group_of(&graph->roles.of[id], is_in_request);
			vec_push(&waits, (struct peer_wait){edge, id, release, group});
			/* A fair semaphore also wakes the next in line, who only goes on waiting.
			 */
			if (is_in_request && !goes_to_work(graph, id, edge))
				continue;
			int_map_add(&all_ns, group, edge_ns(edge));
			if (rule != WAIT_IDLE)
				int_map_add(rule == WAIT_BARRIER ? &barrier_ns : &permit_ns, group,
				            edge_ns(edge));
		}
	VEC_EACH (wait, &waits) {
		uint64_t key = wait->group, half = int_map_get(&all_ns, key) / 2;
		struct edge *edge = wait->edge;
		bool is_barrier = int_map_get(&barrier_ns, key) > half;
		if (!is_barrier && int_map_get(&permit_ns, key) <= half)
			continue;
		/* With no CPU to spare, the others would only have taken the last one's. */
		edge->rule =
			!is_barrier ? edge_ns(edge) < LONG_QUEUE_NS ? WAIT_BRIEF_QUEUE : WAIT_PERMIT
			: had_spare_cpu(graph, edge->start, edge->end) ? WAIT_BARRIER
								       : WAIT_UNDER_WAY;
		edge->on = wait->release.to;
		edge->ends_turn = false;
		if (edge->rule == WAIT_BARRIER)
			join_ticks(graph, wait->thread, edge, 0);
	}
	for (thread_id id = 0; barrier_ns.count && id < thread_count(graph); id++)
		drop_joined(graph, id);
}
