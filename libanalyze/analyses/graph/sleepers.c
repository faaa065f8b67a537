/* The rules for waits that the snapshot saw: hangs that may have begun before the capture. */
#include "trace/sleepers.h"
#include "base/weighed_id.h"
#include "steps.h"

/* On a whole machine, threads sleep for days without fault. Not so in a program that seems hung. */
bool graph_is_asked_about(const struct graph *graph, thread_id thread)
{
	return query_takes_thread(graph->query, thread) &&
	       (graph->history->trace->info->scope == SCOPE_TASKS ||
	        selection_limits_threads(graph->query->selection));
}

static bool slept_throughout(const struct graph *graph, thread_id thread)
{
	const struct thread_history *past = &graph->history->threads.items[thread];
	return past->intervals.count == 1 && trace_found_stack(graph->history->trace, thread);
}

/* A thread that is why the holder will never answer: it is stopped or deadlocked. Or NO_THREAD. */
static thread_id hung_holder(const struct graph *graph, const struct snapshot_hold *hold)
{
	struct trace *trace = graph->history->trace;
	bool is_own = call_is_futex(hold->call);
	/* Workers that share a listener are frozen together. */
	bool is_alone = hold->holders == 1 || (hold->holders && hold->process->is_frozen);
	const struct snapshot_thread *hung =
		is_alone && !is_own ? snapshot_hung_thread(trace->snapshot, hold->process) : NULL;
	return hung ? scheduler_find(trace->scheduler, hung->tid) : NO_THREAD;
}

/* As when a parent waits for a child whose output it does not read. Or NO_THREAD. */
static thread_id blocked_in_cycle(const struct graph *graph, thread_id thread)
{
	struct trace *trace = graph->history->trace;
	const struct snapshot_thread *blocked = snapshot_blocked_in_cycle(
		trace->snapshot, scheduler_thread(trace->scheduler, thread)->tid);
	return blocked ? scheduler_find(trace->scheduler, blocked->tid) : NO_THREAD;
}

/* A reader that is at work may take long to use up what it read last. */
static bool is_at_work(const struct graph *graph, thread_id thread)
{
	struct thread_totals totals = trace_thread_totals(graph->history->trace, thread);
	uint64_t ns = totals.ns[STATE_RUNNING] + states_runnable(totals.ns);
	return ns && has_share(ns, CHANCE_SHARE, totals_span(&totals));
}

/* So may one that asks a server about each piece, and gets its answers. */
static bool is_answered_during(const struct graph *graph, thread_id thread, const struct edge *wait)
{
	struct history_cursor cursor = history_seek(graph->history, thread, wait->start, wait->end);
	struct time_slice slice;
	for (int steps = 0; steps < MAX_STEPS && history_next(&cursor, &slice); steps++) {
		thread_id waker = history_awaited(graph->history, slice.interval);
		if (is_outside(graph, thread, waker) && !graph->roles.of[waker].is_background)
			return true;
	}
	return false;
}

/*
 * One that is a queue of jobs was last changed by a worker that waits for it again. And Apache's
 * idle workers queue behind the one that listens.
 */
static enum wait_rule judge_semaphore(const struct graph *graph, thread_id waiter,
                                      const struct snapshot_hold *hold, thread_id holder)
{
	struct trace *trace = graph->history->trace;
	const struct snapshot_thread *own = snapshot_thread(
		trace->snapshot, scheduler_thread(trace->scheduler, waiter)->tid, NULL);
	if (hold->process->pid == graph->roles.of[waiter].pid ||
	    (hold->thread->call == CALL_SEMAPHORE && hold->thread->subject == own->subject))
		return NO_VERDICT;
	const struct thread_history *past = &graph->history->threads.items[holder];
	stack_id stack = past->intervals.count
	                         ? past->intervals.items[past->intervals.count - 1].stack
	                         : trace_found_stack(trace, holder);
	enum wait_purpose purpose = trace_wait_purpose(trace, stack, TASK_SLEEPING);
	return graph->roles.of[holder].program == graph->roles.of[waiter].program &&
	                       snapshot_listens(trace->snapshot, hold->process->pid) &&
	                       (purpose == PURPOSE_ACCEPT || purpose == PURPOSE_POLL)
	               ? WAIT_POOL
	               : WAIT_STUCK_SEMAPHORE;
}

static enum wait_rule judge_hold(const struct graph *graph, thread_id thread, struct edge *edge)
{
	struct snapshot_hold hold;
	thread_id holder;
	if (!trace_find_hold(graph->history->trace, thread, edge->start, edge->end, &hold, &holder))
		return NO_VERDICT;
	thread_id hung = hung_holder(graph, &hold);
	bool is_long = edge_ns(edge) >= SILENCE_NS,
	     is_asked_about = graph_is_asked_about(graph, thread);
	/* A holder that was recorded has a verdict of its own. */
	if (hung == NO_THREAD && is_long && holder != NO_THREAD && !hold.process->is_recorded)
		hung = blocked_in_cycle(graph, thread);
	bool has_called = hold.file && hold.file->kind == FILE_SOCKET && !hold.file->was_accepted;
	enum wait_rule rule = NO_VERDICT;
	/* A parent is a victim only where its child is not. */
	if (hung != NO_THREAD && (hold.is_unread || is_asked_about) &&
	    !(hold.call == CALL_CHILD && hold.process->is_recorded))
		rule = WAIT_HUNG_PEER;
	else if (is_long && holder != NO_THREAD && hold.call == CALL_SEMAPHORE)
		rule = judge_semaphore(graph, thread, &hold, holder);
	else if (is_long && holder != NO_THREAD && hold.call == CALL_WRITE &&
	         (is_at_work(graph, holder) || is_answered_during(graph, holder, edge)))
		rule = is_asked_about || !slept_throughout(graph, thread) ||
		                       snapshot_listens(graph->history->trace->snapshot,
		                                        graph->roles.of[thread].pid)
		               ? WAIT_ROOM
		               : WAIT_IDLE;
	else if (is_long && holder != NO_THREAD &&
	         (hold.call == CALL_WRITE ||
	          (has_called && hold.call != CALL_POLL && hold.is_unread)))
		rule = WAIT_NO_READER;
	else if (is_long && has_called && hold.call == CALL_READ &&
	         (is_asked_about || holder != NO_THREAD) && slept_throughout(graph, thread))
		rule = WAIT_UNANSWERED;
	if (rule != NO_VERDICT)
		edge->on = rule == WAIT_HUNG_PEER ? hung : holder;
	return rule;
}

/* The one other session of a server that idles with its locks; or NO_THREAD. */
static thread_id idle_holder(const struct graph *graph, const struct snapshot_process *waiter)
{
	struct trace *trace = graph->history->trace;
	int32_t holder = 0;
	VEC_EACH (process, &trace->snapshot->processes) {
		if (process->parent != waiter->parent || process->is_gone ||
		    process->pid == holder || title_sign_of(process->label) != TITLE_KEEPS_LOCKS)
			continue;
		if (holder)
			return NO_THREAD;
		holder = process->pid;
	}
	return holder ? scheduler_find(trace->scheduler, holder) : NO_THREAD;
}

enum wait_rule judge_sleeper(const struct graph *graph, thread_id thread, struct edge *edge)
{
	const struct snapshot_process *process;
	if (!trace_sleeper(graph->history->trace, thread, edge->start, edge->end, &process))
		return NO_VERDICT;
	if (edge_ns(edge) >= SILENCE_NS && title_sign_of(process->label) == TITLE_AWAITS_LOCK) {
		edge->on = idle_holder(graph, process);
		return WAIT_STUCK_SESSION;
	}
	enum wait_rule rule = judge_hold(graph, thread, edge);
	if (rule != NO_VERDICT)
		return rule;
	bool is_in_kernel =
		edge->purpose == PURPOSE_REQUEST ||
		(edge_interval(graph, thread, edge)->task_state == TASK_UNINTERRUPTIBLE &&
	         edge->purpose != PURPOSE_CHILD);
	if (!slept_throughout(graph, thread))
		return NO_VERDICT;
	if (is_in_kernel)
		return edge_ns(edge) >= SILENCE_NS ? WAIT_IN_KERNEL : NO_VERDICT;
	if (edge->reason == REASON_PIPE && edge->purpose == PURPOSE_ACCEPT &&
	    (graph_is_asked_about(graph, thread) ||
	     snapshot_listens(graph->history->trace->snapshot, process->pid)))
		return WAIT_NO_PARTNER;
	bool may_matter = graph_is_asked_about(graph, thread) || edge->purpose == PURPOSE_SEND ||
	                  (edge->reason == REASON_STOPPED && snapshot_has_waiting_clients(process));
	return may_matter ? NO_VERDICT : WAIT_IDLE;
}

/* Whether a full socket can only be the one that is known to be unread. */
static bool has_one_outlet(const struct snapshot_process *process)
{
	unsigned outlets = 0;
	VEC_EACH (file, &process->files)
		outlets += file->peer_has_unread ||
		           (!file->peer && *file->remote && *file->remote != '*');
	return outlets == 1;
}

/* The thread that did most of a process's own work; or NO_THREAD. */
static thread_id main_worker(const struct graph *graph, const struct snapshot_process *process)
{
	struct trace *trace = graph->history->trace;
	struct weighed_id most = {0, NO_THREAD};
	uint64_t all_ns = 0;
	VEC_EACH (thread, &process->threads) {
		thread_id id = scheduler_find(trace->scheduler, thread->tid);
		if (id == NO_THREAD || graph->roles.of[id].is_housekeeper)
			continue;
		uint64_t ns = trace_thread_totals(trace, id).ns[STATE_RUNNING];
		all_ns += ns;
		most = ns >= most.weight ? (struct weighed_id){ns, id} : most;
	}
	return process->threads.count == 1 || 2 * most.weight > all_ns ? most.id : NO_THREAD;
}

/* A connection that a thread opened, and was seen to write to, stands for its other writes too. */
static bool find_outlet(const struct graph *graph, thread_id writer, struct snapshot_hold *hold)
{
	const struct trace *trace = graph->history->trace;
	int32_t pid = graph->roles.of[writer].pid;
	if (snapshot_find_hold(trace->snapshot, scheduler_thread(trace->scheduler, writer)->tid,
	                       hold) &&
	    hold->call == CALL_WRITE && hold->file->kind == FILE_SOCKET &&
	    !hold->file->was_accepted)
		return true;
	return snapshot_find_unread(trace->snapshot, pid, hold) &&
	       has_one_outlet(snapshot_process(trace->snapshot, pid));
}

thread_id lagging_reader(struct graph *graph, thread_id writer)
{
	struct int_map *known = &graph->lagging_readers;
	if (!int_map_get(known, writer)) {
		struct snapshot_hold hold;
		bool is_known = find_outlet(graph, writer, &hold) && hold.holders == 1;
		int_map_set(known, writer,
		            pair_key(1, is_known ? main_worker(graph, hold.process) : NO_THREAD));
	}
	return (thread_id)int_map_get(known, writer);
}

/* A thread that waits to the end for a lock, in a process where none is at work; or NO_THREAD. */
static thread_id stuck_thread(const struct graph *graph, const struct snapshot_process *process)
{
	thread_id stuck = NO_THREAD;
	VEC_EACH (thread, &process->threads) {
		thread_id id = scheduler_find(graph->history->trace->scheduler, thread->tid);
		if (id == NO_THREAD)
			continue;
		const struct edge *last = graph_last_edge(graph, id);
		if (last && (last->rule == WAIT_STUCK || last->rule == WAIT_DEADLOCK))
			stuck = MIN(stuck, id);
		else if (is_at_work(graph, id))
			return NO_THREAD;
	}
	return stuck;
}

/* The hung process to which a thread's own has sent what lies unread; or NO_THREAD. */
static thread_id hung_peer_of(const struct graph *graph, thread_id thread, struct int_map *known)
{
	if (thread >= thread_count(graph))
		return NO_THREAD;
	struct snapshot_hold hold;
	int32_t pid = graph->roles.of[thread].pid;
	if (!int_map_get(known, (uint32_t)pid)) {
		thread_id peer = NO_THREAD;
		if (snapshot_find_unread(graph->history->trace->snapshot, pid, &hold) &&
		    hold.holders) {
			peer = hung_holder(graph, &hold);
			if (peer == NO_THREAD && hold.holders == 1)
				peer = stuck_thread(graph, hold.process);
		}
		int_map_set(known, (uint32_t)pid, pair_key(1, peer));
	}
	return (thread_id)int_map_get(known, (uint32_t)pid);
}

static void follow_timeout(struct graph *graph, thread_id thread, struct edge *edge,
                           struct int_map *known)
{
	thread_id peer = hung_peer_of(graph, edge->rule == WAIT_GAVE_UP ? edge->on : thread, known);
	/* The request may have got as far as a proxy. */
	if (peer == NO_THREAD && edge->rule == WAIT_TIMED_OUT)
		peer = hung_peer_of(graph, edge_relay(edge), known);
	if (peer == NO_THREAD)
		return;
	/* It cannot be the cause of what failed while it still ran. */
	const struct edge *stuck = graph_edge_at(graph, peer, edge->end - 1);
	if (graph->history->threads.items[peer].intervals.count && !(stuck && stuck->is_open))
		return;
	edge->rule = stuck && stuck->rule == WAIT_STUCK ? WAIT_REPLY : WAIT_HUNG_PEER;
	edge->on = peer;
	edge->object = NO_ID;
}

/* A server that is not known for long polls has them if it answers others meanwhile. */
static bool may_be_long_poll(const struct graph *graph, const struct edge *call)
{
	return call->on == NO_THREAD || roles_is_broker(&graph->roles, call->on) ||
	       (roles_program(&graph->roles, call->on).polls == POLLS_UNKNOWN &&
	        roles_has_clients(&graph->roles, call->on));
}

/* A server that leaves a request unread may hang on something else, or be behind with its work. */
static void follow_unread(const struct graph *graph, struct edge *wait, const optional_id *workers)
{
	const struct thread_role *roles = graph->roles.of;
	const struct edge *last = graph_last_edge(graph, wait->on);
	if (last && wait_rules[last->rule].kind == CAUSE_HANG && last->is_open) {
		wait->rule = WAIT_REPLY;
		return;
	}
	if (wait->rule != WAIT_NO_READER || wait->purpose != PURPOSE_RECEIVE)
		return;
	if (holds_id(workers[roles[wait->on].leader])) {
		wait->rule = WAIT_QUEUE;
		wait->on = id_in(workers[roles[wait->on].leader]);
	}
}

/* By the leader of each process: a thread, in it or in a child that listens, which answers to the
 * end. */
static optional_id *find_live_workers(const struct graph *graph)
{
	const struct trace *trace = graph->history->trace;
	optional_id *workers = NEW_ARRAY(optional_id, thread_count(graph));
	for (thread_id id = thread_count(graph); id-- > 0;) {
		const struct thread_role *role = &graph->roles.of[id];
		const struct graph_thread *own = &graph->threads[id];
		uint64_t usual_ns =
			MAX(SILENCE_NS, graph->roles.of[role->leader].slowest_answer_ns);
		if (role->client == NO_THREAD ||
		    own->messages.items[own->messages.count - 1].time + usual_ns <=
		            scheduler_end_time(trace->scheduler))
			continue;
		workers[role->leader] = optional_of(id);
		if (role->parent != NO_THREAD && snapshot_listens(trace->snapshot, role->pid))
			workers[role->parent] = optional_of(id);
	}
	return workers;
}

void follow_to_hung_peers(struct graph *graph)
{
	if (!graph->history->trace->snapshot)
		return;
	SCOPED(int_map) peers = {0}, awaited = {0};
	AUTO_FREE optional_id *workers = find_live_workers(graph);
	for (thread_id id = 0; id < thread_count(graph); id++) {
		VEC_EACH (edge, &graph->threads[id].edges) {
			if (edge->rule == WAIT_GAVE_UP || edge->rule == WAIT_TIMED_OUT)
				follow_timeout(graph, id, edge, &peers);
			if ((edge->rule == WAIT_NO_READER || edge->rule == WAIT_UNANSWERED) &&
			    edge->on != NO_THREAD)
				follow_unread(graph, edge, workers);
			if (edge->rule == WAIT_HUNG_PEER)
				int_map_set(&awaited, graph->roles.of[edge->on].program, true);
		}
	}
	for (thread_id id = 0; id < thread_count(graph); id++) {
		if (!slept_throughout(graph, id) || graph_is_asked_about(graph, id))
			continue;
		/* A delay counts once, and that of a stopped server is its clients'. */
		VEC_EACH (edge, &graph->threads[id].edges)
			if (edge->rule == WAIT_STOPPED
			            ? int_map_get(&awaited, graph->roles.of[id].program)
			            : edge->rule == WAIT_UNANSWERED &&
			                      may_be_long_poll(graph, edge))
				edge->rule = WAIT_IDLE;
	}
}
