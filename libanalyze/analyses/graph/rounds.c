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

/* Whether the dealer woke another of the worker's role without sleeping in between. */
static bool is_dealt_with_others(struct graph *graph, thread_id worker, const struct edge *wait)
{
	const struct graph_thread *dealer = &graph->threads[wait->on];
	const struct edge *turn = edge_before(graph, wait->on, wait->end - 1);
	size_t at = message_after(graph, wait->on, wait->end - 1);
	for (size_t i = at - (at > 0); i < MIN(at + 2, dealer->messages.count); i++) {
		const struct message *other = &dealer->messages.items[i];
		if (other->to != worker &&
		    graph->roles.of[other->to].role == graph->roles.of[worker].role &&
		    edge_before(graph, wait->on, other->time - 1) == turn)
			return true;
	}
	return false;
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

void find_rounds(struct graph *graph)
{
	AUTO_VEC VEC(struct round {
		struct edge *gathering;
		thread_id last;
	}) found = {0};
	for (thread_id id = 0; id < thread_count(graph); id++)
		VEC_EACH (wait, &graph->threads[id].edges) {
			if (edge_ns(wait) < LONG_QUEUE_NS || !is_for_message(wait) ||
			    wait->rule == WAIT_REPLY || !is_dealt_with_others(graph, id, wait) ||
			    !gets_work(graph, id, wait) ||
			    edge_signs(graph, id, wait) & SIGN_SCHEDULER)
				continue;
			explain_futexes(graph, id, wait);
			struct edge *gathering = wait_beside(graph, wait->on, wait);
			thread_id last =
				gathering ? last_of_round(graph, id, wait, gathering) : NO_THREAD;
			if (last != NO_THREAD && had_spare_cpu(graph, wait->start, wait->end))
				vec_push(&found, (struct round){gathering, last});
		}
	VEC_EACH (round, &found) {
		round->gathering->rule = WAIT_ROUND;
		round->gathering->on = round->last;
		round->gathering->ends_turn = round->gathering->is_shared = false;
	}
}
