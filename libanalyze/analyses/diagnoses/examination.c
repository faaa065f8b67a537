#include "examination.h"

enum { MAX_HOTTEST = 5 };

bool *list_victims(const struct graph *graph)
{
	const struct selection *selection = graph->query->selection;
	bool is_named = selection->kernel_only || selection->tids.ids.count ||
	                selection->pids.ids.count || selection->comm.list.count;
	bool *is_victim = NEW_ARRAY(bool, graph->history->threads.count);
	for (thread_id id = 0; id < graph->history->threads.count; id++)
		is_victim[id] = query_takes_thread(graph->query, id) &&
		                (is_named || !graph->roles.of[id].is_background);
	return is_victim;
}

static uint64_t *part_of(struct examined_capture *capture, const struct step *step)
{
	if (!step->edge)
		return step->slice.interval->state == STATE_RUNNING ? &capture->running_ns
		                                                    : &capture->runnable_ns;
	enum wait_rule rule = step->edge->rule;
	return wait_rules[rule].sort == SORT_IDLE ? &capture->idle_ns
	       : rule == WAIT_LOST || rule == WAIT_FUTEX || rule == WAIT_UNKNOWN
	               ? &capture->unknown_ns
	               : &capture->waiting_ns;
}

static void add_time(struct examination *examination, thread_id thread, size_t most_edges)
{
	struct graph *graph = examination->graph;
	struct examined_capture *capture = &examination->capture;
	uint64_t working_ns = 0, lost_ns = 0;
	struct graph_cursor cursor =
		graph_seek(graph, thread, examination->window.from, examination->window.to);
	for (struct step step; graph_next(&cursor, &step);) {
		uint64_t *part = part_of(capture, &step), ns = step.slice.end - step.slice.start;
		const struct past_interval *interval = step.slice.interval;
		*part += ns;
		working_ns += part == &capture->idle_ns || part == &capture->unknown_ns ? 0 : ns;
		lost_ns += step.edge && step.edge->rule == WAIT_LOST ? ns : 0;
		examination->has_waits |= step.edge && interval->wait_is_complete;
		if (!step.edge || !interval->stack)
			continue;
		if (step.edge->rule == WAIT_UNINTERRUPTIBLE)
			stacks_account(graph->history->trace->stacks, interval->stack, ns);
		examination->has_stacks = true;
		examination->has_reasons =
			examination->has_reasons ||
			(interval->task_state <= TASK_UNINTERRUPTIBLE &&
		         history_reason(graph->history, interval) != REASON_NONE);
	}
	/* A hole makes all of a long sleep uncertain, so the busy threads say how wide it is. */
	if (has_share(graph->threads[thread].edges.count, CHANCE_SHARE, most_edges))
		capture->uncertain_ns = MAX(capture->uncertain_ns, lost_ns);
	add_to_groups(examination->working_ns, &graph->roles.of[thread], working_ns);
}

void examine(struct examination *examination)
{
	struct graph *graph = examination->graph;
	struct window window = examination->window;
	examination->working_ns = NEW_ARRAY(uint64_t, graph->roles.group_count);
	examination->short_of_cpu_ns = NEW_ARRAY(uint64_t, graph->roles.group_count);
	examination->slow_calls_ns = NEW_ARRAY(uint64_t, graph->roles.group_count);
	examination->lost_ns = NEW_ARRAY(uint64_t, graph->roles.group_count);
	size_t most_edges = 0;
	for (thread_id id = 0; id < graph->history->threads.count; id++)
		most_edges = MAX(most_edges,
		                 examination->is_victim[id] ? graph->threads[id].edges.count : 0);
	for (thread_id id = 0; id < graph->history->threads.count; id++) {
		if (!examination->is_victim[id])
			continue;
		*(graph->history->threads.items[id].intervals.count
		          ? &examination->capture.threads
		          : &examination->capture.silent_threads) += 1;
		add_time(examination, id, most_edges);
	}
	struct blame *blame = &examination->blame;
	blame->graph = graph;
	if (!examination->is_of_burst && window.to - window.from >= 2 * LASTING_NS)
		blame->buckets = window;
	/* A runtime's own threads have no deadline, unless the program waits for them. */
	AUTO_FREE bool *is_blamed = NEW_ARRAY(bool, graph->history->threads.count);
	for (thread_id id = 0; id < graph->history->threads.count; id++)
		is_blamed[id] = examination->is_victim[id] && !graph->roles.of[id].is_housekeeper;
	blame_threads(blame, is_blamed, window);
	examination->is_listed = NEW_ARRAY(bool, blame->losses.count);
	VEC_EACH (loss, &blame->losses) {
		const struct thread_role *role = &graph->roles.of[loss->thread];
		enum cause_kind kind = blame->causes.items[loss->cause].key.kind;
		if (kind == CAUSE_CPU_CONTENTION)
			add_to_groups(examination->short_of_cpu_ns, role, loss->ns);
		else if (kind == CAUSE_DEPENDENCY && loss->worst_ns >= NOTABLE_WAIT_NS)
			examination->slow_calls_ns[role->role] += loss->ns;
	}
}

void examination_deinit(struct examination *examination)
{
	blame_deinit(&examination->blame);
	free(examination->working_ns);
	free(examination->lost_ns);
	free(examination->slow_calls_ns);
	free(examination->short_of_cpu_ns);
	free(examination->is_listed);
}

static int hotter_first(const void *a, const void *b)
{
	const struct time_use *left = a, *right = b;
	return COMPARE(right->ns, left->ns) ?: strcmp(left->comm, right->comm) ?: strcmp(left->what ?: "", right->what ?: "");
}

static uint64_t running_ns(const struct examination *examination, thread_id thread)
{
	return examination->is_victim[thread]
	               ? trace_thread_totals(examination->graph->history->trace, thread)
	                         .ns[STATE_RUNNING]
	               : 0;
}

/* A thread that has most of its role's time stands alone, and the others are summed. */
void list_hottest(struct examination *examination, struct arena *strings)
{
	struct graph *graph = examination->graph;
	struct examined_capture *capture = &examination->capture;
	SCOPED(int_map) role_ns = {0}, last_thread = {0}, has_several_names = {0};
	SCOPED(interner) keys = {0};
	for (thread_id id = 0; id < graph->history->threads.count; id++)
		int_map_add(&role_ns, graph->roles.of[id].role, running_ns(examination, id));
	for (thread_id id = 0; id < graph->history->threads.count; id++) {
		uint64_t ns = running_ns(examination, id);
		role_id role = graph->roles.of[id].role;
		struct actor actor = thread_actor(graph->history->trace, id);
		struct cpu_samples samples = history_samples(
			graph->history,
			&(struct time_slice){id, NULL, capture->start, capture->end});
		for (size_t i = 0, count = MAX(samples.count, 1); ns && i < count; i++) {
			struct call_site site = sites_describe(
				&graph->query->sites,
				samples.count ? samples.items[i].stack : NO_STACK, SITE_CALLER);
			const char *what = site.count ? site.frames[0] : NULL;
			const uintptr_t key[] = {role, 2 * ns > int_map_get(&role_ns, role),
			                         (uintptr_t)what};
			uint32_t place = intern(&keys, BYTES_OF(key));
			struct time_use *sum = vec_slot(&capture->hottest, place);
			if (!sum->comm) {
				sum->comm = actor.comm;
				sum->tid = actor.tid;
				sum->has_namesakes = ns < int_map_get(&role_ns, role) &&
				                     !strpbrk(actor.comm, "0123456789");
			} else if (strcmp(sum->comm, actor.comm) != 0) {
				int_map_set(&has_several_names, place, 1);
			}
			sum->what = what;
			sum->ns += ns / count;
			sum->threads += int_map_id(&last_thread, place) != id;
			int_map_set_id(&last_thread, place, id);
		}
	}
	for (size_t place = 0; place < capture->hottest.count; place++) {
		struct time_use *use = &capture->hottest.items[place];
		AUTO_FREE char *pattern =
			int_map_get(&has_several_names, place) ? role_pattern(use->comm) : NULL;
		use->comm = pattern ? arena_string(strings, pattern) : use->comm;
	}
	vec_sort(&capture->hottest, hotter_first);
	capture->hottest.count = MIN(capture->hottest.count, MAX_HOTTEST);
	VEC_EACH (use, &capture->hottest) {
		use->comm = arena_string(strings, use->comm);
		use->what = arena_string(strings, use->what);
	}
}
