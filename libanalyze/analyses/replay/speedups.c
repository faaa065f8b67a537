/* Shortens the time in a function, and with it the waits behind a thread that was in it. */
#include "base/weighed_id.h"
#include "replay.h"

enum {
	LEVELS = 3,       /* a waiter, the thread in front, and the one that this waits for */
	MAX_HOLDINGS = 8, /* the first of a long wait's holders stand for the rest */
	MAX_HEAVY = 8,
	HEAVY_PART = 50,
};

/* A thread's time in the function up to each moment. It rises evenly between them. */
struct curve {
	VEC(struct knot {
		uint64_t time;
		double ns;
	}) knots;
	double slope; /* of the last piece */
	size_t hint;
};

struct search {
	struct graph *graph;
	const char *function;
	VEC(int8_t) in_stack; /* by stack_id: 1, -1, or 0 until it is known */
	struct curve *curves; /* by thread and level */
};

static bool has_frame(struct frames frames, const char *name)
{
	for (uint32_t i = 0; i < frames.count; i++)
		if (!strcmp(frames.items[i]->label, name) ||
		    !strcmp(frames.items[i]->function ?: "", name))
			return true;
	return false;
}

static bool is_in(struct search *search, stack_id id)
{
	int8_t *known = vec_slot(&search->in_stack, id);
	if (!*known) {
		struct stack stack = stacks_resolve(search->graph->history->trace->stacks, id);
		*known = has_frame(stack.user, search->function) ||
		                         has_frame(stack.kernel, search->function)
		                 ? 1
		                 : -1;
	}
	return *known > 0;
}

static void extend(struct curve *curve, uint64_t time, double share)
{
	struct knot last = curve->knots.items[curve->knots.count - 1];
	if (time <= last.time)
		return;
	if (curve->knots.count > 1 && share == curve->slope)
		curve->knots.count--;
	curve->slope = share;
	vec_push(&curve->knots, (struct knot){time, last.ns + share * (double)(time - last.time)});
}

static double height(struct curve *curve, uint64_t time)
{
	size_t at = curve->hint = vec_first_later(&curve->knots, curve->hint, time);
	const struct knot *knots = curve->knots.items;
	if (!at || at == curve->knots.count)
		return at ? knots[at - 1].ns : 0;
	return knots[at - 1].ns + (knots[at].ns - knots[at - 1].ns) *
	                                  (double)(time - knots[at - 1].time) /
	                                  (double)(knots[at].time - knots[at - 1].time);
}

/* Runs that no sample fell in are short, so they resemble the short ones in which one did. */
static double share_of_short_runs(struct search *search, thread_id thread)
{
	struct history *history = search->graph->history;
	double inside = 0, all = 0;
	struct history_cursor cursor = history_seek(history, thread, 0, NO_TIME);
	for (struct time_slice slice; history_next(&cursor, &slice);) {
		if (slice.interval->state != STATE_RUNNING)
			continue;
		struct cpu_samples samples = history_samples(history, &slice);
		all += samples.count == 1;
		inside += samples.count == 1 && is_in(search, samples.items->stack);
	}
	return inside / MAX(all, 1);
}

static double share_in(struct search *search, thread_id thread, uint64_t from, uint64_t to,
                       int level);

// NOLINTBEGIN(misc-no-recursion): LEVELS bounds it
static double share_of_wait(struct search *search, const struct step *step, int level)
{
	const struct edge *edge = step->edge;
	enum wait_sort sort = wait_rules[edge->rule].sort;
	if (sort == SORT_END || edge->rule == WAIT_TIMER)
		return is_in(search, step->slice.interval->stack);
	if (sort == SORT_IDLE || level + 1 == LEVELS)
		return 0;
	if (edge->rule != WAIT_LOCK)
		return edge->on == NO_THREAD
		               ? 0
		               : share_in(search, edge->on, edge->start, edge->end, level + 1);
	struct holdings holdings =
		lock_index_holdings(search->graph->locks, edge->object, edge->start);
	double ns = 0;
	uint64_t seen = edge->end;
	for (size_t i = 0; i < holdings.count && holdings.items[i].start < edge->end; i++) {
		const struct holding *holding = &holdings.items[i];
		uint64_t from = MAX(holding->start, edge->start), to = MIN(holding->end, edge->end);
		if (i == MAX_HOLDINGS) {
			seen = from;
			break;
		}
		ns += share_in(search, holding->thread, from, to, level + 1) * (double)(to - from);
	}
	return ns / (double)MAX(seen - edge->start, 1);
}

static void draw(struct search *search, thread_id thread, int level, struct curve *curve)
{
	struct history *history = search->graph->history;
	vec_push(&curve->knots, (struct knot){history->threads.items[thread].start, 0});
	double unsampled = share_of_short_runs(search, thread);
	struct graph_cursor cursor = graph_seek(search->graph, thread, 0, NO_TIME);
	for (struct step step; graph_next(&cursor, &step);) {
		bool is_run = !step.edge && step.slice.interval->state == STATE_RUNNING;
		struct cpu_samples samples =
			is_run ? history_samples(history, &step.slice) : (struct cpu_samples){0};
		for (size_t i = 0; i < samples.count; i++)
			extend(curve,
			       i + 1 < samples.count ? samples.items[i].time : step.slice.end,
			       is_in(search, samples.items[i].stack));
		extend(curve, step.slice.end,
		       step.edge ? share_of_wait(search, &step, level)
		       : is_run  ? unsampled
		                 : 0);
	}
}

static double share_in(struct search *search, thread_id thread, uint64_t from, uint64_t to,
                       int level)
{
	struct curve *curve = &search->curves[(size_t)thread * LEVELS + level];
	if (!curve->knots.count)
		draw(search, thread, level, curve);
	double before = height(curve, from);
	return to > from ? (height(curve, to) - before) / (double)(to - from) : 0;
}
// NOLINTEND(misc-no-recursion)

static bool is_anywhere(struct search *search)
{
	VEC_EACH (past, &search->graph->history->threads) {
		VEC_EACH (sample, &past->samples)
			if (is_in(search, sample->stack))
				return true;
		VEC_EACH (interval, &past->intervals)
			if (is_in(search, interval->stack))
				return true;
	}
	return false;
}

bool stage_speedup(const struct script *script, struct speedup speedup, struct staging *staging)
{
	struct graph *graph = script->cast.graph;
	size_t curve_count = graph->history->threads.count * LEVELS;
	struct search search = {graph, speedup.function,
	                        .curves = NEW_ARRAY(struct curve, curve_count)};
	for (size_t i = 0; i < script->acts.count; i++) {
		const struct act *act = &script->acts.items[i];
		if (staging->ns[i] <= 0)
			continue;
		/* A wait for a CPU shrinks with the run that follows it. */
		bool is_for_cpu = act->rule == WAIT_RUNNABLE || act->rule == WAIT_THROTTLED;
		size_t like = i;
		while (is_for_cpu && like + 1 < MIN(script->acts.count, i + MAX_HOLDINGS) &&
		       script->acts.items[like].sort != ACT_RUN)
			like++;
		act = &script->acts.items[like];
		if (!is_for_cpu || act->sort == ACT_RUN)
			staging->ns[i] *=
				1 - share_in(&search, act->thread, act->start, act->end, 0) *
					    (1 - 1 / speedup.factor);
	}
	bool is_known = is_anywhere(&search);
	for (size_t i = 0; i < curve_count; i++)
		vec_deinit(&search.curves[i].knots);
	free(search.curves);
	vec_deinit(&search.in_stack);
	return is_known;
}

struct weighing {
	struct graph *graph;
	struct int_map places; /* by name; sites intern them */
	VEC(struct weighed_id) weights;
	VEC(const char *) names;
};

static void weigh(struct weighing *weighing, stack_id stack, uint64_t ns)
{
	struct call_site site = sites_describe(&weighing->graph->query->sites, stack, SITE_CALLER);
	/* A library without names is in nearly every stack, somewhere. */
	if (!site.count || (site.frames[0][0] == '[' && strstr(site.frames[0], ".so")))
		return;
	size_t place = int_map_place(&weighing->places, (uintptr_t)site.frames[0]);
	struct weighed_id *sum = vec_slot(&weighing->weights, place);
	*sum = (struct weighed_id){sum->weight + ns, place};
	*vec_slot(&weighing->names, place) = site.frames[0];
}

void list_heavy_functions(const struct script *script, struct function_list *heavy)
{
	struct graph *graph = script->cast.graph;
	struct window window = script->cast.window;
	struct weighing weighing = {.graph = graph};
	AUTO_FREE bool *is_in_front = NEW_ARRAY(bool, graph->history->threads.count);
	VEC_EACH (act, &script->acts) {
		const struct edge *edge = act->sort == ACT_DELAY
		                                  ? graph_edge_at(graph, act->thread, act->start)
		                                  : NULL;
		enum wait_sort sort = edge ? wait_rules[edge->rule].sort : SORT_NEED;
		if (sort == SORT_CONTENTION && edge->on != NO_THREAD)
			is_in_front[edge->on] = true;
		else if (sort == SORT_END || (edge && edge->rule == WAIT_TIMER))
			weigh(&weighing, edge_stack(graph, act->thread, edge),
			      act->end - act->start);
	}
	for (thread_id id = 0; id < graph->history->threads.count; id++) {
		const struct thread_history *past = &graph->history->threads.items[id];
		if (!is_in_front[id] && !script->cast.of[id].part)
			continue;
		uint64_t running = trace_thread_totals(graph->history->trace, id).ns[STATE_RUNNING];
		VEC_EACH (sample, &past->samples)
			if (sample->time >= window.from && sample->time <= window.to)
				weigh(&weighing, sample->stack, running / past->samples.count);
	}
	vec_sort(&weighing.weights, heavier_id_first);
	VEC_EACH (sum, &weighing.weights)
		if (heavy->names.count < MAX_HEAVY &&
		    sum->weight > (window.to - window.from) / HEAVY_PART)
			vec_push(&heavy->names, weighing.names.items[sum->id]);
	int_map_deinit(&weighing.places);
	vec_deinit(&weighing.weights);
	vec_deinit(&weighing.names);
}
