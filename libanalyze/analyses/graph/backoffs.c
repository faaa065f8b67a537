/* Retries that back off: sleeps at one place that lengthen, with next to nothing between them. */
#include "steps.h"
#include "trace/lock_waits/wait_table.h"

/* Sleeps in a row that may be one backoff. */
struct series {
	const struct edge *last;
	uint64_t first_ns, ns; /* the latter since it was last counted */
	uint64_t vague_ns;     /* likewise */
	unsigned count, increases, doublings, exact_doublings;
	bool is_of_client; /* a well-known one, which sleeps only to try again */
};

/* The sleeps at one stack. */
struct sleeps {
	uint64_t ns;
	uint64_t clear_ns;    /* in series that could hardly be chance */
	uint64_t vague_ns;    /* in those that only doubled a few times... */
	unsigned vague_count; /* ...which is evidence if it happens again and again */
};

static bool about_doubles(uint64_t ns, uint64_t previous_ns)
{
	return 2 * ns >= 3 * previous_ns && ns / 3 <= previous_ns;
}

static bool exactly_doubles(uint64_t ns, uint64_t previous_ns)
{
	return ns >= SHORTEST_TIMEOUT_NS && ns / 2 > previous_ns - previous_ns / 20 &&
	       ns / 2 < previous_ns + previous_ns / 20;
}

/* Java sleeps on a futex and Node in poll, as do queues of timers, so there each must double. */
static bool continues(struct graph *graph, thread_id thread, const struct edge *last,
                      const struct edge *edge)
{
	return last && have_one_stack(graph, thread, edge, last) &&
	       (edge->reason == REASON_SLEEP ? 4 * edge_ns(edge) >= 3 * edge_ns(last)
	                                     : about_doubles(edge_ns(edge), edge_ns(last))) &&
	       (edge->start - last->end <= edge_ns(last) / 4 ||
	        barely_ran(graph->history, thread, last->end, edge->start));
}

static void add_sleep(struct series *series, const struct edge *edge, struct sleeps *place)
{
	uint64_t ns = edge_ns(edge), previous_ns = series->last ? edge_ns(series->last) : 0;
	series->last = edge;
	series->count++;
	series->first_ns = series->first_ns ?: ns;
	series->ns += ns;
	series->vague_ns += ns;
	place->ns += ns;
	if (previous_ns < DELIVERY_NS)
		return;
	series->increases += ns > previous_ns + previous_ns / 3;
	series->doublings = about_doubles(ns, previous_ns) ? series->doublings + 1 : 0;
	series->exact_doublings =
		exactly_doubles(ns, previous_ns) ? series->exact_doublings + 1 : 0;
	if ((series->increases >= LEAST_REPEATS && ns >= BACKOFF_GROWTH * series->first_ns) ||
	    series->exact_doublings >= (series->is_of_client ? 1 : BACKOFF_DOUBLINGS)) {
		place->clear_ns += series->ns;
		series->ns = 0;
	}
	if (series->doublings >= BACKOFF_DOUBLINGS && ns >= SHORTEST_TIMEOUT_NS) {
		place->vague_count += series->vague_ns > ns;
		place->vague_ns += series->vague_ns;
		series->vague_ns = 0;
	}
}

/* Random sleeps lengthen by chance now and then, so most of those at a place must. */
static bool backs_off(const struct sleeps *place)
{
	return 2 * place->clear_ns > place->ns ||
	       (place->vague_count >= LEAST_REPEATS && 2 * place->vague_ns > place->ns);
}

/* Go's monitor thread backs off in the same way while it has nothing to do. */
static bool may_be_retry(struct graph *graph, thread_id thread, const struct edge *edge)
{
	if (edge->rule != WAIT_TIMER || edge_signs(graph, thread, edge) & SIGN_NAPS_WHEN_IDLE)
		return false;
	return edge->reason == REASON_SLEEP || edge->reason == REASON_FUTEX ||
	       edge->reason == REASON_POLL;
}

/* A few sleeps at either end of the capture may be part of a backoff, and count for neither side.
 */
static void leave_out_if_cut(const struct series *series, struct sleeps *place)
{
	place->ns -= series->count <= LEAST_REPEATS ? MIN(series->ns, series->vague_ns) : 0;
}

void find_backoffs(struct graph *graph, thread_id thread)
{
	SCOPED(int_map) of_stack = {0};
	AUTO_VEC VEC(struct sleeps) places = {0};
	struct series series = {0};
	bool is_client = graph->roles.of[thread].known_as.sort == PROGRAM_CLIENT;
	size_t latest = 0, series_count = 0;
	VEC_EACH (edge, &graph->threads[thread].edges) {
		if (!may_be_retry(graph, thread, edge))
			continue;
		if (!continues(graph, thread, series.last, edge)) {
			if (series_count++ == 1)
				leave_out_if_cut(&series, &places.items[latest]);
			series = (struct series){.is_of_client = is_client};
		}
		latest = int_map_place(&of_stack, edge_stack(graph, thread, edge));
		add_sleep(&series, edge, vec_slot(&places, latest));
	}
	if (series_count > 1 && series.increases)
		leave_out_if_cut(&series, &places.items[latest]);
	bool has_any = false;
	VEC_EACH (place, &places)
		has_any |= backs_off(place);
	if (!has_any)
		return;
	VEC_EACH (edge, &graph->threads[thread].edges) {
		uint32_t place = int_map_id(&of_stack, edge_stack(graph, thread, edge));
		bool is_cut_off = edge->rule == WAIT_IDLE &&
		                  edge != graph->threads[thread].edges.items &&
		                  edge[-1].rule == WAIT_BACKOFF && edge->is_open;
		if ((edge->rule == WAIT_TIMER || is_cut_off) && place != NO_ID &&
		    backs_off(&places.items[place]))
			edge->rule = WAIT_BACKOFF;
	}
}
