/*
 * The rules that need only the wait itself. The first that applies decides. Later steps refine a
 * few of their verdicts, with evidence from other threads.
 */
#include "frames/runtimes.h"
#include "steps.h"

struct wait {
	struct graph *graph;
	thread_id thread;
	struct edge *edge;
	const struct past_interval *interval; /* of its last sleep */
	const struct waker *ender;
	uint64_t ns;
	thread_id waker;            /* a thread of some program, or NO_THREAD */
	struct indexed_wait lock;   /* its category is WAIT_OTHER if there is none */
	const struct int_map *hung; /* the rule for each wait that never ended, by its id */
};

static const struct thread_role *role_of(const struct wait *wait, thread_id thread)
{
	return &wait->graph->roles.of[thread];
}

static bool is_named(const struct wait *wait, thread_id thread, const char *prefix)
{
	return thread != NO_THREAD && role_of(wait, thread)->is_housekeeper &&
	       slice_starts_with(slice_of(thread_actor(wait->graph->history->trace, thread).comm),
	                         prefix);
}

/* Lost records may hide any number of runs, so what began as a stall need not have lasted. */
static enum wait_rule judge_lost_time(const struct wait *wait)
{
	const struct past_interval *interval = wait->interval;
	bool is_lost = interval->task_state == TASK_RUNNABLE ||
	               (interval->state == STATE_UNCERTAIN &&
	                (interval->task_state == TASK_UNKNOWN ||
	                 scheduler_saw_hole(wait->graph->history->trace->scheduler)));
	return is_lost && wait->lock.category != WAIT_FOR_LOCK ? WAIT_LOST : NO_VERDICT;
}

static bool is_signalled_by_peer(const struct wait *wait)
{
	return wait->edge->wake == WAKE_SIGNAL && wait->waker != NO_THREAD &&
	       role_of(wait, wait->waker)->pid == role_of(wait, wait->thread)->pid;
}

/* Mono, Boehm's collector and D stop the other threads with a signal, work, and send another. */
static bool is_stopped_by_peer(const struct wait *wait)
{
	if (!is_signalled_by_peer(wait))
		return false;
	uint64_t middle = wait->edge->start + wait->ns / 2;
	const struct past_interval *then =
		history_seek(wait->graph->history, wait->waker, middle, middle + 1).next;
	return then && (!state_may_be_blocked(then->state) ||
	                history_reason(wait->graph->history, then) == REASON_FUTEX);
}

/* A runtime's own threads wait for chores, and no request waits for them but in a pause. */
static enum wait_rule judge_pause(const struct wait *wait)
{
	if (wait->edge->reason != REASON_FUTEX && wait->edge->reason != REASON_SIGNAL &&
	    (wait->interval->stack || !role_of(wait, wait->thread)->is_housekeeper))
		return NO_VERDICT;
	if (role_of(wait, wait->thread)->is_housekeeper)
		return is_named(wait, wait->thread, STOPPING_THREAD) &&
		                       is_named(wait, wait->waker, COLLECTING_THREAD)
		               ? WAIT_COLLECTING
		               : WAIT_IDLE;
	unsigned signs = graph_signs(wait->graph, wait->interval->stack);
	if (signs & SIGN_COLLECTOR)
		return WAIT_COLLECTING;
	return (signs & SIGN_SUSPENDED && is_stopped_by_peer(wait)) || signs & SIGN_SAFEPOINT ||
	                       is_named(wait, wait->waker, STOPPING_THREAD)
	               ? WAIT_PAUSE
	               : NO_VERDICT;
}

static enum wait_rule judge_lock(const struct wait *wait)
{
	if (wait->lock.category == WAIT_FOR_LOCK) {
		/* A collector's signal ends any wait, so it is no sign of a lock. */
		bool is_interrupted = wait->edge->reason == REASON_FUTEX &&
		                      is_signalled_by_peer(wait) &&
		                      lock_index_held_until(wait->graph->locks, wait->lock.id) <=
		                              wait->edge->start;
		return int_map_get(wait->hung, wait->lock.id)
		               ?: is_interrupted ? NO_VERDICT
		                                 : WAIT_LOCK;
	}
	bool is_lock =
		wait->edge->reason == REASON_KERNEL_LOCK || wait->edge->reason == REASON_FILE_LOCK;
	return is_lock && wait->edge->purpose != PURPOSE_GRACE_PERIOD ? WAIT_UNHELD_LOCK
	                                                              : NO_VERDICT;
}

static enum wait_rule judge_found(const struct wait *wait)
{
	return judge_sleeper(wait->graph, wait->thread, wait->edge);
}

/* A session's lock that no release shows. */
static enum wait_rule judge_session(const struct wait *wait)
{
	if (wait->edge->reason != REASON_POLL ||
	    !(graph_signs(wait->graph, wait->interval->stack) & SIGN_SESSION_LOCK))
		return NO_VERDICT;
	return wait->edge->is_open && wait->ns >= SILENCE_NS ? WAIT_STUCK_SESSION
	                                                     : WAIT_UNHELD_LOCK;
}

/* The kernel's stack names the resource. */
static enum wait_rule judge_resource(const struct wait *wait)
{
	enum wait_purpose purpose = wait->edge->purpose;
	switch (wait->edge->reason) {
	case REASON_DISK:
		return WAIT_DISK;
	case REASON_MEMORY:
		return WAIT_MEMORY;
	case REASON_FAULT:
		return purpose == PURPOSE_REQUEST ? NO_VERDICT : WAIT_MEMORY;
	case REASON_GPU:
		return WAIT_GPU;
	case REASON_STOPPED:
		return WAIT_STOPPED;
	case REASON_NET:
		return purpose == PURPOSE_REQUEST ? WAIT_NETWORK_FILES : NO_VERDICT;
	case REASON_KERNEL_LOCK:
		return WAIT_KERNEL_WORK;
	case REASON_SLEEP:
		return purpose == PURPOSE_SLEEP ? WAIT_TIMER : WAIT_KERNEL_WORK;
	default:
		return NO_VERDICT;
	}
}

static enum wait_rule judge_background(const struct wait *wait)
{
	return role_of(wait, wait->thread)->is_background || wait->edge->reason == REASON_IDLE ||
	                       (wait->edge->reason == REASON_FUTEX && wait->waker != NO_THREAD &&
	                        graph_signs(wait->graph, wait->ender->stack) & SIGN_CHORE)
	               ? WAIT_IDLE
	               : NO_VERDICT;
}

static enum wait_rule judge_child(const struct wait *wait)
{
	const struct edge *sleep = wait->edge;
	if (wait->waker == NO_THREAD)
		return sleep->purpose == PURPOSE_CHILD ? WAIT_IDLE : NO_VERDICT;
	const struct thread_role *own = role_of(wait, wait->thread),
				 *other = role_of(wait, wait->waker);
	/* A process that exits kills its other threads, whatever they waited for. */
	if (is_signalled_by_peer(wait))
		return WAIT_IDLE;
	if (sleep->purpose == PURPOSE_CHILD)
		return WAIT_CHILD;
	const struct thread *waker =
		scheduler_thread(wait->graph->history->trace->scheduler, wait->waker);
	if (sleep->wake != WAKE_EXIT || (waker->parent_pid != own->pid && other->pid != own->pid))
		return NO_VERDICT;
	/* A server that forks copies of itself hears of their ends, but does not wait for them. */
	return sleep->purpose == PURPOSE_POLL && other->program == own->program ? WAIT_IDLE
	                                                                        : WAIT_CHILD;
}

/* A socket with a timeout is written to through poll. An event loop has other work meanwhile. */
static bool polls_to_send(const struct wait *wait)
{
	return wait->edge->purpose == PURPOSE_POLL && wait->waker == NO_THREAD &&
	       graph_signs(wait->graph, wait->ender->stack) & SIGN_MAKES_ROOM &&
	       !(graph_signs(wait->graph, wait->interval->stack) & SIGN_EVENT_LOOP) &&
	       watched_at(wait->graph, wait->interval->stack) != WATCHES_MANY;
}

static enum wait_rule judge_writer(const struct wait *wait)
{
	const struct edge *sleep = wait->edge;
	if (wait->waker != NO_THREAD &&
	    graph_signs(wait->graph, wait->interval->stack) & SIGN_FULL_QUEUE)
		return WAIT_ROOM;
	if (polls_to_send(wait)) {
		wait->edge->reason = REASON_NET;
		wait->edge->purpose = PURPOSE_SEND;
	}
	if (sleep->purpose != PURPOSE_SEND)
		return NO_VERDICT;
	bool was_given_up = sleep->wake == WAKE_CLOSE || sleep->wake == WAKE_EXIT ||
	                    sleep->wake == WAKE_SIGNAL || wait->ender->kind == WAKER_UNKNOWN;
	if (was_given_up && wait->ns >= SILENCE_NS)
		return WAIT_UNREAD;
	/* An acknowledgement that a timer sent makes room too, so even a local reader may not show.
	 */
	if (wait->waker == NO_THREAD && sleep->reason == REASON_NET)
		wait->edge->on = lagging_reader(wait->graph, wait->thread);
	return WAIT_ROOM;
}

/* These calls are requests by their nature. */
static enum wait_rule judge_call(const struct wait *wait)
{
	if (wait->edge->purpose != PURPOSE_CONNECT && wait->edge->purpose != PURPOSE_REQUEST)
		return NO_VERDICT;
	return wait->waker != NO_THREAD         ? WAIT_REPLY
	       : wait->edge->wake == WAKE_TIMER ? WAIT_TIMED_OUT
	                                        : WAIT_REMOTE;
}

static enum wait_rule judge_uninterruptible(const struct wait *wait)
{
	return wait->interval->task_state == TASK_UNINTERRUPTIBLE &&
	                       wait->edge->reason != REASON_IPC
	               ? WAIT_UNINTERRUPTIBLE
	               : NO_VERDICT;
}

/* Whether it is a request or a reply is known only from the whole capture. */
static enum wait_rule judge_message(const struct wait *wait)
{
	if (wait->waker != NO_THREAD)
		return WAIT_TURNS;
	return wait->lock.category == WAIT_UNEXPLAINED ? WAIT_FUTEX : NO_VERDICT;
}

static enum wait_rule judge_interrupt(const struct wait *wait)
{
	const struct edge *sleep = wait->edge;
	if (sleep->wake == WAKE_NETWORK ||
	    (waker_is_thread(wait->ender->kind) && sleep->reason == REASON_NET))
		return WAIT_PACKET;
	/* Without a stack, most interrupts that end a sleep are timers. */
	bool is_blind = wait->ender->kind == WAKER_INTERRUPT && !wait->ender->stack;
	return sleep->wake == WAKE_TIMER || is_blind ? WAIT_TIMER : NO_VERDICT;
}

/* A request and a reply look alike when their sender was not recorded. */
static enum wait_rule judge_outsider(const struct wait *wait)
{
	const struct edge *sleep = wait->edge;
	return wait->ender->kind == WAKER_UNKNOWN && !sleep->is_open &&
	                       (sleep->reason == REASON_POLL || sleep->reason == REASON_NET) &&
	                       sleep->purpose != PURPOSE_ACCEPT
	               ? WAIT_OUTSIDE
	               : NO_VERDICT;
}

/* A wait for input that nobody gave. Without stacks, the report says what it could not check. */
static enum wait_rule judge_input(const struct wait *wait)
{
	return wait->edge->reason != REASON_NONE || !wait->interval->stack ? WAIT_IDLE : NO_VERDICT;
}

static enum wait_rule judge(const struct wait *wait)
{
	static enum wait_rule (*const rules[])(const struct wait *) = {
		judge_lost_time,  judge_pause,           judge_lock,
		judge_found,      judge_session,         judge_resource,
		judge_background, judge_child,           judge_writer,
		judge_call,       judge_uninterruptible, judge_message,
		judge_interrupt,  judge_outsider,        judge_input,
	};
	for (size_t i = 0; i < COUNT_OF(rules); i++) {
		enum wait_rule rule = rules[i](wait);
		if (rule != NO_VERDICT)
			return rule;
	}
	return WAIT_UNKNOWN;
}

static void add_edge(struct wait *wait, struct edge edge)
{
	struct graph *graph = wait->graph;
	struct trace *trace = graph->history->trace;
	const struct past_interval *interval = wait->interval =
		edge_interval(graph, wait->thread, &edge);
	wait->ender = history_waker(graph->history, interval);
	edge.reason = history_reason(graph->history, interval);
	edge.purpose = trace_wait_purpose(trace, interval->stack, interval->task_state);
	edge.wake = trace_wake_cause(trace, wait->ender);
	edge.is_open = interval->is_open;
	wait->ns = edge_ns(&edge);
	edge.on = history_awaited(graph->history, interval);
	wait->waker =
		edge.on == NO_THREAD || role_of(wait, edge.on)->is_background ? NO_THREAD : edge.on;
	wait->edge = &edge;
	edge.rule = judge(wait);
	wait->edge = NULL;
	if (edge.rule == WAIT_ROOM || edge.rule == WAIT_REMOTE || edge.rule == WAIT_PACKET ||
	    edge.rule == WAIT_UNHELD_LOCK)
		edge.on = edge.rule == WAIT_ROOM && edge.on != NO_THREAD &&
		                          !role_of(wait, edge.on)->is_background
		                  ? edge.on
		                  : NO_THREAD;
	edge.object = wait->lock.category != WAIT_OTHER && edge.rule != WAIT_REPLY ? wait->lock.id
	                                                                           : NO_ID;
	edge.ends_turn = edge.reason == REASON_POLL && edge.rule != WAIT_LOCK &&
	                 edge.rule != WAIT_HUNG_PEER && edge.rule != WAIT_CHILD;
	struct graph_thread *own = &graph->threads[wait->thread];
	uint64_t held_until = edge.rule == WAIT_LOCK
	                              ? lock_index_held_until(graph->locks, edge.object)
	                              : edge.end;
	if (held_until < edge.end) {
		struct edge held = edge;
		held.end = held_until;
		edge.continues = held.start < held.end;
		if (edge.continues)
			vec_push(&own->edges, held);
		edge.start = MAX(edge.start, held_until);
		edge.rule = WAIT_UNHELD_LOCK;
		edge.on = NO_THREAD;
	}
	vec_push(&own->edges, edge);
}

/* The last sleep of a wait that may have retried, or else the run in which it spun. */
static uint32_t last_sleep(const struct thread_history *past, uint32_t first, uint64_t end)
{
	uint32_t last = first;
	for (uint32_t i = first + 1;
	     i < past->intervals.count && past->intervals.items[i - 1].end < end; i++)
		if (past->intervals.items[i].begins_wait &&
		    state_may_be_blocked(past->intervals.items[i].state))
			last = i;
	return last;
}

/* A session's timer interrupts its wait for a lock, to look for deadlocks. That is one wait. */
static void resume_session_wait(struct wait *wait, stack_id stack, struct edge *edge)
{
	edge_list *edges = &wait->graph->threads[wait->thread].edges;
	const struct edge *last = graph_last_edge(wait->graph, wait->thread);
	if (last && last->rule == WAIT_UNHELD_LOCK && last->reason == REASON_POLL &&
	    last->wake == WAKE_TIMER && edge->start - last->end < LONG_QUEUE_NS &&
	    edge_stack(wait->graph, wait->thread, last) == stack)
		edge->start = edges->items[--edges->count].start;
}

static void classify_thread(struct wait *wait)
{
	struct graph *graph = wait->graph;
	const struct thread_history *past = &graph->history->threads.items[wait->thread];
	struct history_cursor cursor = history_seek(graph->history, wait->thread, 0, NO_TIME);
	struct indexed_wait next = {0};
	for (struct time_slice slice; history_next(&cursor, &slice);) {
		if (next.end <= slice.start) {
			next = lock_index_wait(
				graph->locks,
				&(struct time_slice){wait->thread, NULL, slice.start, NO_TIME});
			next.start = next.end ? next.start : NO_TIME;
			next.end = next.end ?: NO_TIME;
		}
		struct edge edge = {slice.end, slice.start,
		                    .interval = slice.interval - past->intervals.items};
		wait->lock = next.start < slice.end ? next : (struct indexed_wait){0};
		if (wait->lock.category == WAIT_FOR_LOCK && next.start > slice.start) {
			cursor.from = edge.end = next.start;
			wait->lock = (struct indexed_wait){0};
		} else if (wait->lock.category == WAIT_FOR_LOCK) {
			cursor.from = edge.end = MIN(next.end, past->end);
			edge.interval = last_sleep(past, edge.interval, edge.end);
		} else if (state_may_be_blocked(slice.interval->state)) {
			resume_session_wait(wait, slice.interval->stack, &edge);
		}
		if (wait->lock.category == WAIT_FOR_LOCK ||
		    state_may_be_blocked(slice.interval->state))
			add_edge(wait, edge);
	}
	vec_trim(&graph->threads[wait->thread].edges);
}

void classify_waits(struct graph *graph)
{
	SCOPED(int_map) hung = {0};
	struct hangs hangs = lock_index_hangs(graph->locks);
	for (size_t i = 0; i < hangs.count; i++)
		int_map_set(&hung, hangs.items[i].wait.id,
		            hangs.items[i].cycle == NO_ID ? WAIT_STUCK : WAIT_DEADLOCK);
	for (thread_id id = 0; id < thread_count(graph); id++)
		classify_thread(&(struct wait){graph, id, .hung = &hung});
	for (size_t i = 0; i < hangs.count; i++) {
		const struct hang *hang = &hangs.items[i];
		struct edge *edge = graph_edge_at(graph, hang->thread, hang->wait.start);
		if (edge)
			edge->on = hang->suspect;
	}
}
