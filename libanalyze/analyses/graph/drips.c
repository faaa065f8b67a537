/*
 * A busy thread that lets one waiter go after each of its jobs, while the others sleep on, holds no
 * lock: a release would let them all through. They queue for it, or for room in its queue,
 * in its own process or through a broker.
 */
#include "steps.h"
#include "trace/lock_waits/wait_table.h"

struct drip {
	struct edge *wait;
	thread_id waiter;
	enum wait_rule rule; /* if it is one */
};

static int by_worker_and_end(const void *a, const void *b)
{
	const struct drip *left = a, *right = b;
	return COMPARE(left->wait->on, right->wait->on) ?: COMPARE(left->wait->end, right->wait->end) ?: COMPARE(left->waiter, right->waiter);
}

static bool is_for_worker(const struct graph *graph, thread_id thread, const struct edge *wait)
{
	const struct thread_role *roles = graph->roles.of;
	if (wait->rule == WAIT_BROKERED)
		return true;
	return wait->rule != WAIT_IDLE && wait->reason == REASON_FUTEX && wait->on != NO_THREAD &&
	       edge_ns(wait) >= LONG_QUEUE_NS && share_process(graph, wait->on, thread) &&
	       roles[wait->on].role != roles[thread].role;
}

/* An idle worker is woken in the same way for its next job, but does more with that than sleep. */
static enum wait_rule rule_if_dripped(struct graph *graph, thread_id thread,
                                      const struct edge *wait)
{
	const struct edge *next = long_wait_from(graph, thread, wait + 1, 1);
	/* One that only looked, and slept again, has lost a lock to its holder. */
	if (next && next->on == wait->on &&
	    barely_ran(graph->history, thread, wait->end, next->start))
		return NO_VERDICT;
	if (wait->rule == WAIT_HELD_UP ||
	    (wait->rule == WAIT_LOCK &&
	     lock_index_awaited(graph->locks, wait->object)->kind == LOCK_HANDOFF))
		return WAIT_QUEUE;
	bool keeps_schedule = next && next->rule == WAIT_TIMER && next->reason == REASON_SLEEP &&
	                      FAR_MORE * (next->start - wait->end) < edge_ns(next);
	if (wait->rule == WAIT_BROKERED)
		return keeps_schedule || is_within_request(graph, thread, wait) ? WAIT_QUEUE
		                                                                : NO_VERDICT;
	return (wait->rule == WAIT_TURNS || wait->rule == WAIT_FUTEX) && keeps_schedule
	               ? WAIT_BACKPRESSURE
	               : NO_VERDICT;
}

static void judge_worker(struct graph *graph, const struct drip *drips, size_t count)
{
	int64_t excess_ns = 0;
	for (size_t i = 1; i < count; i++) {
		const struct edge *wait = drips[i].wait, *previous = drips[i - 1].wait;
		bool slept_on = drips[i - 1].rule != NO_VERDICT && previous->end > wait->start &&
		                wait->end - previous->end > LONG_QUEUE_NS / FAR_MORE;
		bool drips_too = slept_on && drips[i].rule != NO_VERDICT &&
		                 was_busy(graph, wait->on, wait->start, wait->end);
		excess_ns += (int64_t)edge_ns(wait) * (drips_too ? 1 : -1);
	}
	for (size_t i = 0; excess_ns > 0 && i < count; i++) {
		if (drips[i].rule == NO_VERDICT)
			continue;
		drips[i].wait->rule = drips[i].rule;
		drips[i].wait->object = NO_ID;
		drips[i].wait->ends_turn = false;
	}
}

void find_drips(struct graph *graph)
{
	AUTO_VEC VEC(struct drip) drips = {0};
	for (thread_id id = 0; id < thread_count(graph); id++)
		VEC_EACH (wait, &graph->threads[id].edges)
			if (is_for_worker(graph, id, wait))
				vec_push(&drips,
				         (struct drip){wait, id, rule_if_dripped(graph, id, wait)});
	vec_sort(&drips, by_worker_and_end);
	for (size_t first = 0, end = 0; first < drips.count; first = end) {
		while (end < drips.count &&
		       drips.items[end].wait->on == drips.items[first].wait->on)
			end++;
		judge_worker(graph, drips.items + first, end - first);
	}
}
