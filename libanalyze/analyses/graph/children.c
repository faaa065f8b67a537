/* A parent that otherwise runs children side by side, and waits for a lone one, has a serial step.
 */
#include "steps.h"

struct siblings {
	struct graph *graph;
	struct parent {
		VEC(struct change {
			uint64_t time;
			int32_t alive;  /* from then on; at first, the difference */
			thread_id lone; /* the exclusive or of their ids */
		}) changes;
		uint64_t lone_ns, parallel_ns;
		bool overlaps_often;    /* most of its children started beside another */
		thread_id outermost;    /* it, or the ancestor that runs the same program, as in
		                           recursive make */
	} * parents;                    /* by the leader of each process */
	bool *is_counted, *may_be_step; /* by thread_id */
};

static int by_time(const void *a, const void *b)
{
	const struct change *left = a, *right = b;
	return COMPARE(left->time, right->time) ?: COMPARE(left->alive, right->alive);
}

static void count_alive(struct parent *parent)
{
	vec_sort(&parent->changes, by_time);
	size_t overlaps = 0;
	for (size_t i = 1; i < parent->changes.count; i++) {
		struct change *change = &parent->changes.items[i];
		if (change[-1].alive)
			*(change[-1].alive > 1 ? &parent->parallel_ns : &parent->lone_ns) +=
				change->time - change[-1].time;
		overlaps += change->alive > 0 && change[-1].alive;
		change->alive += change[-1].alive;
		change->lone ^= change[-1].lone;
	}
	parent->overlaps_often = overlaps >= LEAST_REPEATS && 4 * overlaps >= parent->changes.count;
}

static bool is_shell_of_job(const struct graph *graph, thread_id thread)
{
	const struct thread_role *role = &graph->roles.of[thread];
	return role->known_as.is_shell && role->parent != NO_THREAD &&
	       graph->roles.of[role->parent].known_as.jobs;
}

/* One that waits for input is a helper or a server, and no job. Nor is one that mostly sleeps. */
static bool is_job(struct graph *graph, thread_id child, bool may_sleep)
{
	const struct thread_history *past = &graph->history->threads.items[child];
	uint64_t input_ns = 0, asleep_ns = 0, life_ns = past->end - past->start;
	VEC_EACH (edge, &graph->threads[child].edges) {
		input_ns += (edge->ends_turn && !is_shell_of_job(graph, child)) ||
		                            edge->rule == WAIT_REPLY || edge->rule == WAIT_ROOM
		                    ? edge_ns(edge)
		                    : 0;
		asleep_ns += edge->rule == WAIT_TIMER ? edge_ns(edge) : 0;
	}
	return !has_share(input_ns, CHANCE_SHARE, life_ns) &&
	       (may_sleep || 2 * asleep_ns < life_ns);
}

static thread_id outermost_namesake(const struct graph *graph, thread_id id)
{
	thread_id found = id, ancestor = id;
	for (int steps = 0; steps < MAX_STEPS && ancestor != NO_THREAD; steps++) {
		found = graph->roles.of[ancestor].program == graph->roles.of[id].program ? ancestor
		                                                                         : found;
		ancestor = graph->roles.of[ancestor].parent;
	}
	return found;
}

struct siblings *siblings_create(struct graph *graph)
{
	struct siblings *siblings = NEW_ARRAY(struct siblings, 1);
	*siblings = (struct siblings){graph, NEW_ARRAY(struct parent, thread_count(graph)),
	                              NEW_ARRAY(bool, thread_count(graph)),
	                              NEW_ARRAY(bool, thread_count(graph))};
	for (thread_id id = 0; id < thread_count(graph); id++) {
		const struct thread_history *past = &graph->history->threads.items[id];
		thread_id parent = graph->roles.of[id].parent;
		/* A script that sleeps keeps to a schedule. */
		siblings->may_be_step[id] =
			parent != NO_THREAD && parent != id && past->intervals.count &&
			is_job(graph, id, !graph->roles.of[parent].known_as.is_shell);
		siblings->is_counted[id] = siblings->may_be_step[id] && is_job(graph, id, false);
		if (!siblings->is_counted[id])
			continue;
		vec_push(&siblings->parents[parent].changes, (struct change){past->start, 1, id});
		vec_push(&siblings->parents[parent].changes, (struct change){past->end, -1, id});
	}
	for (thread_id id = 0; id < thread_count(graph); id++) {
		count_alive(&siblings->parents[id]);
		siblings->parents[id].outermost = outermost_namesake(graph, id);
	}
	for (thread_id id = 0; id < thread_count(graph); id++) {
		struct parent *outermost = &siblings->parents[siblings->parents[id].outermost];
		outermost->parallel_ns =
			MAX(outermost->parallel_ns, siblings->parents[id].parallel_ns);
		outermost->overlaps_often |= siblings->parents[id].overlaps_often;
	}
	return siblings;
}

void siblings_destroy(struct siblings *siblings)
{
	for (thread_id id = 0; id < thread_count(siblings->graph); id++)
		vec_deinit(&siblings->parents[id].changes);
	free(siblings->parents);
	free(siblings->is_counted);
	free(siblings->may_be_step);
	free(siblings);
}

static bool runs_jobs_together(const struct siblings *siblings, thread_id thread)
{
	const struct roles *roles = &siblings->graph->roles;
	const struct parent *parent = &siblings->parents[roles->of[thread].leader],
			    *outermost = &siblings->parents[parent->outermost];
	enum job_running jobs = roles_program(roles, thread).jobs;
	return jobs == JOBS_TOGETHER || (jobs && outermost->overlaps_often) ||
	       (outermost->parallel_ns &&
	        has_share(outermost->parallel_ns, CHANCE_SHARE, parent->lone_ns));
}

thread_id lone_child(const struct siblings *siblings, thread_id thread, const struct edge *wait)
{
	const struct thread_role *role = &siblings->graph->roles.of[thread];
	if (wait_rules[wait->rule].sort != SORT_IDLE ||
	    !(role->known_as.jobs || is_shell_of_job(siblings->graph, thread)) ||
	    (wait->purpose != PURPOSE_CHILD && wait->purpose != PURPOSE_POLL))
		return NO_THREAD;
	const struct parent *parent = &siblings->parents[role->leader];
	size_t last = vec_first_later(&parent->changes, 0, wait->end - 1);
	return last && parent->changes.items[last - 1].alive == 1
	               ? parent->changes.items[last - 1].lone
	               : NO_THREAD;
}

void divide_wait_for_child(struct siblings *siblings, thread_id thread, const struct edge *wait,
                           thread_id step, struct route *route)
{
	struct graph *graph = siblings->graph;
	const struct parent *parent = &siblings->parents[graph->roles.of[thread].leader];
	const struct thread_history *child = &graph->history->threads.items[step];
	struct edge shared = *wait, serial = *wait;
	/* The change before the child's own end says who else was alive, and since when. */
	size_t last = vec_first_later(&parent->changes, 0, MIN(wait->end, child->end) - 1);
	if (runs_jobs_together(siblings, thread) && siblings->may_be_step[step] &&
	    (last ? parent->changes.items[last - 1].alive : 0) == siblings->is_counted[step]) {
		uint64_t since = MAX(wait->start, last ? parent->changes.items[last - 1].time : 0);
		if (since < wait->end && had_spare_cpu(graph, since, wait->end))
			shared.end = since;
	}
	/* The shell around a step passes the blame on to its command. */
	if (is_shell_of_job(graph, thread)) {
		shared.rule = WAIT_CHILD;
		shared.on = step;
	}
	serial.start = shared.end;
	serial.rule = WAIT_SERIAL;
	serial.on = step;
	if (shared.start < shared.end)
		vec_push(&route->edges, shared);
	if (serial.start < serial.end)
		vec_push(&route->edges, serial);
}
