/*
 * A semaphore's permits go from waiter to waiter as a lock does, and may have been taken for one.
 * But nobody else hands a lock on between the times that one thread gets it and passes it on.
 */
#include "steps.h"

struct handoff {
	uint64_t place;
	struct edge *edge;
	thread_id waiter;
};

static int by_place_and_end(const void *a, const void *b)
{
	const struct handoff *left = a, *right = b;
	return COMPARE(left->place, right->place) ?: COMPARE(left->edge->end, right->edge->end) ?: COMPARE(left->waiter, right->waiter);
}

static bool is_handoff(const struct graph *graph, thread_id thread, const struct edge *edge)
{
	return edge->on != NO_THREAD &&
	       graph->roles.of[edge->on].crew == graph->roles.of[thread].crew &&
	       (edge->rule == WAIT_PERMIT ||
	        (edge->rule == WAIT_LOCK &&
	         lock_index_awaited(graph->locks, edge->object)->kind == LOCK_HANDOFF));
}

/* A lock, if it has an address; else the waiter's crew and stack. */
static uint64_t place_of(const struct graph *graph, thread_id thread, const struct edge *edge)
{
	lock_id lock =
		edge->rule == WAIT_LOCK ? lock_index_lock(graph->locks, edge->object) : NO_ID;
	return lock != NO_ID && lock_index_identity(graph->locks, lock)->evidence != BY_WAKER_CHAIN
	               ? pair_key(NO_ID, lock)
	               : pair_key(graph->roles.of[thread].crew, edge_stack(graph, thread, edge));
}

static void judge_place(const struct handoff *handoffs, size_t count)
{
	SCOPED(int_map) latest_taken = {0};
	size_t overlaps = 0, queued_overlaps = 0, relays = 0;
	for (size_t i = 0; i < count; i++) {
		uint32_t taken = int_map_id(&latest_taken, handoffs[i].edge->on);
		bool overlaps_another = taken != NO_ID && taken + 1 < i;
		overlaps += overlaps_another;
		/* Otherwise the giver may have let go since, when nobody was waiting. */
		queued_overlaps +=
			overlaps_another && handoffs[i].edge->start < handoffs[i - 1].edge->end;
		relays += taken != NO_ID && taken + 1 == i;
		int_map_set_id(&latest_taken, handoffs[i].edge->on, NO_ID);
		int_map_set_id(&latest_taken, handoffs[i].waiter, i);
	}
	/* A permit that is held briefly goes on before any other does. */
	bool are_several =
		2 * overlaps > count || (queued_overlaps >= LEAST_REPEATS &&
	                                 has_share(queued_overlaps, CHANCE_SHARE, count));
	for (size_t i = 0; i < count; i++) {
		struct edge *edge = handoffs[i].edge;
		if (are_several) {
			edge->rule = WAIT_PERMIT;
			edge->object = NO_ID;
		} else if (edge->rule == WAIT_PERMIT && 2 * relays > count) {
			edge->rule = WAIT_HELD_UP;
			edge->object = NO_ID;
		}
	}
}

void find_permits(struct graph *graph)
{
	AUTO_VEC VEC(struct handoff) handoffs = {0};
	for (thread_id id = 0; id < thread_count(graph); id++)
		VEC_EACH (edge, &graph->threads[id].edges)
			if (is_handoff(graph, id, edge) && edge_ns(edge) >= LONG_QUEUE_NS)
				vec_push(&handoffs,
				         (struct handoff){place_of(graph, id, edge), edge, id});
	vec_sort(&handoffs, by_place_and_end);
	for (size_t first = 0, end = 0; first < handoffs.count; first = end) {
		while (end < handoffs.count &&
		       handoffs.items[end].place == handoffs.items[first].place)
			end++;
		judge_place(handoffs.items + first, end - first);
	}
}
