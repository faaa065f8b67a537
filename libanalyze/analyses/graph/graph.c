#include "steps.h"

unsigned graph_signs(struct graph *graph, stack_id stack)
{
	enum { IS_READ = 1 << 30 };
	uint32_t *known = vec_slot(&graph->stack_signs, stack);
	if (!*known) {
		struct stack frames = stacks_resolve(graph->history->trace->stacks, stack);
		*known = IS_READ | read_signs(frames.user, &graph->frame_signs) |
		         read_signs(frames.kernel, &graph->frame_signs);
	}
	return *known & ~IS_READ;
}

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
	const struct waker *woke =
		history_waker(graph->history, edge_interval(graph, thread, wait));
	thread_id waker = woke->thread;
	if (woke->kind == WAKER_INTERRUPT && woke->comm && wait->rule != WAIT_TIMER)
		waker = int_map_get(&graph->kernel_threads, woke->comm) - 1;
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
		if (wait->rule == WAIT_REPLY && wait->on != NO_THREAD && wait->object == NO_ID)
			graph_route(graph, id, wait->on, wait, route);
		else if (wait->rule == WAIT_CHILD)
			divide_wait_for_child(siblings, id, wait, route);
		else
			divide_at_kernel_thread(graph, id, wait, route);
		for (size_t i = first; i < route->edges.count; i++) {
			route->edges.items[i].continues |= i > first;
			route->edges.items[i].ends_turn &= i + 1 == route->edges.count;
		}
	}
	vec_trim(&route->edges);
}

/* Routes read the whole waits of other threads, so no thread's edges are replaced until the end. */
static void divide_waits(struct graph *graph)
{
	OWNED(siblings) siblings = siblings_create(graph);
	for (thread_id id = 0; id < thread_count(graph); id++) {
		const struct thread *thread =
			scheduler_thread(graph->history->trace->scheduler, id);
		if (thread->is_kernel)
			int_map_set(&graph->kernel_threads, thread->comm, id + 1);
	}
	AUTO_FREE struct route *divided = NEW_ARRAY(struct route, thread_count(graph));
	for (thread_id id = 0; id < thread_count(graph); id++)
		divide_thread(graph, siblings, id, &divided[id]);
	for (thread_id id = 0; id < thread_count(graph); id++) {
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
	study_disks(graph);
	divide_waits(graph);
	follow_to_hung_peers(graph);
}

void graph_deinit(struct graph *graph)
{
	for (thread_id id = 0; id < thread_count(graph); id++) {
		vec_deinit(&graph->threads[id].edges);
		vec_deinit(&graph->threads[id].messages);
	}
	free(graph->threads);
	free(graph->of_lock);
	roles_deinit(&graph->roles);
	lock_index_destroy(graph->locks);
	interner_deinit(&graph->pair_keys);
	vec_deinit(&graph->pair_clients);
	int_map_deinit(&graph->kernel_threads);
	vec_deinit(&graph->frame_signs.by_frame);
	vec_deinit(&graph->stack_signs);
}

struct edge *graph_edge_at(struct graph *graph, thread_id thread, uint64_t time)
{
	struct graph_thread *own = &graph->threads[thread];
	size_t at = graph_edge_after(graph, thread, time);
	return at < own->edges.count && own->edges.items[at].start <= time ? &own->edges.items[at]
	                                                                   : NULL;
}

static struct message next_answer(struct graph *graph, thread_id thread, uint64_t time)
{
	const struct graph_thread *own = &graph->threads[thread];
	size_t first = message_after(graph, thread, time);
	for (size_t i = first; i < MIN(own->messages.count, first + MAX_STEPS); i++)
		if (own->messages.items[i].is_reply)
			return own->messages.items[i];
	return (struct message){.to = NO_THREAD};
}

thread_id graph_next_client(struct graph *graph, thread_id thread, uint64_t time)
{
	return next_answer(graph, thread, time).to;
}

thread_id graph_final_client(struct graph *graph, thread_id thread, uint64_t time)
{
	struct message answer = next_answer(graph, thread, time);
	for (int hops = 0; hops < MAX_STEPS && answer.to != NO_THREAD &&
	                   graph->roles.of[answer.to].client != NO_THREAD;
	     hops++)
		answer = next_answer(graph, answer.to, answer.time);
	return answer.to;
}

struct graph_cursor graph_seek(struct graph *graph, thread_id thread, uint64_t from, uint64_t to)
{
	struct graph_thread *own = &graph->threads[thread];
	struct graph_cursor cursor = {
		history_seek(graph->history, thread, from, to),
		.first = graph->history->threads.items[thread].intervals.items};
	if (own->edges.count) {
		cursor.next =
			own->edges.items + graph_edge_after(graph, thread, cursor.intervals.from);
		cursor.end = own->edges.items + own->edges.count;
	}
	return cursor;
}

/* An idle wait's wake-up latency is idle too, unless it is a good part of the wait. */
bool graph_is_idle(struct graph *graph, const struct time_slice *slice)
{
	const struct thread_history *past = &graph->history->threads.items[slice->thread];
	const struct past_interval *interval = slice->interval;
	if (interval->state == STATE_WOKEN && !interval->begins_wait) {
		if (has_share(interval->end - interval[-1].end, CHANCE_SHARE,
		              interval_wait_ns(past, interval)))
			return false;
		interval--;
	}
	const struct edge *edge =
		graph_edge_at(graph, slice->thread, interval_start(past, interval));
	return edge && wait_rules[edge->rule].sort == SORT_IDLE && !edge->is_awaited;
}
