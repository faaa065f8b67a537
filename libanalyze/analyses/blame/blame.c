/* Chooses the time that is walked, and keeps the victims' sums. */
#include "attribution.h"
#include "model/thresholds.h"

static const struct via nobody = {{NO_THREAD, NO_THREAD, NO_THREAD}};

static struct context outermost(unsigned flags)
{
	return (struct context){NO_ID,     NO_THREAD,        NO_STACK,      NO_ID,
	                        NO_THREAD, UNKNOWN_PRIORITY, .flags = flags};
}

static struct attribution *attribution_of(struct blame *blame)
{
	if (!blame->attribution) {
		blame->attribution = NEW_ARRAY(struct attribution, 1);
		*blame->attribution = (struct attribution){
			blame, blame->graph,
			.is_on_path = NEW_ARRAY(bool, blame->graph->history->threads.count),
			.last_roots = NEW_ARRAY(struct last_root,
		                                blame->graph->history->threads.count + 1)};
	}
	return blame->attribution;
}

void blame_deinit(struct blame *blame)
{
	VEC_EACH (cause, &blame->causes) {
		vec_deinit(&cause->losses);
		vec_deinit(&cause->suspects);
		free(cause->brief_ns);
	}
	vec_deinit(&blame->causes);
	vec_deinit(&blame->losses);
	vec_deinit(&blame->suspects);
	vec_deinit(&blame->in_time);
	int_map_deinit(&blame->via_ns);
	interner_deinit(&blame->cause_keys);
	interner_deinit(&blame->suspect_keys);
	int_map_deinit(&blame->loss_places);
	struct attribution *attribution = blame->attribution;
	if (!attribution)
		return;
	VEC_EACH (total, &attribution->of_cause)
		vec_deinit(&total->totals);
	vec_deinit(&attribution->of_cause);
	vec_deinit(&attribution->crowd_causes);
	vec_deinit(&attribution->demands);
	vec_deinit(&attribution->levels);
	vec_deinit(&attribution->shares);
	interner_deinit(&attribution->contexts);
	free(attribution->is_on_path);
	free(attribution->last_roots);
	free(attribution);
}

/* With many causes each bucket is a cache miss, so it is fetched now and added to later. */
static void add_soon(struct attribution *attribution, uint64_t *sum, uint64_t ns)
{
	struct addition *due =
		&attribution->due[attribution->additions++ % COUNT_OF(attribution->due)];
	if (due->sum)
		*due->sum += due->ns;
	*due = (struct addition){sum, ns};
	__builtin_prefetch(sum);
}

static void add_to_bucket(struct blame *blame, uint32_t loss, struct window wait, uint64_t ns)
{
	uint64_t middle = MAX(wait.from + (wait.to - wait.from) / 2, blame->buckets.from);
	uint32_t bucket =
		MIN((middle - blame->buckets.from) /
	                    ((blame->buckets.to - blame->buckets.from) / TIME_BUCKETS + 1),
	            TIME_BUCKETS - 1);
	struct blamed_cause *cause = &blame->causes.items[blame->losses.items[loss].cause];
	if (ns < ORDINARY_CPU_WAIT_NS && cause->ns > LEAST_DELAY_NS) {
		cause->brief_ns = cause->brief_ns ?: NEW_ARRAY(uint64_t, TIME_BUCKETS);
		add_soon(blame->attribution, &cause->brief_ns[bucket], ns);
		return;
	}
	struct timed_loss *last =
		blame->in_time.count ? &blame->in_time.items[blame->in_time.count - 1] : NULL;
	if (last && last->loss == loss && last->bucket == bucket)
		last->ns += ns;
	else
		vec_push(&blame->in_time, (struct timed_loss){loss, bucket, ns});
}

/*
 * Where a victim's loss to a cause is, or goes. Victims mostly come in rising order, so those are
 * found by bisection, and only the others are indexed.
 */
static size_t place_of_loss(struct blame *blame, uint32_t index, thread_id thread)
{
	struct blamed_cause *cause = &blame->causes.items[index];
	if (cause->in_order && thread == cause->highest_victim)
		return cause->losses.items[cause->in_order - 1];
	if (cause->in_order == cause->losses.count &&
	    (!cause->in_order || thread > cause->highest_victim)) {
		cause->in_order++;
		cause->highest_victim = thread;
		return blame->losses.count;
	}
	for (size_t low = 0, high = cause->in_order; low < high;) {
		size_t middle = (low + high) / 2, place = cause->losses.items[middle];
		if (blame->losses.items[place].thread == thread)
			return place;
		if (blame->losses.items[place].thread < thread)
			low = middle + 1;
		else
			high = middle;
	}
	uint32_t known = int_map_id(&blame->loss_places, pair_key(index, thread));
	if (known == NO_ID)
		int_map_set_id(&blame->loss_places, pair_key(index, thread),
		               known = blame->losses.count);
	return known;
}

void add_loss(struct blame *blame, uint32_t cause, const struct sufferer *sufferer,
              const struct via *via, uint64_t ns, struct lead lead)
{
	struct blamed_cause *whole = &blame->causes.items[cause];
	size_t place = place_of_loss(blame, cause, sufferer->thread);
	if (place == blame->losses.count) {
		vec_push(&blame->losses,
		         (struct loss){cause, sufferer->thread, .latest_start = NO_TIME});
		vec_push(&whole->losses, place);
	}
	struct loss *loss = &blame->losses.items[place];
	if (loss->latest_start != sufferer->wait.from) {
		loss->latest_start = sufferer->wait.from;
		loss->latest_ns = loss->lead_ns = 0;
		loss->count++;
	}
	whole->ns += ns;
	loss->ns += ns;
	loss->latest_ns += ns;
	if (lead.ns > loss->lead_ns) {
		loss->lead = lead.thread;
		loss->lead_ns = lead.ns;
	}
	if (blame->attribution->deliver)
		blame->attribution->deliver(
			blame->attribution->receiver,
			&(struct verdict){loss->thread, loss->lead, sufferer->wait, whole->key.kind,
		                          loss->latest_ns, &whole->key, ns, sufferer->tag});
	if (loss->latest_ns > loss->worst_ns) {
		loss->worst_ns = loss->latest_ns;
		loss->worst = sufferer->wait;
	}
	for (size_t i = 0; i < COUNT_OF(via->threads) && via->threads[i] != NO_THREAD; i++)
		int_map_add(&blame->via_ns, pair_key(cause, via->threads[i]), ns);
	if (blame->buckets.to && cause_is_stall(whole->key.kind))
		add_to_bucket(blame, place, sufferer->wait, ns);
}

/* The times in which a thread worked for a victim. */
struct service {
	VEC(struct window) times;
};

/* A proxy's waits are those of its clients, and a parent's for its children those of its own
 * parent. */
static bool is_counted_further_out(struct graph *graph, const bool *is_victim, thread_id thread,
                                   const struct edge *edge)
{
	const struct thread_role *role = &graph->roles.of[thread];
	if (edge->rule == WAIT_CHILD || edge->rule == WAIT_SERIAL) {
		const struct edge *outer =
			role->creator != NO_THREAD && is_victim[role->creator]
				? graph_edge_at(graph, role->creator, edge->start)
				: NULL;
		return outer && outer->on == thread &&
		       (outer->rule == edge->rule || outer->rule == WAIT_SERIAL);
	}
	if (!edge->is_shared)
		return false;
	thread_id client = role->client != NO_THREAD ? role->client
	                                             : graph->roles.of[role->leader].process_client;
	return client != NO_THREAD && is_victim[client];
}

static struct service *find_services(const struct blame *blame, const bool *is_victim,
                                     struct window window)
{
	struct graph *graph = blame->graph;
	thread_id count = graph->history->threads.count;
	struct service *services = NEW_ARRAY(struct service, count);
	for (thread_id id = 0; id < count; id++)
		VEC_EACH (edge, &graph->threads[id].edges)
			if (is_victim[id] &&
			    (edge->rule == WAIT_REPLY || edge->rule == WAIT_KERNEL_THREAD ||
			     edge->rule == WAIT_ROOM || edge->rule == WAIT_BACKPRESSURE) &&
			    edge->on != NO_THREAD && edge->on != id &&
			    window_clip(window, edge->start, edge->end) &&
			    !is_counted_further_out(graph, is_victim, id, edge))
				vec_push(&services[edge->on].times,
				         (struct window){edge->start, edge->end});
	for (thread_id id = 0; id < count; id++) {
		VEC_EACH (time, &graph->threads[id].backlogs)
			if (window_clip(window, time->from, time->to))
				vec_push(&services[id].times, *time);
		vec_sort(&services[id].times, earlier_window_first);
	}
	return services;
}

/* Walks each wait and run within the sufferer's time. Returns how much of it they cover. */
static uint64_t walk_time(struct attribution *attribution, const bool *is_victim,
                          struct sufferer sufferer, unsigned flags)
{
	thread_id thread = sufferer.thread;
	struct graph_cursor cursor =
		graph_seek(attribution->graph, thread, sufferer.wait.from, sufferer.wait.to);
	sufferer.wait.from = cursor.intervals.from;
	uint64_t ns = cursor.intervals.to - cursor.intervals.from;
	struct context context = outermost(flags);
	attribution->sufferer = &sufferer;
	for (struct step step; graph_next(&cursor, &step);) {
		const struct edge *edge = step.edge;
		if (!edge || !edge->continues)
			sufferer.wait.from = step.slice.start;
		sufferer.wait.to = step.slice.end;
		if (!(flags & IS_REQUEST) && edge &&
		    ((wait_rules[edge->rule].kind == CAUSE_OTHER &&
		      wait_rules[edge->rule].sort == SORT_IDLE) ||
		     (is_victim &&
		      is_counted_further_out(attribution->graph, is_victim, thread, edge))))
			continue;
		walk_step(attribution, &step, context);
	}
	attribution->sufferer = NULL;
	return ns;
}

/* A server stands in for the clients that the capture lacks, and waits for itself. */
static void walk_backlogs(struct attribution *attribution, thread_id thread, struct window window)
{
	const struct past_interval *any =
		attribution->graph->history->threads.items[thread].intervals.items;
	VEC_EACH (time, &attribution->graph->threads[thread].backlogs) {
		struct edge wait = {MIN(time->to, window.to), MAX(time->from, window.from), thread,
		                    NO_ID, .rule = WAIT_UNSEEN_QUEUE};
		attribution->sufferer =
			&(struct sufferer){thread, nobody, .wait = {wait.start, wait.end}};
		if (wait.start < wait.end)
			walk_step(attribution,
			          &(struct step){{thread, any, wait.start, wait.end}, &wait},
			          outermost(0));
		attribution->sufferer = NULL;
	}
}

static struct foresight *foresee_victims(const struct blame *blame, const bool *is_victim,
                                         struct window window)
{
	foreseen_threads threads = {0};
	for (thread_id id = 0; id < blame->graph->history->threads.count; id++)
		if (is_victim[id])
			vec_push(&threads,
			         (struct foreseen_thread){id, least_divided_ns(blame, id, false)});
	return foresight_create(blame->graph->history, threads, window);
}

void blame_threads(struct blame *blame, const bool *is_victim, struct window window)
{
	struct attribution *attribution = attribution_of(blame);
	attribution->requester = NO_THREAD;
	AUTO_FREE struct service *services = find_services(blame, is_victim, window);
	attribution->foresight = foresee_victims(blame, is_victim, window);
	for (thread_id id = 0; id < blame->graph->history->threads.count; id++) {
		uint64_t from = window.from;
		VEC_EACH (service, &services[id].times) {
			if (is_victim[id] && from < service->from)
				walk_time(attribution, is_victim,
				          (struct sufferer){id, nobody,
				                            .wait = {from, service->from}},
				          0);
			from = MAX(from, service->to);
		}
		if (is_victim[id]) {
			walk_time(attribution, is_victim,
			          (struct sufferer){id, nobody, .wait = {from, window.to}}, 0);
			walk_backlogs(attribution, id, window);
		}
		vec_deinit(&services[id].times);
	}
	foresight_destroy(MOVE(attribution->foresight));
	settle_demands(attribution);
	for (size_t i = 0; i < COUNT_OF(attribution->due); i++)
		add_soon(attribution, NULL, 0);
}

/* Returns the time that the route covers. */
static uint64_t walk_route(struct attribution *attribution, thread_id thread, struct window time,
                           uint64_t rounding_ns)
{
	struct graph *graph = attribution->graph;
	const struct thread_history *past = &graph->history->threads.items[thread];
	time.to = MIN(time.to, past->end);
	if (time.from >= time.to || !past->intervals.count)
		return 0;
	AUTO_VEC struct route route = {0};
	graph_route_logged(graph, thread, time, rounding_ns, &route);
	struct sufferer sufferer = {thread, nobody, .wait = time};
	attribution->sufferer = &sufferer;
	VEC_EACH (edge, &route.edges)
		walk_step(attribution,
		          &(struct step){{thread, past->intervals.items, edge->start, edge->end},
		                         edge},
		          outermost(IS_REQUEST));
	attribution->sufferer = NULL;
	return time.to - time.from;
}

void blame_request(struct blame *blame, thread_id thread, struct window time, bool is_shared,
                   uint64_t rounding_ns)
{
	struct attribution *attribution = attribution_of(blame);
	attribution->requester = thread;
	struct sufferer sufferer = {thread, nobody, .wait = time};
	uint64_t seen_ns = is_shared ? walk_route(attribution, thread, time, rounding_ns)
	                             : walk_time(attribution, NULL, sufferer, IS_REQUEST);
	struct context context = outermost(IS_REQUEST);
	attribution->sufferer = &sufferer;
	if (seen_ns < time.to - time.from)
		charge_unseen(attribution, NO_THREAD, time.to - time.from - seen_ns, &context,
		              &nobody);
	settle_demands(attribution);
}

void blame_begin_verdicts(struct blame *blame, struct graph *graph, verdict_fn *deliver,
                          void *context)
{
	*blame = (struct blame){graph, .keeps_own_time = true};
	struct attribution *attribution = attribution_of(blame);
	attribution->deliver = deliver;
	attribution->receiver = context;
}

void blame_waits_in(struct blame *blame, thread_id thread, struct window time, uint32_t tag)
{
	walk_time(blame->attribution, NULL, (struct sufferer){thread, nobody, time, tag}, 0);
}

void blame_end_verdicts(struct blame *blame)
{
	settle_demands(blame->attribution);
	blame_deinit(blame);
}

void blame_mark_awaited(struct graph *graph)
{
	SCOPED(blame) blame = {.graph = graph};
	AUTO_FREE bool *everyone = NEW_ARRAY(bool, graph->history->threads.count);
	memset(everyone, true, graph->history->threads.count);
	attribution_of(&blame)->marks_awaited = true;
	blame_threads(&blame, everyone, ALL_TIME);
}
