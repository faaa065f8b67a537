/* Chooses the threads that a replay plays, and the points at which they wait for each other. */
#include "replay.h"

enum {
	LOOK_AHEAD = 64, /* edges */
	MINOR_PART = 20, /* a thread with under 1/20 of the busiest one's time only ticks */
	SLIGHT_PART =
		100, /* waits for a thread that take under 1/100 of the time are mere delays */
	LEAST_PACED_SLEEPS = 4,
};
#define STIRRING_NS NS_PER_MS /* a thread that runs for less has not begun its work */
#define TIMER_SLACK_NS (200 * NS_PER_US)

static const struct thread_history *past_of(const struct cast *cast, thread_id thread)
{
	return &cast->graph->history->threads.items[thread];
}

static bool is_idle(const struct edge *edge)
{
	return wait_rules[edge->rule].sort == SORT_IDLE;
}

static bool is_for_child(const struct edge *edge)
{
	return edge->rule == WAIT_CHILD || edge->rule == WAIT_SERIAL;
}

/* The graph calls a barrier ordinary while no CPU idles, but still names the last to arrive. */
static bool is_at_barrier(const struct edge *edge)
{
	return edge->rule == WAIT_BARRIER || edge->rule == WAIT_ROUND ||
	       (edge->rule == WAIT_UNDER_WAY && edge->on != NO_THREAD);
}

static bool keeps_order(const struct edge *edge)
{
	return edge->on != NO_THREAD &&
	       (is_for_child(edge) || is_at_barrier(edge) || edge->rule == WAIT_ROOM ||
	        edge->rule == WAIT_FUTEX || (is_idle(edge) && edge->rule != WAIT_TIMER));
}

static uint64_t active_ns(const struct cast *cast, thread_id thread)
{
	struct window window = cast->asked;
	uint64_t ns = window_clip(window, past_of(cast, thread)->start, past_of(cast, thread)->end);
	VEC_EACH (edge, &cast->graph->threads[thread].edges)
		ns -= is_idle(edge) ? MIN(ns, window_clip(window, edge->start, edge->end)) : 0;
	return ns;
}

/* The wait for a child in which, or before which, a thread ended; or NULL. */
static const struct edge *reaping_of(const struct cast *cast, thread_id child)
{
	struct graph *graph = cast->graph;
	thread_id parent = graph->roles.of[child].creator;
	if (parent == NO_THREAD || graph->roles.of[parent].is_background)
		return NULL;
	const edge_list *edges = &graph->threads[parent].edges;
	size_t first = graph_edge_after(graph, parent, past_of(cast, child)->end - 1);
	if (first && edges->items[first - 1].on == child && is_for_child(&edges->items[first - 1]))
		return &edges->items[first - 1];
	for (size_t i = first; i < MIN(edges->count, first + LOOK_AHEAD); i++)
		if (is_for_child(&edges->items[i]))
			return &edges->items[i];
	return NULL;
}

static bool has_ended(const struct cast *cast, thread_id thread)
{
	const struct thread_history *past = past_of(cast, thread);
	return past->intervals.count && !past->intervals.items[past->intervals.count - 1].is_open;
}

/* A parent that also waits for a lock's holder takes as long as the holder, lock or no lock. */
static bool has_started_holder(const struct cast *cast, thread_id parent, const struct cause *cause,
                               const bool *is_of_job)
{
	if ((cause->kind != CAUSE_LOCK && cause->kind != CAUSE_PRIORITY_INVERSION) ||
	    cause->culprit.thread == NO_THREAD)
		return false;
	const struct thread_role *holder = &cast->graph->roles.of[cause->culprit.thread];
	return holder->creator == parent && !is_of_job[holder->crew];
}

/* A job is all of a crew, and the parents that wait for it and then end. */
static void mark_job(const struct cast *cast, const struct diagnosis *diagnosis, bool *is_work)
{
	const struct thread_role *roles = cast->graph->roles.of;
	thread_id count = cast->graph->history->threads.count;
	AUTO_FREE bool *is_of_job = NEW_ARRAY(bool, cast->graph->roles.group_count);
	/* A cause may delay several programs, whose times have nothing to do with each other. */
	const struct thread_role *first = &roles[diagnosis->victims.items[0].thread];
	VEC_EACH (victim, &diagnosis->victims)
		is_of_job[roles[victim->thread].crew] |=
			roles[victim->thread].program == first->program;
	for (thread_id id = 0; id < count; id++)
		for (thread_id up = id; is_of_job[roles[id].crew] && !is_work[up];
		     up = roles[up].creator) {
			is_work[up] = true;
			if (!reaping_of(cast, up) || !has_ended(cast, roles[up].creator) ||
			    has_started_holder(cast, roles[up].creator, &diagnosis->cause,
			                       is_of_job))
				break;
		}
}

static void mark_work(const struct cast *cast, const struct diagnosis *diagnosis, bool *is_work)
{
	struct graph *graph = cast->graph;
	thread_id count = graph->history->threads.count;
	bool is_chosen = selection_limits_threads(graph->query->selection) ||
	                 (!diagnosis && graph->history->trace->info->scope == SCOPE_TASKS);
	if (diagnosis && !is_chosen) {
		mark_job(cast, diagnosis, is_work);
		return;
	}
	AUTO_FREE bool *is_candidate = list_victims(graph);
	if (is_chosen) {
		memcpy(is_work, is_candidate, count);
		return;
	}
	struct victim busiest = {0};
	for (thread_id id = 0; id < count; id++) {
		uint64_t ns = trace_thread_totals(graph->history->trace, id).ns[STATE_RUNNING];
		if (is_candidate[id] && ns > busiest.delay_ns)
			busiest = (struct victim){.thread = id, .delay_ns = ns};
	}
	thread_id client =
		busiest.delay_ns ? graph_final_client(graph, busiest.thread, 0) : NO_THREAD;
	busiest.thread = client == NO_THREAD ? busiest.thread : client;
	if (busiest.delay_ns)
		mark_job(cast, &(struct diagnosis){.victims = {&busiest, 1, 1}}, is_work);
}

/* A thread's time without the idling at either end, and without a request that was cut off. */
static struct window working_time(const struct cast *cast, thread_id thread)
{
	const struct thread_history *past = past_of(cast, thread);
	const edge_list *edges = &cast->graph->threads[thread].edges;
	struct window time = {past->start, past->end}, asked = cast->asked;
	for (size_t i = 0; i < edges->count && !cast->graph->roles.of[thread].is_new; i++) {
		const struct edge *edge = &edges->items[i];
		if (!is_idle(edge) || edge->rule == WAIT_TIMER ||
		    edge->start > time.from + STIRRING_NS)
			break;
		time.from = edge->end;
		if (edge->on != NO_THREAD)
			break;
	}
	const struct edge *last = edges->count ? &edges->items[edges->count - 1] : NULL;
	if (last && (is_idle(last) || last->rule == WAIT_UNDER_WAY) && last->end == past->end)
		time.to = last->start;
	return (struct window){MAX(time.from, asked.from), MIN(time.to, asked.to)};
}

static void enlist(struct cast *cast, thread_id thread, enum part part, uint64_t end)
{
	cast->of[thread] = (struct member){part, .end = end};
	vec_push(&cast->threads, thread);
}

void cast_init(struct cast *cast, struct graph *graph, struct window asked,
               const struct diagnosis *diagnosis)
{
	thread_id count = graph->history->threads.count;
	*cast = (struct cast){graph, asked, {NO_TIME, 0}, .of = NEW_ARRAY(struct member, count)};
	AUTO_FREE bool *is_work = NEW_ARRAY(bool, count);
	AUTO_FREE uint64_t *active = NEW_ARRAY(uint64_t, count);
	mark_work(cast, diagnosis, is_work);
	uint64_t most = 0;
	for (thread_id id = 0; id < count; id++) {
		const struct thread_role *role = &graph->roles.of[id];
		bool serves_work = role->client != NO_THREAD && is_work[role->client] &&
		                   graph->roles.of[role->client].client == NO_THREAD;
		if (is_work[id] && !serves_work && !role->is_housekeeper)
			active[id] = active_ns(cast, id);
		most = MAX(most, active[id]);
	}
	for (thread_id id = 0; id < count; id++) {
		if (!active[id])
			continue;
		struct window time = working_time(cast, id);
		if (time.from >= time.to || active[id] < most / MINOR_PART)
			continue;
		enlist(cast, id, PART_WORK, time.to);
		cast->window = (struct window){MIN(cast->window.from, time.from),
		                               MAX(cast->window.to, time.to)};
	}
	cast->work_count = cast->threads.count;
}

void cast_deinit(struct cast *cast)
{
	VEC_EACH (thread, &cast->threads)
		vec_deinit(&cast->of[*thread].cues);
	vec_deinit(&cast->threads);
	free(cast->of);
}

static bool has_strand(const struct cast *cast, thread_id thread)
{
	return thread != NO_THREAD && cast->of[thread].part >= PART_HELPER;
}

static void add_helper(struct cast *cast, thread_id thread)
{
	if (thread != NO_THREAD && !has_strand(cast, thread) &&
	    !cast->graph->roles.of[thread].is_background && past_of(cast, thread)->intervals.count)
		enlist(cast, thread, PART_HELPER, MIN(past_of(cast, thread)->end, cast->window.to));
}

/* Who made a thread, or first woke it, after the work began; or NO_THREAD. */
static thread_id starter_of(const struct cast *cast, thread_id thread)
{
	const struct thread_history *past = past_of(cast, thread);
	if (past->start <= cast->window.from)
		return NO_THREAD;
	thread_id creator = cast->graph->roles.of[thread].creator;
	return creator != NO_THREAD || past->intervals.items->state != STATE_WOKEN
	               ? creator
	               : history_waker(cast->graph->history, past->intervals.items)->thread;
}

static void add_helpers_of(struct cast *cast, thread_id thread)
{
	struct graph *graph = cast->graph;
	SCOPED(int_map) waited = {0};
	add_helper(cast, starter_of(cast, thread));
	VEC_EACH (edge, &graph->threads[thread].edges) {
		uint64_t ns = window_clip(cast->window, edge->start, edge->end);
		/* Nobody ended a wait that was cut off. A helper's other clients are no part of
		 * this work. */
		if (!ns || edge->is_open || !keeps_order(edge) || has_strand(cast, edge->on) ||
		    (edge->rule == WAIT_REQUEST && cast->of[thread].part != PART_WORK) ||
		    (is_idle(edge) && graph_is_client(graph, thread, edge->on)))
			continue;
		int_map_add(&waited, edge->on, ns);
		if (is_for_child(edge) || is_at_barrier(edge) ||
		    int_map_get(&waited, edge->on) >
		            (cast->window.to - cast->window.from) / SLIGHT_PART)
			add_helper(cast, edge->on);
	}
}

static uint64_t distance(uint64_t a, uint64_t b)
{
	return a > b ? a - b : b - a;
}

/* A thread on a schedule wakes at steady times, though its sleeps differ in length. */
static bool is_paced(const struct cast *cast, thread_id thread)
{
	const struct edge *before = NULL, *last = NULL;
	uint64_t steady_ends = 0, changes = 0;
	VEC_EACH (edge, &cast->graph->threads[thread].edges) {
		if (edge->rule != WAIT_TIMER)
			continue;
		if (before) {
			uint64_t of_ends = distance(edge->end - last->end, last->end - before->end),
				 of_lengths =
					 distance(edge->end - edge->start, last->end - last->start);
			steady_ends += of_lengths > 2 * of_ends + TIMER_SLACK_NS;
			changes += MAX(of_ends, of_lengths) > TIMER_SLACK_NS;
		}
		before = last;
		last = edge;
	}
	return steady_ends >= LEAST_PACED_SLEEPS && 2 * steady_ends > changes;
}

/* Whether a timer only interrupted a wait that one of the cast went on to end. */
static bool is_tick(const struct cast *cast, thread_id thread, const struct edge *edge)
{
	struct graph *graph = cast->graph;
	const struct past_interval *sleep = edge_interval(graph, thread, edge);
	const struct edge *end =
		graph->threads[thread].edges.items + graph->threads[thread].edges.count;
	if (history_reason(graph->history, sleep) == REASON_SLEEP)
		return false;
	for (const struct edge *next = edge + 1;
	     next < end && next < edge + LOOK_AHEAD && next->start - next[-1].end < STIRRING_NS &&
	     edge_stack(graph, thread, next) == sleep->stack;
	     next++)
		if (next->rule != WAIT_TIMER)
			return keeps_order(next) && has_strand(cast, next->on);
	return false;
}

enum act_sort cast_treatment(const struct cast *cast, thread_id thread, const struct edge *edge)
{
	bool is_work = cast->of[thread].part == PART_WORK;
	if ((keeps_order(edge) || edge->rule == WAIT_REPLY) && has_strand(cast, edge->on) &&
	    edge->on != thread)
		return ACT_FREE;
	if (edge->rule == WAIT_REPLY && edge->on != NO_THREAD)
		return ACT_SERVED;
	if (edge->rule == WAIT_TIMER)
		return is_tick(cast, thread, edge) ? ACT_FREE
		       : cast->of[thread].is_paced ? ACT_UNTIL
		                                   : ACT_DELAY;
	if (edge->rule == WAIT_REQUEST && !is_work)
		return ACT_FREE;
	bool is_from_outside = edge->rule == WAIT_PACKET || edge->rule == WAIT_OUTSIDE;
	return edge->rule == WAIT_REQUEST || (is_from_outside && edge->ends_turn) ? ACT_UNTIL
	                                                                          : ACT_DELAY;
}

static void add_link(struct cast *cast, thread_id from, uint64_t signalled, thread_id to,
                     uint64_t awaited)
{
	if (signalled < cast->window.from || awaited > cast->of[to].end)
		return;
	vec_push(&cast->of[from].cues, (struct cue){signalled, cast->link_count, true});
	vec_push(&cast->of[to].cues, (struct cue){awaited, cast->link_count++, false});
}

static void add_cues(struct cast *cast, thread_id thread)
{
	const struct thread_history *past = past_of(cast, thread);
	thread_id starter = starter_of(cast, thread);
	if (has_strand(cast, starter) && starter != thread) {
		cast->of[thread].has_cued_start = true;
		add_link(cast, starter, past->start, thread, past->start);
	}
	/* A child that had ended already, when its parent asked, woke nobody. */
	const struct edge *reaping = reaping_of(cast, thread);
	thread_id parent = cast->graph->roles.of[thread].creator;
	if (reaping && reaping->on != thread && has_strand(cast, parent))
		add_link(cast, thread, past->end, parent, reaping->end);
	VEC_EACH (edge, &cast->graph->threads[thread].edges) {
		if (edge->end < cast->window.from || edge->start > cast->window.to ||
		    !has_strand(cast, edge->on) || edge->rule == WAIT_TIMER ||
		    cast_treatment(cast, thread, edge) != ACT_FREE)
			continue;
		bool goes_on = is_for_child(edge) && edge->end < past->end &&
		               edge + 1 < cast->graph->threads[thread].edges.items +
		                                  cast->graph->threads[thread].edges.count &&
		               edge[1].continues;
		if (!goes_on)
			add_link(cast, edge->on, edge->end, thread, edge->end);
		/* Nobody opens a barrier, answers or makes room before the waiter has come. */
		if (is_at_barrier(edge) || edge->rule == WAIT_REPLY || edge->rule == WAIT_ROOM)
			add_link(cast, thread, edge->start, edge->on,
			         edge->rule == WAIT_REPLY ? edge->start + 1 : edge->end);
	}
}

void cast_complete(struct cast *cast)
{
	const struct graph *graph = cast->graph;
	for (size_t done = 0; done < cast->threads.count;) {
		for (; done < cast->threads.count; done++)
			add_helpers_of(cast, cast->threads.items[done]);
		for (thread_id id = 0; id < graph->history->threads.count; id++)
			if (has_strand(cast, graph->roles.of[id].creator) &&
			    past_of(cast, id)->end > cast->window.from && reaping_of(cast, id))
				add_helper(cast, id);
	}
	VEC_EACH (thread, &cast->threads) {
		cast->of[*thread].is_paced = is_paced(cast, *thread);
		add_cues(cast, *thread);
	}
}
