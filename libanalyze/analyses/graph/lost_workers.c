#include "lost_workers.h"

#include "frames/runtimes.h"

struct edge *final_wait(struct graph *graph, thread_id thread, uint64_t time)
{
	const struct graph_thread *own = &graph->threads[thread];
	const struct thread_role *roles = graph->roles.of;
	size_t first = graph_edge_after(graph, thread, time);
	for (size_t i = first; i < MIN(own->edges.count, first + MAX_STEPS); i++) {
		struct edge *edge = &own->edges.items[i];
		if (edge->is_open)
			return edge;
		/* Sessions of one server wake each other for locks, and not for work. */
		bool is_by_peer = edge->on != NO_THREAD &&
		                  roles[edge->on].role == roles[thread].role &&
		                  !share_process(graph, edge->on, thread);
		if (edge->ends_turn && edge->rule != WAIT_TIMER && !is_by_peer)
			break;
	}
	return NULL;
}

/* HotSpot wakes one waiter of a monitor every second, to look again. Nothing else wakes it. */
static bool keeps_retrying_monitor(struct graph *graph, thread_id thread)
{
	uint64_t period =
		runtimes[RUNTIME_HOTSPOT].backoff.timeouts_ms[BACKOFF_LENGTH - 1] * NS_PER_MS;
	size_t retries = 0;
	VEC_EACH (edge, &graph->threads[thread].edges) {
		if (!edge_stack(graph, thread, edge))
			continue;
		if (edge->reason != REASON_FUTEX ||
		    (!edge->is_open &&
		     (edge->wake != WAKE_TIMER ||
		      edge_ns(edge) - period + NS_PER_MS > PERIOD_TOLERANCE_NS * 4)))
			return false;
		retries += !edge->is_open;
	}
	return retries && !graph->roles.of[thread].is_housekeeper;
}

/* A job that other threads do not feed fell asleep on a futex, for far longer than it ever had. */
static bool stopped_midway(const struct graph *graph, thread_id thread)
{
	const struct edge *last = graph_last_edge(graph, thread);
	if (!last || !last->is_open || last->reason != REASON_FUTEX || edge_ns(last) < SILENCE_NS ||
	    !last->interval || graph->roles.of[thread].is_housekeeper)
		return false;
	VEC_EACH (edge, &graph->threads[thread].edges)
		if (edge != last && (edge_ns(edge) > edge_ns(last) / HANG_PER_LONGEST_WAIT ||
		                     (edge->rule != WAIT_TIMER && edge->ends_turn &&
		                      edge_ns(edge) >= LONG_QUEUE_NS)))
			return false;
	return true;
}

/* Two such threads in a worker's process are probably the deadlock that it is stuck behind. */
static thread_id deadlocked_beside(struct graph *graph, thread_id worker, const struct edge *wait)
{
	const struct thread_role *roles = graph->roles.of;
	bool is_java =
		stacks_process_maps(graph->history->trace->stacks, edge_stack(graph, worker, wait),
	                            runtimes[RUNTIME_HOTSPOT].host_module);
	thread_id first = NO_THREAD;
	unsigned count = 0;
	for (thread_id id = roles[worker].leader; id != NO_THREAD; id = roles[id].sibling) {
		bool is_worker = roles[id].role == roles[worker].role;
		if (is_java ? !keeps_retrying_monitor(graph, id)
		            : is_worker || id == roles[id].leader || !stopped_midway(graph, id))
			continue;
		/* One of the workers may only queue for a monitor, like the rest. */
		if (!count++ || !is_worker)
			first = id;
	}
	return count > 1 ? first : NO_THREAD;
}

bool blame_lost_worker(struct graph *graph, struct message request, struct edge *wait)
{
	struct edge *last = final_wait(graph, request.to, request.time);
	if (!last || edge_ns(last) < MIN(SILENCE_NS, edge_ns(wait) / 2))
		return false;
	enum wait_purpose purpose = last->purpose;
	const struct edge *usual = edge_before(graph, request.to, request.time);
	if (wait_rules[last->rule].sort == SORT_IDLE || last->rule == WAIT_FUTEX) {
		if (purpose == PURPOSE_POLL || purpose == PURPOSE_ACCEPT ||
		    purpose == PURPOSE_RECEIVE || purpose == PURPOSE_SLEEP ||
		    edge_signs(graph, request.to, last) & SIGN_SCHEDULER ||
		    (usual && purpose != PURPOSE_FUTEX && usual->purpose == purpose))
			return false;
		/* A wait that the capture cut off says no more than those of its length that ended.
		 */
		const struct thread_role *server =
			&graph->roles.of[graph->roles.of[request.to].leader];
		if (server->slow_answers >= LEAST_REPEATS &&
		    edge_ns(last) < server->slowest_answer_ns)
			return false;
		last->rule = WAIT_NO_RETURN;
		last->on = deadlocked_beside(graph, request.to, last);
		last->ends_turn = false;
	}
	wait->rule = WAIT_REPLY;
	wait->on = request.to;
	edge_set_relay(wait, request.to);
	return true;
}

bool blame_likely_worker(struct graph *graph, thread_id usual, struct edge *wait)
{
	const struct thread_role *roles = graph->roles.of;
	if (usual == NO_THREAD)
		return false;
	PROCESS_EACH (id, graph, usual) {
		const struct edge *last = graph_last_edge(graph, id);
		if (roles[id].role == roles[usual].role && last && last->start > wait->start &&
		    !has_share(last->start - wait->start, CHANCE_SHARE, edge_ns(wait)) &&
		    graph_next_client(graph, id, wait->start) == NO_THREAD &&
		    blame_lost_worker(graph, (struct message){last->start, .to = id}, wait))
			return true;
	}
	return false;
}

void blame_lost_workers(struct graph *graph, thread_id server, struct edge *wait)
{
	struct message first = {NO_TIME, .to = NO_THREAD};
	unsigned count = 0;
	PROCESS_EACH (id, graph, server) {
		const struct edge *last = graph_last_edge(graph, id);
		if (!last || !last->is_open || last->reason != REASON_FUTEX ||
		    last->start < wait->start || edge_ns(last) < SILENCE_NS ||
		    graph->roles.of[id].is_housekeeper)
			continue;
		/* One that came back for a second job is not lost, and so neither are its equals.
		 */
		const struct edge *before = last == graph->threads[id].edges.items
		                                    ? NULL
		                                    : long_wait_from(graph, id, last - 1, -1);
		if (before && before->reason == REASON_FUTEX && before->start > wait->start &&
		    before->on != NO_THREAD && edge_ns(before) >= SILENCE_NS)
			return;
		count++;
		first = last->start < first.time ? (struct message){last->start, .to = id} : first;
	}
	if (count >= LEAST_REPEATS)
		blame_lost_worker(graph, first, wait);
}

void queue_behind_deadlock(struct graph *graph, thread_id thread, struct int_map *by_process)
{
	struct edge *last = graph_last_edge(graph, thread);
	if (!last || (last->rule != WAIT_DEADLOCK && last->rule != WAIT_STUCK) ||
	    lock_index_awaited(graph->locks, last->object)->kind != LOCK_MONITOR ||
	    keeps_retrying_monitor(graph, thread))
		return;
	uint32_t pid = graph->roles.of[thread].pid;
	if (!int_map_get(by_process, pid))
		int_map_set(by_process, pid, pair_key(1, deadlocked_beside(graph, thread, last)));
	if ((thread_id)int_map_get(by_process, pid) != NO_THREAD) {
		last->rule = WAIT_STUCK;
		last->on = (thread_id)int_map_get(by_process, pid);
	}
}

/* Whether it was started for a local client's connection, and sleeps without having answered. */
static bool never_answered(struct graph *graph, thread_id thread)
{
	const struct thread_role *role = &graph->roles.of[thread];
	const struct edge *last = graph_last_edge(graph, thread);
	if (!role->is_new || role->creator == NO_THREAD || !last || !last->is_open ||
	    (last->rule != WAIT_IDLE && last->rule != WAIT_TIMER) ||
	    (last->reason != REASON_FUTEX && last->reason != REASON_SLEEP) ||
	    edge_ns(last) < SILENCE_NS)
		return false;
	VEC_EACH (message, &graph->threads[thread].messages)
		if (graph->roles.of[message->to].pid != role->pid)
			return false;
	const struct edge *call =
		edge_before(graph, role->creator, graph->history->threads.items[thread].start);
	return call && call->wake == WAKE_CONNECT && call->on != NO_THREAD;
}

void find_pile_ups(struct graph *graph)
{
	AUTO_FREE unsigned *parked = NEW_ARRAY(unsigned, graph->roles.group_count);
	AUTO_VEC VEC(thread_id) found = {0};
	for (thread_id id = 0; id < thread_count(graph); id++)
		if (never_answered(graph, id)) {
			parked[graph->roles.of[id].crew]++;
			vec_push(&found, id);
		}
	VEC_EACH (id, &found)
		if (parked[graph->roles.of[*id].crew] >= LEAST_REPEATS)
			graph_last_edge(graph, *id)->rule = WAIT_PILED_UP;
}
