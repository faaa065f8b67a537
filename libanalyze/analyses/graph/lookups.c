/* The questions that a graph answers. Its own steps ask them too. */
#include "steps.h"

unsigned graph_signs(struct graph *graph, stack_id stack)
{
	enum { IS_READ = 1 << 30 };
	uint32_t *known = vec_slot(&graph->stack_signs, stack);
	if (!*known) {
		struct stack frames = stacks_resolve(graph->history->trace->stacks, stack);
		*known = IS_READ | read_signs(frames.user, &graph->frame_signs) |
		         read_signs(frames.kernel, &graph->frame_signs);
		if (frames.user.count && !frames.user.items[frames.user.count - 1]->function &&
		    stacks_code_collects(graph->history->trace->stacks, stack))
			*known |= SIGN_COLLECTOR;
	}
	return *known & ~IS_READ;
}

struct edge *graph_edge_at(struct graph *graph, thread_id thread, uint64_t time)
{
	struct graph_thread *own = &graph->threads[thread];
	size_t at = graph_edge_after(graph, thread, time);
	return at < own->edges.count && own->edges.items[at].start <= time ? &own->edges.items[at]
	                                                                   : NULL;
}

struct message next_answer(struct graph *graph, thread_id thread, uint64_t time)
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

enum watched watched_at(struct graph *graph, stack_id stack)
{
	const struct history *history = graph->history;
	unsigned signs = graph_signs(graph, stack);
	if (stack >= history->arguments.count || !history->arguments.items[stack].are_known ||
	    !(signs & (SIGN_POLL | SIGN_SELECT)))
		return WATCHES_UNKNOWN;
	const uint32_t *values = history->arguments.items[stack].values;
	uint32_t count = values[signs & SIGN_POLL ? 1 : 0];
	return !count                            ? WATCHES_NOTHING
	       : !(signs & SIGN_POLL)            ? WATCHES_SOME
	       : count == 1                      ? WATCHES_ONE
	       : count >= LEAST_LOOP_DESCRIPTORS ? WATCHES_MANY
	                                         : WATCHES_SOME;
}

const struct message *next_at_once(struct graph *graph, thread_id thread, uint64_t time)
{
	const struct graph_thread *own = &graph->threads[thread];
	size_t next = message_after(graph, thread, time),
	       sleep = graph_edge_after(graph, thread, time);
	if (next == own->messages.count ||
	    (sleep < own->edges.count &&
	     own->edges.items[sleep].start + DELIVERY_NS < own->messages.items[next].time))
		return NULL;
	return &own->messages.items[next];
}

const struct message *passed_on(struct graph *graph, thread_id client, uint64_t asleep_at)
{
	const struct message *request = last_message(graph, client, asleep_at);
	const struct edge *before = edge_before(graph, client, asleep_at);
	if (!request || (before && request->time < before->end))
		return NULL;
	int32_t server = graph->roles.of[request->to].pid;
	for (int hops = 0; hops < MAX_STEPS; hops++) {
		request = next_at_once(graph, request->to, request->time);
		if (!request || request->is_reply)
			break;
		if (graph->roles.of[request->to].pid != server)
			return request;
	}
	return NULL;
}

const struct edge *input_behind(struct graph *graph, const struct edge *wait)
{
	const struct edge *own = wait;
	for (int hops = 0; hops < MAX_STEPS && own->on != NO_THREAD; hops++) {
		thread_id sender = own->on;
		own = edge_before(graph, sender, own->end - 1);
		/* A backend that it called heard only that call. */
		if (!own || own->end <= wait->start ||
		    (own->rule == WAIT_REPLY && !own->ends_turn && own->reason != REASON_FUTEX))
			break;
		if (is_listening(graph, sender, own) ||
		    (own->rule == WAIT_REQUEST &&
		     watched_at(graph, edge_stack(graph, sender, own)) >= WATCHES_SOME))
			return own;
	}
	return NULL;
}

struct edge *timer_behind(struct graph *graph, thread_id *thread, uint64_t time)
{
	int32_t pid = graph->roles.of[*thread].pid;
	for (int hops = 0; hops < MAX_STEPS; hops++) {
		struct edge *before = edge_before(graph, *thread, time);
		if (!before || before->rule == WAIT_TIMER)
			return before;
		if (before->on == NO_THREAD || graph->roles.of[before->on].pid != pid)
			break;
		*thread = before->on;
		time = before->end - 1;
	}
	return NULL;
}

static bool is_rest(const struct edge *edge, bool counts_sleeps)
{
	return edge &&
	       (edge->ends_turn || (counts_sleeps && wait_rules[edge->rule].sort == SORT_IDLE));
}

bool mostly_rested(struct graph *graph, thread_id thread, uint64_t from, uint64_t to,
                   bool counts_sleeps)
{
	enum { PROBES = 16 };
	struct graph_cursor cursor = graph_seek(graph, thread, from, to);
	/* Before its first event, it slept or did not exist. */
	uint64_t idle_ns = cursor.intervals.from - from;
	struct step step;
	for (int steps = 0; steps < MAX_STEPS && graph_next(&cursor, &step); steps++)
		idle_ns +=
			is_rest(step.edge, counts_sleeps) ? step.slice.end - step.slice.start : 0;
	/* A few moments stand for the rest of a long time. */
	uint64_t stride =
		(cursor.intervals.to - MIN(cursor.intervals.from, cursor.intervals.to)) / PROBES;
	for (int i = 0; stride && i < PROBES; i++)
		idle_ns += is_rest(graph_edge_at(graph, thread,
		                                 cursor.intervals.from + i * stride + stride / 2),
		                   counts_sleeps)
		                   ? stride
		                   : 0;
	return 2 * idle_ns >= to - from;
}

const struct message *message_before(struct graph *graph, thread_id thread, const struct edge *wait)
{
	const struct graph_thread *own = &graph->threads[thread];
	const struct message *last = last_message(graph, thread, wait->start);
	return last && (wait == own->edges.items || last->time >= wait[-1].end) ? last : NULL;
}

typedef bool wait_test(struct graph *graph, thread_id thread, const struct edge *wait,
                       const void *context);

/* The latest such wait that ended in a thread's process during some time; or NULL. */
ALWAYS_INLINE const struct edge *last_in_process(struct graph *graph, thread_id thread,
                                                 struct window time, wait_test *matches,
                                                 const void *context)
{
	const struct edge *latest = NULL;
	PROCESS_EACH (id, graph, thread) {
		size_t after = graph_edge_after(graph, id, time.to);
		for (size_t back = 1; back <= MIN(after, MAX_STEPS); back++) {
			const struct edge *edge = &graph->threads[id].edges.items[after - back];
			if (edge->end <= (latest ? latest->end : time.from))
				break;
			if (matches(graph, id, edge, context))
				latest = edge;
		}
	}
	return latest;
}

static bool is_like(struct graph *graph, thread_id thread, const struct edge *wait,
                    const void *context)
{
	const struct edge *model = context;
	return wait->rule == model->rule && wait->on != NO_THREAD &&
	       share_process(graph, wait->on, model->on);
}

const struct edge *last_woken_by(struct graph *graph, thread_id receiver, enum wait_rule rule,
                                 thread_id sender, struct window time)
{
	return last_in_process(graph, receiver, time, is_like,
	                       &(struct edge){.on = sender, .rule = rule});
}

static bool brings_request(struct graph *graph, thread_id thread, const struct edge *wait,
                           const void *context)
{
	return (wait->rule == WAIT_PACKET && is_listening(graph, thread, wait)) ||
	       (wait->rule == WAIT_REQUEST && wait->reason != REASON_FUTEX &&
	        wait->wake != WAKE_CLOSE);
}

const struct edge *last_request(struct graph *graph, thread_id thread, struct window time)
{
	return last_in_process(graph, thread, time, brings_request, NULL);
}

const struct message *first_call(struct graph *graph, thread_id sender, struct window time)
{
	const struct message *first = NULL;
	PROCESS_EACH (id, graph, sender) {
		const struct graph_thread *own = &graph->threads[id];
		size_t at = message_after(graph, id, time.from);
		for (size_t i = at; i < MIN(own->messages.count, at + MAX_STEPS); i++) {
			const struct message *sent = &own->messages.items[i];
			if (sent->time > (first ? first->time : time.to))
				break;
			if (!share_process(graph, sent->to, id) &&
			    graph_is_client(graph, id, sent->to))
				first = sent;
		}
	}
	return first;
}

const struct edge *long_wait_from(const struct graph *graph, thread_id thread,
                                  const struct edge *wait, int step)
{
	const edge_list *own = &graph->threads[thread].edges;
	size_t at = wait - own->items;
	for (int steps = 0; at < own->count && steps < MAX_STEPS; steps++, at += step)
		if (edge_ns(&own->items[at]) >= LONG_QUEUE_NS / FAR_MORE)
			return &own->items[at];
	return NULL;
}

const struct edge *call_before(struct graph *graph, thread_id thread, uint64_t time)
{
	const struct edge *last = edge_before(graph, thread, time),
			  *call = last ? long_wait_from(graph, thread, last, -1) : NULL;
	return call && (call->rule == WAIT_REPLY || call->rule == WAIT_REMOTE) &&
	                       !call->ends_turn && call->reason != REASON_FUTEX &&
	                       !has_share(time - call->end, CHANCE_SHARE, edge_ns(call))
	               ? call
	               : NULL;
}

bool winds_up(struct graph *graph, thread_id thread, const struct edge *edge)
{
	return ((edge->reason == REASON_NET && edge->purpose == PURPOSE_RECEIVE) ||
	        watched_at(graph, edge_stack(graph, thread, edge)) == WATCHES_ONE) &&
	       (edge->wake == WAKE_CLOSE || edge->wake == WAKE_ROOM);
}
