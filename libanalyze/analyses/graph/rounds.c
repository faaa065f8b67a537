/*
 * A thread that deals work out to several equals, and gathers all their results before it deals
 * again, is as slow as the last of them, while the others idle.
 */
#include "steps.h"
#include "trace/lock_waits/wait_table.h"

/* Between a worker and the last, there are a few threads of the dealer and of the pool. */
enum { MOST_HELPERS = 8 };

static bool is_for_message(const struct edge *edge)
{
	return edge->on != NO_THREAD &&
	       (edge->rule == WAIT_TURNS || edge->rule == WAIT_REQUEST ||
	        edge->rule == WAIT_REPLY || edge->rule == WAIT_FUTEX || edge->rule == WAIT_POOL);
}

/* A parent's threads may have the name of its workers. */
static bool is_equal_of(const struct graph *graph, thread_id worker, thread_id other)
{
	const struct thread_role *roles = graph->roles.of;
	return roles[other].role == roles[worker].role &&
	       roles[other].leader != roles[worker].parent;
}

/* Workers may also be named after their parts, as "zone-north" and "zone-south" are. */
static bool is_teammate_of(const struct graph *graph, thread_id worker, thread_id other)
{
	const struct thread_role *own = &graph->roles.of[worker], *its = &graph->roles.of[other];
	return is_equal_of(graph, worker, other) ||
	       (own->stem == its->stem &&
	        (own->pid == its->pid ? other != own->leader
	                              : own->parent == its->parent && own->parent != NO_THREAD));
}

/* When each worker was woken for input, in order of stem and time. */
struct deals {
	VEC(struct deal {
		uint64_t time;
		uint32_t stem;
		thread_id worker;
	}) list;
};

static int by_stem_and_time(const void *a, const void *b)
{
	const struct deal *left = a, *right = b;
	return COMPARE(left->stem, right->stem) ?: COMPARE(left->time, right->time) ?: COMPARE(left->worker, right->worker);
}

/* A worker's wait for its next job. */
struct rest {
	struct edge *wait;
	struct edge *gathering; /* a dealer's wait meanwhile for the `last` of them; or NULL */
	thread_id worker, last;
	unsigned dealt;
};

/* How many of a worker's team were woken at about the end of its wait. */
static unsigned count_dealt(const struct graph *graph, const struct deals *deals,
                            const struct rest *rest)
{
	thread_id worker = rest->worker;
	const struct edge *wait = rest->wait;
	bool are_named_apart = rest->gathering && !is_equal_of(graph, worker, rest->last);
	const struct deal key = {wait->end, graph->roles.of[worker].stem, worker},
			  *first = deals->list.items,
			  *own = bsearch(&key, first, deals->list.count, sizeof key,
	                                 by_stem_and_time);
	size_t at = own - first;
	uint64_t slack = (uint64_t)(CHANCE_SHARE * (double)edge_ns(wait));
	SCOPED(int_map) workers = {0};
	for (size_t i = at - MIN(at, MAX_STEPS); i < MIN(at + MAX_STEPS, deals->list.count); i++)
		if ((are_named_apart ? is_teammate_of : is_equal_of)(graph, worker,
		                                                     first[i].worker) &&
		    first[i].time + slack >= wait->end && first[i].time <= wait->end + slack)
			int_map_set(&workers, first[i].worker, true);
	return workers.count;
}

static bool mostly_coincide(const struct edge *a, const struct edge *b)
{
	return 2 * window_clip((struct window){a->start, a->end}, b->start, b->end) >
	       MAX(edge_ns(a), edge_ns(b));
}

/*
 * Follows a worker's wait, through the threads that deal and gather, to an equal that was at work
 * when it finished. Of those threads, the main one or else the first has the delay.
 */
static bool find_last(struct graph *graph, thread_id worker, const struct edge *wait,
                      struct rest *found)
{
	const struct thread_role *roles = graph->roles.of;
	const struct edge *edge = wait;
	int32_t dealer = UNKNOWN_ID;
	for (int hops = 0; hops < MOST_HELPERS; hops++) {
		thread_id thread = edge->on;
		struct edge *own = graph_edge_at(graph, thread, wait->start + edge_ns(wait) / 2);
		if (!own || !is_for_message(own) || own->end > edge->end) {
			const struct edge *before = graph_edge_at(graph, thread, wait->start);
			found->last = thread;
			return is_teammate_of(graph, worker, thread) && thread != worker &&
			       found->gathering && !(before && before->ends_turn) &&
			       was_busy(graph, thread, wait->start, edge->end);
		}
		edge = own;
		if (is_equal_of(graph, worker, thread))
			continue;
		if ((found->gathering && roles[thread].pid != dealer) ||
		    !mostly_coincide(own, wait))
			break;
		dealer = roles[thread].pid;
		if (!found->gathering || roles[thread].leader == thread)
			found->gathering = own;
	}
	return false;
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

/*
 * One of a herd that a single request wakes only looks, and sleeps again. A listener hands it on,
 * to another thread than its waker.
 */
static bool gets_work(struct graph *graph, thread_id worker, const struct edge *wait)
{
	const struct message *next = next_at_once(graph, worker, wait->end);
	if (next && next->to != wait->on && edge_signs(graph, worker, wait) & SIGN_EVENT_LOOP &&
	    share_process(graph, next->to, worker))
		return false;
	const edge_list *own = &graph->threads[worker].edges;
	return wait + 1 == own->items + own->count || !wait[1].ends_turn ||
	       !barely_ran(graph->history, worker, wait->end, wait[1].start);
}

static void list_deals(struct graph *graph, const struct int_map *stems, struct deals *deals)
{
	for (thread_id id = 0; id < thread_count(graph); id++) {
		uint32_t stem = graph->roles.of[id].stem;
		if (!int_map_get(stems, stem))
			continue;
		VEC_EACH (wait, &graph->threads[id].edges)
			if (is_for_message(wait))
				vec_push(&deals->list, (struct deal){wait->end, stem, id});
	}
	vec_sort(&deals->list, by_stem_and_time);
}

void find_rounds(struct graph *graph)
{
	AUTO_VEC VEC(struct rest) rests = {0};
	SCOPED(int_map) stems = {0}, done = {0};
	for (thread_id id = 0; id < thread_count(graph); id++)
		VEC_EACH (wait, &graph->threads[id].edges) {
			if (edge_ns(wait) < LONG_QUEUE_NS || !is_for_message(wait) ||
			    wait->rule == WAIT_REPLY ||
			    edge_signs(graph, id, wait) & SIGN_SCHEDULER ||
			    !gets_work(graph, id, wait))
				continue;
			struct rest rest = {wait, .worker = id};
			if (!find_last(graph, id, wait, &rest) ||
			    !had_spare_cpu(graph, wait->start, wait->end))
				rest.gathering = NULL;
			if (!rest.gathering && wait->rule != WAIT_FUTEX)
				continue;
			vec_push(&rests, rest);
			int_map_set(&stems, graph->roles.of[id].stem, true);
		}
	AUTO_VEC struct deals deals = {0};
	list_deals(graph, &stems, &deals);
	VEC_EACH (rest, &rests) {
		rest->dealt = count_dealt(graph, &deals, rest);
		if (rest->dealt > 1)
			explain_futexes(graph, rest->worker, rest->wait);
		int_map_add(&done, (uintptr_t)rest->gathering, 1);
	}
	/* It is a straggler once half of them are done. */
	VEC_EACH (rest, &rests)
		if (rest->gathering && rest->dealt > 1 &&
		    2 * int_map_get(&done, (uintptr_t)rest->gathering) >= rest->dealt) {
			rest->gathering->rule = WAIT_ROUND;
			rest->gathering->on = rest->last;
			rest->gathering->ends_turn = rest->gathering->is_shared = false;
		}
}
