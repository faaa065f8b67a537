/*
 * A wait for input that its own timer ended is a timeout, or the pause of a periodic job. The rest
 * of what the thread did, and how many descriptors it watched, tell them apart.
 */
#include "timers.h"

#include "trace/sleepers.h"

static unsigned endings_at(const struct habits *habits, stack_id stack)
{
	return int_map_get(&habits->endings, stack);
}

static void note_ending(struct habits *habits, stack_id stack, enum ending ending)
{
	int_map_set(&habits->endings, stack, endings_at(habits, stack) | ending);
}

/* What the snapshot, if it saw a thread in this wait, shows of its process's calls. */
static void note_sockets(struct habits *habits, const struct edge *wait, stack_id stack)
{
	const struct snapshot_process *process;
	if (!trace_sleeper(habits->graph->history->trace, habits->thread, wait->start, wait->end,
	                   &process))
		return;
	VEC_EACH (file, &process->files)
		if (file->is_connecting)
			note_ending(habits, stack, SEEN_CONNECTING);
	if (!snapshot_has_called(process))
		note_ending(habits, stack, SEEN_WITHOUT_CALL);
}

void habits_init(struct habits *habits, struct graph *graph, thread_id thread)
{
	*habits = (struct habits){graph, .thread = thread};
	VEC_EACH (edge, &graph->threads[thread].edges) {
		stack_id stack = edge_stack(graph, thread, edge);
		habits->pauses += edge->purpose == PURPOSE_SLEEP ||
		                  edge->purpose == PURPOSE_FUTEX || edge->purpose == PURPOSE_ACCEPT;
		note_sockets(habits, edge, stack);
		if (edge->rule != WAIT_REPLY && edge->rule != WAIT_REQUEST &&
		    edge->rule != WAIT_TURNS && edge->rule != WAIT_PACKET)
			continue;
		bool is_prompt = edge->rule != WAIT_REQUEST &&
		                 has_share(SHORTEST_TIMEOUT_NS, 2, edge_ns(edge));
		/* What comes unasked, like a heartbeat, is no answer. */
		if (is_prompt && edge->rule == WAIT_TURNS && !graph->threads[thread].messages.count)
			continue;
		note_ending(habits, stack,
		            edge->rule == WAIT_REPLY || is_prompt ? BY_REPLY : BY_REQUEST);
		if (edge->rule == WAIT_REPLY)
			int_map_set_id(&habits->last_server, stack, edge->on);
	}
}

void habits_deinit(struct habits *habits)
{
	int_map_deinit(&habits->endings);
	int_map_deinit(&habits->last_server);
}

/* Whether it sent a request before it slept again, as one does that retries or fails over. */
static bool asks_next(const struct habits *habits, const struct edge *wait)
{
	const struct message *next = next_at_once(habits->graph, habits->thread, wait->end);
	return next && graph_is_client(habits->graph, habits->thread, next->to);
}

/* Whether it woke another process through a socket just before, which is not known as its client.
 */
static bool has_sent(const struct habits *habits, const struct edge *wait)
{
	struct graph *graph = habits->graph;
	const struct message *last = message_before(graph, habits->thread, wait);
	const struct edge *woken = last ? edge_before(graph, last->to, last->time) : NULL;
	return woken && !last->is_reply && !share_process(graph, last->to, habits->thread) &&
	       waker_signs(graph, last->to, woken) & SIGN_SOCKET;
}

/* After an answer, a server may poll for the next request on that connection. */
static bool delays_answer(const struct habits *habits, const struct edge *wait)
{
	const struct message *last = message_before(habits->graph, habits->thread, wait);
	return !(last && last->is_reply) && is_within_request(habits->graph, habits->thread, wait);
}

/* Whether a command that was started meanwhile waited like this to its end. */
static bool gives_up(const struct habits *habits, stack_id stack)
{
	struct graph *graph = habits->graph;
	const struct thread_role *role = &graph->roles.of[habits->thread];
	const edge_list *edges = &graph->threads[habits->thread].edges;
	const struct past_interval *last =
		edge_interval(graph, habits->thread, &edges->items[edges->count - 1]);
	return role->is_new && role->leader == habits->thread && last->stack == stack &&
	       !last->is_open;
}

static enum wait_rule judge_poll(const struct habits *habits, const struct edge *wait,
                                 stack_id stack)
{
	enum watched watched = watched_at(habits->graph, stack);
	unsigned endings = endings_at(habits, stack);
	if (watched == WATCHES_NOTHING || endings & BY_REQUEST)
		return WAIT_TIMER;
	if (endings & BY_REPLY)
		return habits->pauses || watched == WATCHES_ONE ? WAIT_TIMED_OUT : WAIT_TIMER;
	if (endings & SEEN_CONNECTING || (watched == WATCHES_ONE && delays_answer(habits, wait)))
		return WAIT_TIMED_OUT;
	if (watched == WATCHES_UNKNOWN || endings & SEEN_WITHOUT_CALL ||
	    habits->graph->roles.of[habits->thread].client != NO_THREAD)
		return WAIT_TIMER;
	if (gives_up(habits, stack))
		return WAIT_TIMED_OUT;
	static const enum wait_rule by_signs[] = {WAIT_TIMER, WAIT_MAYBE_TIMED_OUT, WAIT_TIMED_OUT};
	bool asks = asks_next(habits, wait) || (habits->pauses > 1 && has_sent(habits, wait));
	return by_signs[watched == WATCHES_ONE ? asks + (habits->pauses > 0) : 0];
}

enum wait_rule judge_timer(const struct habits *habits, const struct edge *wait, bool has_asked)
{
	struct graph *graph = habits->graph;
	stack_id stack = edge_stack(graph, habits->thread, wait);
	unsigned signs = graph_signs(graph, stack);
	bool reads_socket = wait->reason == REASON_NET && wait->purpose == PURPOSE_RECEIVE &&
	                    graph->roles.of[habits->thread].client == NO_THREAD &&
	                    !(endings_at(habits, stack) & BY_REQUEST);
	if (edge_ns(wait) < SHORTEST_TIMEOUT_NS)
		return WAIT_TIMER;
	if (signs & SIGN_RESOLVER || reads_socket)
		return WAIT_TIMED_OUT;
	return signs & SIGN_EVENT_LOOP ? WAIT_TIMER
	       : has_asked             ? WAIT_TIMED_OUT
	                               : judge_poll(habits, wait, stack);
}
