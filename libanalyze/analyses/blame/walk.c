/* The one walk along the edges. Chains can be as long as there are threads, so it has its own
 * stack. */
#include "attribution.h"
#include "trace/cpus/cpu_log.h"

/* A wait that saw no more holders than this is a demand on each of them, and not on the lock. */
enum { FEW_HOLDINGS = 2 };

struct level {
	struct context context;
	struct via via;
	struct graph_cursor cursor; /* of a thread; for a lock, only the time that is left */
	struct holdings holdings;   /* of a lock: those that are left */
	bool is_lock;
};

static void add_via(struct via *via, thread_id thread)
{
	size_t i = 0;
	while (i < COUNT_OF(via->threads) && via->threads[i] != thread &&
	       via->threads[i] != NO_THREAD)
		i++;
	if (i < COUNT_OF(via->threads))
		via->threads[i] = thread;
}

static void defer(struct attribution *attribution, struct demand demand,
                  const struct context *context, const struct via *via)
{
	struct context shared = *context;
	shared.lock = NO_ID;
	demand.context = intern(&attribution->contexts, BYTES_OF(shared));
	demand.lock = context->lock;
	demand.sufferer = *attribution->sufferer;
	demand.sufferer.via = *via;
	vec_push(&attribution->demands, demand);
}

static void enter_thread(struct attribution *attribution, thread_id thread, uint64_t from,
                         uint64_t to, const struct context *context, const struct via *via)
{
	struct level level = {*context, .via = *via};
	if (!attribution->is_on_path[thread])
		level.cursor = graph_seek(attribution->graph, thread, from, to);
	uint64_t seen_ns = level.cursor.intervals.to - level.cursor.intervals.from;
	if (seen_ns < to - from)
		charge_unseen(attribution, thread, to - from - seen_ns, context, via);
	if (!seen_ns)
		return;
	attribution->is_on_path[thread] = true;
	vec_push(&attribution->levels, level);
}

/* Many may wait behind one thread at once, so its time is walked for all of them together. */
static void contend_with(struct attribution *attribution, thread_id thread, uint64_t from,
                         uint64_t to, const struct context *context, const struct via *via)
{
	if (attribution->sufferer)
		defer(attribution, (struct demand){from, to, thread, .lock_wait = NO_ID}, context,
		      via);
	else
		enter_thread(attribution, thread, from, to, context, via);
}

static void enter_lock(struct attribution *attribution, uint32_t wait, uint64_t from, uint64_t to,
                       const struct context *context, const struct via *via)
{
	struct holdings holdings = lock_index_holdings(attribution->graph->locks, wait, from);
	if (attribution->sufferer && holdings.count > FEW_HOLDINGS &&
	    holdings.items[FEW_HOLDINGS].start < to)
		defer(attribution,
		      (struct demand){from, to, NO_THREAD,
		                      .lock_wait =
		                              lock_index_queue(attribution->graph->locks, wait)},
		      context, via);
	else
		vec_push(&attribution->levels,
		         (struct level){*context, *via,
		                        .cursor.intervals = {.from = from, .to = to},
		                        .holdings = holdings, .is_lock = true});
}

static void follow_holder(struct attribution *attribution, struct level *level)
{
	struct history_cursor *time = &level->cursor.intervals;
	const struct holding *holding = level->holdings.count ? level->holdings.items : NULL;
	struct context context = level->context;
	struct via via = level->via;
	uint64_t from = time->from;
	bool is_held = holding && holding->start <= from;
	time->from = MIN(time->to, is_held ? holding->end : holding ? holding->start : NO_TIME);
	context.holder = is_held ? holding->thread : NO_THREAD;
	context.cause =
		cause_of_contention(attribution->blame, WAIT_LOCK, context.holder, context.lock);
	if (!is_held) {
		charge_unseen(attribution, NO_THREAD, time->from - from, &context, &via);
		return;
	}
	level->holdings = (struct holdings){holding + 1, level->holdings.count - 1};
	if (!attribution->graph->history->threads.items[holding->thread].samples.count)
		context.stack = holding->release_stack;
	contend_with(attribution, holding->thread, from, time->from, &context, &via);
}

static void follow_contention(struct attribution *attribution, const struct step *step,
                              enum wait_rule rule, struct context context, const struct via *via)
{
	struct graph *graph = attribution->graph;
	const struct time_slice *slice = &step->slice;
	context.blamed = NO_THREAD;
	context.stack = NO_STACK;
	context.rule = rule;
	context.flags |= IS_AWAITED;
	if (rule != WAIT_LOCK) {
		context.cause =
			cause_of_contention(attribution->blame, rule, step->edge->on, NO_ID);
		contend_with(attribution, step->edge->on, slice->start, slice->end, &context, via);
		return;
	}
	context.cause = NO_ID;
	context.holder = NO_THREAD;
	context.lock = lock_index_lock(graph->locks, step->edge->object);
	context.priority =
		MIN(context.priority, cpu_log_priority(graph->history->trace->cpus, slice->thread,
	                                               step->edge->start));
	enter_lock(attribution, step->edge->object, slice->start, slice->end, &context, via);
}

/* A build's step is the program inside the shell, and a slow reader the last stage of its relay. */
static bool passes_blame_on(const struct graph *graph, const struct step *step,
                            const struct context *context)
{
	const struct edge *edge = step->edge;
	if (context->rule == WAIT_SERIAL)
		return edge->rule == WAIT_CHILD;
	int32_t pid = graph->roles.of[step->slice.thread].pid;
	return context->rule == WAIT_BACKPRESSURE && edge->rule != WAIT_CHILD &&
	       (graph->roles.of[edge->on].pid == pid ||
	        scheduler_thread(graph->history->trace->scheduler, edge->on)->parent_pid == pid);
}

static void follow_need(struct attribution *attribution, const struct step *step,
                        struct context context, struct via via)
{
	const struct edge *edge = step->edge;
	if (context.cause != NO_ID && context.blamed == NO_THREAD &&
	    !passes_blame_on(attribution->graph, step, &context)) {
		context.blamed = step->slice.thread;
		context.stack = step->slice.interval->stack;
	}
	if (edge->rule == WAIT_CHILD && !(context.flags & (IS_AWAITED | IS_REQUEST)))
		context.flags |=
			IS_OF_CHILDREN |
			(query_takes_thread(attribution->graph->query, edge->on) ? SKIPS_STALLS
		                                                                 : 0);
	else if (edge->rule != WAIT_ROOM && edge->rule != WAIT_CHILD)
		context.flags |= IS_AWAITED;
	add_via(&via, edge->on);
	enter_thread(attribution, edge->on, step->slice.start, step->slice.end, &context, &via);
}

static void visit(struct attribution *attribution, const struct step *step, struct context context,
                  struct via via)
{
	struct edge *edge = step->edge;
	enum wait_sort sort = edge ? wait_rules[edge->rule].sort : SORT_END;
	if (edge && context.flags & IS_AWAITED && !(context.flags & IS_OF_CHILDREN))
		edge->is_awaited |=
			attribution->marks_awaited && (context.cause != NO_ID || !edge->ends_turn);
	if (!edge || (edge->on == NO_THREAD && edge->rule != WAIT_LOCK)) {
		charge_root(attribution, step, &context, &via);
		return;
	}
	if (edge->rule == WAIT_REPLY || edge->rule == WAIT_QUEUE ||
	    edge->rule == WAIT_BRIEF_QUEUE || edge->rule == WAIT_DEFERRED)
		add_via(&via, edge_relay(edge));
	bool is_victim = !attribution->levels.count && attribution->sufferer;
	if (((is_victim && context.flags & IS_REQUEST) || context.flags & IS_BEHIND_READER) &&
	    (rule_takes_turns(edge->rule) || edge->rule == WAIT_FUTEX))
		sort = SORT_NEED;
	if (edge->rule == WAIT_ROOM || edge->rule == WAIT_BACKPRESSURE)
		context.flags |= IS_BEHIND_READER;
	else if (!rule_takes_turns(edge->rule))
		context.flags &= ~IS_BEHIND_READER;
	/* What a holder waits for is its own affair: it need not have kept the lock meanwhile. */
	bool is_holder = context.cause != NO_ID && wait_rules[context.rule].kind == CAUSE_LOCK;
	if (edge->rule == WAIT_ROOM && context.flags & (IS_AWAITED | IS_REQUEST))
		follow_contention(attribution, step, WAIT_BACKPRESSURE, context, &via);
	else if (sort == SORT_CONTENTION)
		follow_contention(attribution, step, edge->rule, context, &via);
	else if (sort == SORT_NEED && !is_holder)
		follow_need(attribution, step, context, via);
	else
		charge_root(attribution, step, &context, &via);
}

static void run(struct attribution *attribution)
{
	while (attribution->levels.count) {
		struct level *level = &attribution->levels.items[attribution->levels.count - 1];
		const struct history_cursor *time = &level->cursor.intervals;
		struct step step;
		if (level->is_lock && time->from < time->to) {
			follow_holder(attribution, level);
		} else if (!level->is_lock && graph_next(&level->cursor, &step)) {
			visit(attribution, &step, level->context, level->via);
		} else {
			if (!level->is_lock)
				attribution->is_on_path[time->thread] = false;
			attribution->levels.count--;
		}
	}
}

void walk_step(struct attribution *attribution, const struct step *step, struct context context)
{
	/* A request from a log may have been served by its own thread. */
	bool *is_on_path = &attribution->is_on_path[step->slice.thread];
	*is_on_path = step->slice.interval && !(step->edge && step->edge->on == step->slice.thread);
	visit(attribution, step, context, attribution->sufferer->via);
	run(attribution);
	*is_on_path = false;
}

void walk_demand(struct attribution *attribution, const struct demand *demand,
                 struct context context, uint64_t from, uint64_t to)
{
	const struct via *via = &demand->sufferer.via;
	if (demand->thread == NO_THREAD)
		enter_lock(attribution, demand->lock_wait, from, to, &context, via);
	else
		enter_thread(attribution, demand->thread, from, to, &context, via);
	run(attribution);
}
