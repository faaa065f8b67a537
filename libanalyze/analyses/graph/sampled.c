/* Waits that never leave the CPU. Each sample stands for its thread's time since the one before. */
#include "base/weighed_id.h"
#include "steps.h"

static enum wait_rule rule_of_sample(struct graph *graph, stack_id stack)
{
	unsigned signs = graph_signs(graph, stack);
	return signs & SIGN_COLLECTOR           ? WAIT_COLLECTING
	       : signs & SIGN_SPIN              ? WAIT_SPIN
	       : signs & (SIGN_TEAM | SIGN_MPI) ? WAIT_BARRIER
	                                        : WAIT_RUNNING;
}

/* It is cut to the time since the thread's last sleep. */
static void add_edge(struct graph *graph, thread_id thread, struct edge edge, struct route *found)
{
	const struct edge *sleep = edge_before(graph, thread, edge.end);
	const struct thread_history *past = &graph->history->threads.items[thread];
	edge.start = MAX(edge.start, sleep ? sleep->end : past->start);
	if (edge.start >= edge.end || edge.end > past->end ||
	    graph_edge_at(graph, thread, edge.end - 1))
		return;
	edge.interval = history_seek(graph->history, thread, edge.end - 1, edge.end).next -
	                past->intervals.items;
	edge.is_open = edge_interval(graph, thread, &edge)->is_open;
	struct edge *last = found->edges.count ? &found->edges.items[found->edges.count - 1] : NULL;
	if (last && last->end == edge.start && last->rule == edge.rule)
		last->end = edge.end;
	else
		vec_push(&found->edges, edge);
}

static int by_end(const void *a, const void *b)
{
	return COMPARE(((const struct edge *)a)->end, ((const struct edge *)b)->end);
}

static bool waits_busily(struct graph *graph, stack_id stack)
{
	return graph_signs(graph, stack) & (SIGN_BUSY_WAIT | SIGN_TAKES_LOCK) ||
	       stacks_code_spins(graph->history->trace->stacks, stack);
}

/* Whether it spent most of the time in which it could have run waiting for a CPU. */
static bool is_kept_from_cpu(const struct graph *graph, thread_id thread)
{
	struct thread_totals totals = trace_thread_totals(graph->history->trace, thread);
	return has_share(totals.ns[STATE_PREEMPTED], STARVED_SHARE,
	                 totals.ns[STATE_PREEMPTED] + totals.ns[STATE_RUNNING]);
}

static bool is_preempted_at(struct graph *graph, thread_id thread, uint64_t time)
{
	const struct past_interval *then =
		history_seek(graph->history, thread, time, time + 1).next;
	return then && then->state == STATE_PREEMPTED;
}

struct polling {
	uint64_t spins, at_barriers, chores; /* samples */
};

static struct polling count_polling(struct graph *graph, thread_id thread)
{
	struct polling polling = {0};
	bool may_hold = is_kept_from_cpu(graph, thread);
	VEC_EACH (sample, &graph->history->threads.items[thread].samples) {
		enum wait_rule rule = rule_of_sample(graph, sample->stack);
		polling.spins +=
			rule == WAIT_SPIN || (may_hold && waits_busily(graph, sample->stack));
		polling.chores += !!(graph_signs(graph, sample->stack) & SIGN_CHORE);
		polling.at_barriers += rule == WAIT_BARRIER;
	}
	return polling;
}

/* Idle workers wait busily too, so an unnamed loop is a lock's only if it starves an unequal. */
static bool may_hold_lock_of(const struct graph *graph, thread_id suspect, thread_id thread)
{
	const struct cpu_log *cpus = graph->history->trace->cpus;
	const struct thread_role *roles = graph->roles.of;
	uint64_t end = graph->history->threads.items[thread].end;
	return is_kept_from_cpu(graph, suspect) && !roles[suspect].is_housekeeper &&
	       (roles[suspect].role != roles[thread].role ||
	        cpu_log_priority(cpus, suspect, end) > cpu_log_priority(cpus, thread, end));
}

static bool is_in_unnamed_code(struct graph *graph, stack_id stack)
{
	struct frames user = stacks_resolve(graph->history->trace->stacks, stack).user;
	return user.count && !user.items[user.count - 1]->function;
}

static void add_edges_of(struct graph *graph, thread_id thread, thread_id holder)
{
	const struct thread_history *past = &graph->history->threads.items[thread];
	AUTO_VEC struct route found = {0};
	uint64_t previous = past->start;
	/* A stripped collector has names for a few of its functions, and fills the time between. */
	uint64_t collected = 0;
	VEC_EACH (sample, &past->samples) {
		enum wait_rule rule = rule_of_sample(graph, sample->stack);
		if (rule == WAIT_RUNNING && holder != NO_THREAD &&
		    is_preempted_at(graph, holder, sample->time) &&
		    waits_busily(graph, sample->stack))
			rule = WAIT_SPIN;
		if (rule == WAIT_COLLECTING && collected &&
		    edge_before(graph, thread, collected) ==
		            edge_before(graph, thread, sample->time))
			previous = collected;
		if (rule == WAIT_COLLECTING)
			collected = sample->time;
		else if (collected &&
		         (rule != WAIT_RUNNING || !is_in_unnamed_code(graph, sample->stack)))
			collected = 0;
		if (rule != WAIT_RUNNING)
			add_edge(graph, thread,
			         (struct edge){sample->time, previous, NO_THREAD, NO_ID,
			                       .rule = rule},
			         &found);
		previous = sample->time;
	}
	VEC_EACH (edge, &found.edges)
		vec_push(&graph->threads[thread].edges, *edge);
	if (found.edges.count)
		vec_sort(&graph->threads[thread].edges, by_end);
}

/* The holder of a spin lock is not recorded. It is the thread that was preempted, and did not spin.
 */
static void name_holder(struct graph *graph, struct edge *spin, thread_id suspect)
{
	uint64_t middle = spin->start + edge_ns(spin) / 2;
	if (is_preempted_at(graph, suspect, middle) && !graph_edge_at(graph, suspect, middle))
		spin->on = suspect;
}

/* Those that poll wait for the one of their team that works the most, if that is at work then. */
static void name_straggler(struct graph *graph, thread_id thread, struct edge *poll,
                           thread_id suspect)
{
	const struct edge *own = graph_edge_at(graph, suspect, poll->start + edge_ns(poll) / 2);
	if (suspect != thread && (!own || own->rule == WAIT_DISK))
		poll->on = suspect;
	else
		poll->rule = WAIT_UNDER_WAY;
}

/* The threads that were preempted the longest, and did not spin. */
struct suspects {
	struct int_map places; /* by a process's leader, or by an executable */
	VEC(struct weighed_id) list;
};

static void suspects_deinit(struct suspects *suspects)
{
	int_map_deinit(&suspects->places);
	vec_deinit(&suspects->list);
}

/* A lock in shared memory is held in another process of the same executable. */
static struct weighed_id *suspect_among(struct suspects *suspects, const struct graph *graph,
                                        thread_id thread, bool is_shared)
{
	const struct thread_history *past = &graph->history->threads.items[thread];
	uint64_t executable = is_shared && past->samples.count
	                              ? (uintptr_t)stacks_executable(
						graph->history->trace->stacks,
						past->samples.items[past->samples.count - 1].stack)
	                              : 0;
	uint64_t key = executable ?: 2 * (uint64_t)graph->roles.of[thread].leader + 1;
	return vec_slot(&suspects->list, int_map_place(&suspects->places, key));
}

static thread_id suspect_of(struct suspects *suspects, const struct graph *graph, thread_id thread)
{
	struct weighed_id most = *suspect_among(suspects, graph, thread, false);
	if (!most.weight || most.id == thread)
		most = *suspect_among(suspects, graph, thread, true);
	return most.weight ? most.id : NO_THREAD;
}

void add_sampled_edges(struct graph *graph)
{
	SCOPED(suspects) suspects = {0};
	/* By program, as a team may be several processes. */
	AUTO_FREE struct weighed_id *busiest =
		NEW_ARRAY(struct weighed_id, graph->roles.group_count);
	for (thread_id id = 0; id < thread_count(graph); id++) {
		uint64_t ns = trace_thread_totals(graph->history->trace, id).ns[STATE_PREEMPTED];
		uint64_t samples = graph->history->threads.items[id].samples.count;
		struct polling polling = count_polling(graph, id);
		/* Node's helpers have the name of its main thread. */
		graph->roles.of[id].is_housekeeper |=
			2 * polling.chores > samples && graph->roles.of[id].leader != id;
		for (int is_shared = 0; is_shared < 2; is_shared++) {
			struct weighed_id *most = suspect_among(&suspects, graph, id, is_shared);
			if (2 * polling.spins <= samples && ns > most->weight)
				*most = (struct weighed_id){ns, id};
		}
		struct weighed_id *worker = &busiest[graph->roles.of[id].program];
		if (samples && samples - polling.at_barriers >= worker->weight)
			*worker = (struct weighed_id){samples - polling.at_barriers, id};
	}
	for (thread_id id = 0; id < thread_count(graph); id++) {
		thread_id suspect = suspect_of(&suspects, graph, id);
		add_edges_of(graph, id,
		             suspect != NO_THREAD && may_hold_lock_of(graph, suspect, id)
		                     ? suspect
		                     : NO_THREAD);
	}
	for (thread_id id = 0; id < thread_count(graph); id++) {
		thread_id suspect = suspect_of(&suspects, graph, id);
		VEC_EACH (edge, &graph->threads[id].edges)
			if (edge->rule == WAIT_SPIN && suspect != NO_THREAD)
				name_holder(graph, edge, suspect);
			else if (edge->rule == WAIT_BARRIER)
				name_straggler(graph, id, edge,
				               busiest[graph->roles.of[id].program].id);
	}
}
