/* The steps that build a graph, of which the last divides waits into edges. */
#include "steps.h"

/* Since when a kernel thread had been waiting for a CPU, before the run in which it woke another.
 */
static uint64_t runnable_since(struct history *history, thread_id thread, uint64_t time)
{
	struct history_cursor cursor = history_seek(history, thread, time - 1, time);
	const struct thread_history *past = &history->threads.items[thread];
	const struct past_interval *run = cursor.next;
	if (!run || run == past->intervals.items || !state_is_runnable(run[-1].state))
		return time;
	uint64_t since = interval_start(past, run - 1);
	return run[-1].end - since >= ORDINARY_CPU_WAIT_NS ? since : time;
}

/* The packet or the completion was there already while the kernel thread that delivers it queued.
 */
static void divide_at_kernel_thread(struct graph *graph, thread_id thread, const struct edge *wait,
                                    struct route *route)
{
	const struct waker *woke = edge_waker(graph, thread, wait);
	thread_id waker = woke->thread;
	if (woke->kind == WAKER_INTERRUPT && woke->comm && wait->rule != WAIT_TIMER)
		waker = int_map_id(&graph->kernel_threads, woke->comm);
	struct edge early = *wait, late = *wait;
	if (waker != NO_THREAD && graph->roles.of[waker].is_background &&
	    !graph->roles.of[thread].is_background && wait_rules[wait->rule].kind != CAUSE_LOCK &&
	    scheduler_thread(graph->history->trace->scheduler, waker)->is_kernel)
		early.end = MAX(wait->start, runnable_since(graph->history, waker, wait->end));
	if (early.start < early.end)
		vec_push(&route->edges, early);
	late.start = early.end;
	late.on = waker;
	late.rule = WAIT_KERNEL_THREAD;
	if (late.start < late.end)
		vec_push(&route->edges, late);
}

static void divide_thread(struct graph *graph, struct siblings *siblings, thread_id id,
                          struct route *route)
{
	vec_reserve(&route->edges, graph->threads[id].edges.count);
	VEC_EACH (wait, &graph->threads[id].edges) {
		size_t first = route->edges.count;
		thread_id child =
			wait->rule == WAIT_CHILD ? wait->on : lone_child(siblings, id, wait);
		if (wait->rule == WAIT_REPLY && wait->on != NO_THREAD &&
		    edge_relay(wait) == NO_THREAD)
			graph_route(graph, id, wait->on, wait, route);
		else if (child != NO_THREAD)
			divide_wait_for_child(siblings, id, wait, child, route);
		else
			divide_at_kernel_thread(graph, id, wait, route);
		for (size_t i = first; i < route->edges.count; i++) {
			route->edges.items[i].continues |= i > first;
			route->edges.items[i].ends_turn &= i + 1 == route->edges.count;
		}
	}
	vec_trim(&route->edges);
}

static struct slice bytes_of(const edge_list *edges)
{
	return (struct slice){edges->items ? (const char *)edges->items : "",
	                      edges->count * sizeof *edges->items};
}

/* Finds the roles that mostly make one long call between two answers, for graph_route(). */
static void count_calls(struct graph *graph)
{
	AUTO_FREE int64_t *excess = NEW_ARRAY(int64_t, graph->roles.group_count);
	for (thread_id id = 0; id < thread_count(graph); id++) {
		const struct graph_thread *own = &graph->threads[id];
		size_t at = 0;
		VEC_EACH (message, &own->messages) {
			unsigned calls = 0;
			for (; message->is_reply && at < own->edges.count &&
			       own->edges.items[at].end <= message->time;
			     at++)
				calls += is_long_call(&own->edges.items[at]);
			excess[graph->roles.of[id].role] += !calls ? 0 : calls == 1 ? 1 : -1;
		}
	}
	for (thread_id id = 0; id < thread_count(graph); id++)
		graph->roles.of[id].calls_once = excess[graph->roles.of[id].role] > 0;
}

/* Routes read the whole waits of other threads, so no thread's edges are replaced until the end. */
static void divide_waits(struct graph *graph)
{
	OWNED(siblings) siblings = siblings_create(graph);
	for (thread_id id = 0; id < thread_count(graph); id++) {
		const struct thread *thread =
			scheduler_thread(graph->history->trace->scheduler, id);
		if (thread->is_kernel)
			int_map_set_id(&graph->kernel_threads, thread->comm, id);
	}
	AUTO_FREE struct route *divided = NEW_ARRAY(struct route, thread_count(graph));
	for (thread_id id = 0; id < thread_count(graph); id++) {
		divide_thread(graph, siblings, id, &divided[id]);
		if (slice_equals(bytes_of(&divided[id].edges), bytes_of(&graph->threads[id].edges)))
			free(MOVE(divided[id].edges.items));
	}
	for (thread_id id = 0; id < thread_count(graph); id++) {
		if (!divided[id].edges.items)
			continue;
		vec_deinit(&graph->threads[id].edges);
		graph->threads[id].edges = divided[id].edges;
	}
}

void graph_init(struct graph *graph, struct query *query)
{
	struct history *history = query->history;
	*graph = (struct graph){.query = query,
	                        .history = history,
	                        .locks = lock_index_create(history),
	                        .threads = NEW_ARRAY(struct graph_thread, history->threads.count)};
	roles_init(&graph->roles, history);
	classify_waits(graph);
	add_sampled_edges(graph);
	find_directions(graph);
	find_timeouts(graph);
	study_locks(graph);
	find_peer_waits(graph);
	find_rounds(graph);
	find_permits(graph);
	find_held_up_requests(graph);
	find_bystanders(graph);
	study_disks(graph);
	count_calls(graph);
	divide_waits(graph);
	find_drips(graph);
	find_others_work(graph);
	find_backlogs(graph);
	find_unreachable_servers(graph);
	for (thread_id id = 0; id < thread_count(graph); id++)
		find_late_calls(graph, id);
	find_undirected_waits(graph);
	follow_to_hung_peers(graph);
}

void graph_deinit(struct graph *graph)
{
	for (thread_id id = 0; id < thread_count(graph); id++) {
		vec_deinit(&graph->threads[id].edges);
		vec_deinit(&graph->threads[id].messages);
		vec_deinit(&graph->threads[id].backlogs);
	}
	free(graph->threads);
	free(graph->of_lock);
	roles_deinit(&graph->roles);
	lock_index_destroy(graph->locks);
	int_map_deinit(&graph->pair_places);
	vec_deinit(&graph->pair_clients);
	int_map_deinit(&graph->kernel_threads);
	int_map_deinit(&graph->lagging_readers);
	vec_deinit(&graph->frame_signs.by_frame);
	vec_deinit(&graph->stack_signs);
}
