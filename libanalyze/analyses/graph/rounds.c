/*
 * A thread that deals work out to several equals, and gathers all their results before it deals
 * again, is a barrier to them. Those that are done early wait for the last.
 */
#include "steps.h"
#include "trace/lock_waits/wait_table.h"

static bool is_for_input(const struct edge *edge)
{
	return edge->on != NO_THREAD &&
	       (edge->rule == WAIT_TURNS || edge->rule == WAIT_REQUEST || edge->rule == WAIT_FUTEX);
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

/* A thread's wait for a message that took up most of another wait; or NULL. */
static const struct edge *main_wait(struct graph *graph, thread_id thread, const struct edge *outer)
{
	const struct edge *wait = graph_edge_at(graph, thread, outer->start + edge_ns(outer) / 2);
	return wait &&
	                       (is_for_input(wait) ||
	                        (wait->rule == WAIT_REPLY && wait->on != NO_THREAD)) &&
	                       wait->end <= outer->end &&
	                       2 * (wait->end - MAX(wait->start, outer->start)) > edge_ns(outer)
	               ? wait
	               : NULL;
}

/* The worker's equal that was at work when it finished, and that the dealer then waited for. */
static thread_id last_of_round(struct graph *graph, thread_id worker, const struct edge *wait)
{
	const struct thread_role *roles = graph->roles.of;
	const struct edge *gathering = main_wait(graph, wait->on, wait);
	/* Results may come through a thread of the dealer's that collects them. */
	if (gathering && roles[gathering->on].role != roles[worker].role &&
	    roles[gathering->on].pid == roles[wait->on].pid)
		gathering = main_wait(graph, gathering->on, wait);
	if (!gathering || gathering->on == worker ||
	    roles[gathering->on].role != roles[worker].role)
		return NO_THREAD;
	const struct edge *before = graph_edge_at(graph, gathering->on, wait->start);
	return !(before && before->ends_turn) &&
	                       was_busy(graph, gathering->on, wait->start, gathering->end)
	               ? gathering->on
	               : NO_THREAD;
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
	AUTO_VEC VEC(struct early {
		struct edge *wait;
		thread_id last;
	}) found = {0};
	for (thread_id id = 0; id < thread_count(graph); id++)
		VEC_EACH (wait, &graph->threads[id].edges) {
			if (edge_ns(wait) < LONG_QUEUE_NS || !is_for_input(wait) ||
			    !is_dealt_with_others(graph, id, wait) || !gets_work(graph, id, wait) ||
			    edge_signs(graph, id, wait) & SIGN_SCHEDULER)
				continue;
			thread_id last = last_of_round(graph, id, wait);
			if (last != NO_THREAD && had_spare_cpu(graph, wait->start, wait->end))
				vec_push(&found, (struct early){wait, last});
		}
	VEC_EACH (early, &found) {
		early->wait->rule = WAIT_BARRIER;
		early->wait->on = early->last;
		early->wait->ends_turn = false;
	}
}
