/*
 * A thread that deals work out to several equals, and gathers all their results before it deals
 * again, is as slow as the last of them, while the others idle.
 */
#include "steps.h"
#include "trace/lock_waits/wait_table.h"

static bool is_for_message(const struct edge *edge)
{
	return edge->on != NO_THREAD && (edge->rule == WAIT_TURNS || edge->rule == WAIT_REQUEST ||
	                                 edge->rule == WAIT_REPLY || edge->rule == WAIT_FUTEX);
}

/* How many of the worker's role the dealer woke without sleeping in between. */
static unsigned count_dealt(struct graph *graph, thread_id worker, const struct edge *wait)
{
	const struct graph_thread *dealer = &graph->threads[wait->on];
	size_t sleep = graph_edge_after(graph, wait->on, wait->end - 1),
	       first = sleep ? message_after(graph, wait->on,
	                                     dealer->edges.items[sleep - 1].end - 1)
	                     : 0;
	uint64_t until = sleep < dealer->edges.count
	                         ? dealer->edges.items[sleep].start + DELIVERY_NS
	                         : NO_TIME;
	unsigned count = 1;
	for (size_t i = first; i < MIN(first + MAX_STEPS, dealer->messages.count) &&
	                       dealer->messages.items[i].time <= until;
	     i++) {
		thread_id other = dealer->messages.items[i].to;
		count += other != worker &&
		         graph->roles.of[other].role == graph->roles.of[worker].role;
	}
	return count;
}

/* A thread's wait for a message that mostly coincides with another wait; or NULL. */
static struct edge *wait_beside(struct graph *graph, thread_id thread, const struct edge *other)
{
	struct edge *wait = graph_edge_at(graph, thread, other->start + edge_ns(other) / 2);
	return wait && is_for_message(wait) && wait->end <= other->end &&
	                       2 * (wait->end - MAX(wait->start, other->start)) >
	                               MAX(edge_ns(other), edge_ns(wait))
	               ? wait
	               : NULL;
}

/* The worker's equal that was at work when it finished, and that the dealer then waited for. */
static thread_id last_of_round(struct graph *graph, thread_id worker, const struct edge *wait,
                               const struct edge *gathering)
{
	const struct thread_role *roles = graph->roles.of;
	/* Results may come through a thread of the dealer's that collects them. */
	if (roles[gathering->on].role != roles[worker].role &&
	    roles[gathering->on].pid == roles[wait->on].pid)
		gathering = wait_beside(graph, gathering->on, wait);
	if (!gathering || gathering->on == worker ||
	    roles[gathering->on].role != roles[worker].role)
		return NO_THREAD;
	const struct edge *before = graph_edge_at(graph, gathering->on, wait->start);
	return !(before && before->ends_turn) &&
	                       was_busy(graph, gathering->on, wait->start, gathering->end)
	               ? gathering->on
	               : NO_THREAD;
}

/* A lock's holder wakes several too, but does not go on to wait for one of them. */
static void explain_futexes(struct graph *graph, thread_id worker, struct edge *wait)
{
	const edge_list *own = &graph->threads[wait->on].edges;
	size_t at = graph_edge_after(graph, wait->on, wait->end);
	struct edge *next = at < own->count ? &own->items[at] : NULL;
	if (!next || !is_for_message(next) ||
	    graph->roles.of[next->on].role != graph->roles.of[worker].role)
		return;
	if (wait->rule == WAIT_FUTEX)
		wait->rule = WAIT_REQUEST;
	if (next->rule == WAIT_FUTEX) {
		next->rule = WAIT_REPLY;
		next->object = NO_ID;
		next->ends_turn = false;
	}
}

/* One of a herd that a single request wakes only looks, and sleeps again. */
static bool gets_work(struct graph *graph, thread_id worker, const struct edge *wait)
{
	const edge_list *own = &graph->threads[worker].edges;
	return wait + 1 == own->items + own->count || !wait[1].ends_turn ||
	       !barely_ran(graph->history, worker, wait->end, wait[1].start);
}

/* A worker that was done while the dealer waited for another. */
struct early_finish {
	struct edge *gathering;
	thread_id last;
	unsigned dealt;
};

static void study_wait(struct graph *graph, thread_id worker, struct edge *wait,
                       struct early_finish *found)
{
	found->dealt = count_dealt(graph, worker, wait);
	if (found->dealt < 2 || !gets_work(graph, worker, wait) ||
	    edge_signs(graph, worker, wait) & SIGN_SCHEDULER)
		return;
	explain_futexes(graph, worker, wait);
	found->gathering = wait_beside(graph, wait->on, wait);
	if (found->gathering && had_spare_cpu(graph, wait->start, wait->end))
		found->last = last_of_round(graph, worker, wait, found->gathering);
}

void find_rounds(struct graph *graph)
{
	AUTO_VEC VEC(struct early_finish) finishes = {0};
	SCOPED(int_map) done = {0};
	for (thread_id id = 0; id < thread_count(graph); id++)
		VEC_EACH (wait, &graph->threads[id].edges) {
			struct early_finish found = {.last = NO_THREAD};
			if (edge_ns(wait) >= LONG_QUEUE_NS && is_for_message(wait) &&
			    wait->rule != WAIT_REPLY)
				study_wait(graph, id, wait, &found);
			if (found.last == NO_THREAD)
				continue;
			vec_push(&finishes, found);
			int_map_add(&done, (uintptr_t)found.gathering, 1);
		}
	/* It is a straggler once half of them are done. */
	VEC_EACH (finish, &finishes)
		if (2 * int_map_get(&done, (uintptr_t)finish->gathering) >= finish->dealt) {
			finish->gathering->rule = WAIT_ROUND;
			finish->gathering->on = finish->last;
			finish->gathering->ends_turn = finish->gathering->is_shared = false;
		}
}
