/*
 * What each lock is. In some pools the idle threads queue for a lock while its holder waits for
 * work, and that queue is no stall.
 */
#include "base/majority.h"
#include "model/snapshot.h"
#include "steps.h"

static bool listens(struct graph *graph, thread_id thread, const struct edge *edge)
{
	return edge && wait_rules[edge->rule].sort == SORT_IDLE &&
	       is_listening(graph, thread, edge);
}

static bool waits_for_work(struct graph *graph, thread_id thread, const struct edge *edge)
{
	/* A command's output is no new job, and a socket may bring the answer to a call. */
	if (wait_rules[edge->rule].sort != SORT_IDLE ||
	    (edge->on != NO_THREAD && roles_descends_from(&graph->roles, edge->on, thread)))
		return false;
	return edge->rule == WAIT_REQUEST || listens(graph, thread, edge) ||
	       (edge->purpose == PURPOSE_RECEIVE && edge->reason != REASON_NET) ||
	       (edge->rule == WAIT_TURNS && edge->reason != REASON_FUTEX &&
	        share_process(graph, edge->on, thread));
}

struct lock_study {
	struct majority waiters, roles, holders;
	uint64_t held_ns, idle_ns, busy_ns;
	uint64_t listening_ns; /* the part of idle_ns in which any client could have woken it */
	uint64_t waits, rests; /* the second: those that followed a wait for something else */
	bool was_stuck, has_parked_holder;
};

/* A thread that runs timers is woken early whenever another sets one. */
static bool keeps_time(struct graph *graph, thread_id thread, const struct edge *edge)
{
	const edge_list *own = &graph->threads[thread].edges;
	if (!edge || wait_rules[edge->rule].sort != SORT_IDLE)
		return false;
	stack_id stack = edge_stack(graph, thread, edge);
	for (const struct edge *next = edge;
	     next < own->items + own->count && next < edge + MAX_STEPS &&
	     edge_stack(graph, thread, next) == stack;
	     next++)
		if (next->rule == WAIT_TIMER)
			return true;
	return false;
}

/* A supposed holder that sleeps on a futex, or with no stack, may still be in the queue. */
static void study_holding(struct graph *graph, const struct holding *holding,
                          struct lock_study *study, enum lock_kind kind)
{
	majority_vote(&study->holders, holding->thread, holding->end - holding->start);
	study->held_ns += holding->end - holding->start;
	bool is_outsider =
		graph->roles.of[holding->thread].role != majority_leader(&study->roles).candidate;
	if (kind == LOCK_SESSION || (is_outsider && kind != LOCK_HANDOFF)) {
		study->busy_ns += holding->end - holding->start;
		return;
	}
	struct graph_cursor cursor =
		graph_seek(graph, holding->thread, holding->start, holding->end);
	struct step step;
	for (int steps = 0; steps < MAX_STEPS && graph_next(&cursor, &step); steps++) {
		uint64_t ns = step.slice.end - step.slice.start;
		bool is_open_to_all = listens(graph, holding->thread, step.edge);
		/* Threads that wait for nothing but a thread with a timer get their jobs from it.
		 */
		bool feeds = (is_open_to_all &&
		              (step.edge->on != NO_THREAD || step.edge->rule == WAIT_PACKET)) ||
		             (keeps_time(graph, holding->thread, step.edge) &&
		              !has_share(study->rests, CHANCE_SHARE, study->waits));
		study->listening_ns += is_open_to_all ? ns : 0;
		/* Callers may hand on the duty to poll for all their answers. */
		bool polls = kind == LOCK_HANDOFF && step.edge && step.edge->is_shared;
		if (is_outsider ? feeds
		                : polls || (step.edge &&
		                            waits_for_work(graph, holding->thread, step.edge)))
			study->idle_ns += ns;
		else if (is_outsider || !step.edge ||
		         (step.slice.interval->stack &&
		          history_reason(graph->history, step.slice.interval) != REASON_FUTEX))
			study->busy_ns += ns;
	}
}

/* A wait for something else than a lock or a disk. */
static bool is_rest(const struct graph *graph, thread_id thread, const struct edge *edge)
{
	return !edge_is_on_lock(edge) && edge_stack(graph, thread, edge) &&
	       wait_rules[edge->rule].kind != CAUSE_DISK;
}

static void study_waits(struct graph *graph, struct lock_study *studies)
{
	for (thread_id id = 0; id < thread_count(graph); id++)
		VEC_EACH (edge, &graph->threads[id].edges) {
			if (!edge_is_on_lock(edge))
				continue;
			struct lock_study *study =
				&studies[lock_index_lock(graph->locks, edge->object)];
			stack_id site = sites_representative(
				&graph->query->sites, edge_stack(graph, id, edge), SITE_CALLER);
			majority_vote(&study->waiters, pair_key(graph->roles.of[id].program, site),
			              edge_ns(edge));
			majority_vote(&study->roles, graph->roles.of[id].role, edge_ns(edge));
			study->waits++;
			study->rests += edge != graph->threads[id].edges.items &&
			                is_rest(graph, id, edge - 1);
		}
}

/* Queue by queue, and not lock by lock, so that each thread's past is read in one sweep. */
static void study_holdings(struct graph *graph, struct lock_study *studies)
{
	for (uint32_t wait = 0; wait < lock_index_wait_count(graph->locks); wait++) {
		lock_id lock = lock_index_lock(graph->locks, wait);
		if (lock_index_queue(graph->locks, wait) != wait || !studies[lock].waits)
			continue;
		struct holdings holdings = lock_index_holdings(graph->locks, wait, 0);
		for (size_t i = 0; i < holdings.count; i++)
			study_holding(graph, &holdings.items[i], &studies[lock],
			              lock_index_identity(graph->locks, lock)->kind);
	}
}

static bool is_pool(const struct lock_study *study)
{
	return study->idle_ns / FAR_MORE > study->busy_ns &&
	       has_share(study->idle_ns, CHANCE_SHARE, study->held_ns - study->idle_ns);
}

/* A pool's leader keeps the lock while it listens, and to the end if no more requests come. */
static bool follows_leader(struct graph *graph, thread_id thread, const struct edge *edge)
{
	if (edge->on == NO_THREAD || edge->object == NO_ID ||
	    graph->roles.of[edge->on].role != graph->roles.of[thread].role ||
	    lock_index_awaited(graph->locks, edge->object)->kind == LOCK_SESSION)
		return false;
	const struct edge *own = graph_edge_at(graph, edge->on, edge->start + edge_ns(edge) / 2);
	return listens(graph, edge->on, own) && 2 * edge_ns(own) > edge_ns(edge) &&
	       (own->rule == WAIT_REQUEST || own->is_open);
}

/* Whether a thread only listened to a pipe, with nothing asked of its writer. */
static bool awaits_pipe(struct graph *graph, thread_id thread, const struct edge *edge)
{
	if (edge->on == NO_THREAD || edge->reason != REASON_PIPE ||
	    !waits_for_work(graph, thread, edge))
		return false;
	const struct message *sent = message_before(graph, thread, edge);
	return !sent || sent->to != edge->on;
}

/* Python's pools of processes queue behind the worker that reads the jobs, and hear of results from
 * the thread that reads those. */
static bool is_behind_pipe(struct graph *graph, thread_id thread, const struct edge *wait)
{
	const struct edge *edge = wait;
	thread_id waker = wait->on;
	for (int hops = 0; hops < MAX_STEPS && waker != NO_THREAD; hops++) {
		edge = edge_before(graph, waker, edge->end - 1);
		if (!edge || edge->end <= wait->start)
			break;
		if (awaits_pipe(graph, waker, edge))
			return true;
		/* An interpreter's lock comes in between. */
		if (edge->rule == WAIT_LOCK)
			continue;
		if (graph->roles.of[waker].role != graph->roles.of[thread].role ||
		    edge->reason != REASON_FUTEX)
			break;
		waker = edge->on;
	}
	return false;
}

/* It gave work to an idle thread, and waited for that one's pool. That only looks like a hand-off.
 */
static bool is_call(struct graph *graph, thread_id thread, const struct edge *wait)
{
	if (wait->rule != WAIT_LOCK || wait->on == NO_THREAD ||
	    lock_index_awaited(graph->locks, wait->object)->kind != LOCK_HANDOFF)
		return false;
	const struct message *sent = message_before(graph, thread, wait);
	const struct thread_role *roles = graph->roles.of;
	return sent && roles[sent->to].role == roles[wait->on].role &&
	       roles[sent->to].role != roles[thread].role;
}

/* A wait that the capture cut off is taken for what the thread's last one at that place was. */
static bool is_back_in_pool(const struct graph *graph, thread_id thread, const struct edge *edge)
{
	size_t earlier = edge - graph->threads[thread].edges.items;
	for (size_t back = 1; edge->is_open && wait_rules[edge->rule].kind == CAUSE_LOCK &&
	                      back <= MIN(earlier, MAX_STEPS);
	     back++)
		if (have_one_stack(graph, thread, edge - back, edge))
			return edge[-back].rule == WAIT_POOL;
	return false;
}

/*
 * Rust's pools lock their channel while they wait for a job, and its mutexes name no owner. So all
 * workers but one stay behind the lock, and that one is parked. No client may be connected.
 */
static bool is_behind_parked_peer(struct graph *graph, thread_id thread, lock_id lock)
{
	const struct thread_role *roles = graph->roles.of;
	const struct snapshot_process *process =
		snapshot_process(graph->history->trace->snapshot, roles[thread].pid);
	if (!process)
		return false;
	VEC_EACH (file, &process->files)
		if (file->was_accepted)
			return false;
	unsigned parked = 0;
	for (thread_id id = roles[thread].leader; id != NO_THREAD; id = roles[id].sibling) {
		const struct edge *last = graph_last_edge(graph, id);
		if (roles[id].role != roles[thread].role ||
		    (last && edge_is_on_lock(last) &&
		     lock_index_lock(graph->locks, last->object) == lock))
			continue;
		if (!last || last->rule != WAIT_IDLE || last->reason != REASON_FUTEX)
			return false;
		parked++;
	}
	return parked == 1;
}

/* A lock that is known only from its hand-offs takes in other waits at its call site. */
static bool brings_job(struct graph *graph, thread_id thread, const struct edge *wait)
{
	const struct edge *input = input_behind(graph, wait);
	if (wait->on != NO_THREAD && graph->roles.of[wait->on].role != graph->roles.of[thread].role)
		return input || graph->roles.of[wait->on].has_event_loop;
	return input && input->rule == WAIT_REQUEST && !is_within_request(graph, thread, wait);
}

static bool is_idle_in_pool(struct graph *graph, thread_id thread, const struct edge *edge,
                            struct lock_study *studies)
{
	if (is_back_in_pool(graph, thread, edge))
		return true;
	if ((edge->rule == WAIT_STUCK || edge->rule == WAIT_LOCK) &&
	    follows_leader(graph, thread, edge))
		return true;
	if (!edge_is_on_lock(edge))
		return edge->rule == WAIT_FUTEX && is_behind_pipe(graph, thread, edge);
	lock_id lock = lock_index_lock(graph->locks, edge->object);
	if (lock_index_identity(graph->locks, lock)->kind == LOCK_HANDOFF &&
	    brings_job(graph, thread, edge))
		return true;
	struct lock_study *study = &studies[lock];
	if (edge->rule == WAIT_STUCK && edge->on == NO_THREAD && !study->was_stuck) {
		study->was_stuck = true;
		study->has_parked_holder = is_behind_parked_peer(graph, thread, lock);
	}
	if (edge->rule == WAIT_STUCK && study->has_parked_holder)
		return true;
	/* A holder that waits for its own client may be in the middle of a transaction. */
	return is_pool(study) && (2 * study->listening_ns > study->idle_ns ||
	                          !is_within_request(graph, thread, edge));
}

/*
 * Locks of one call site are one cause. One of their waiters' own kind that held them for most of
 * the time, though not for nearly all, is a cause of its own, so that it is not blamed for its
 * namesakes.
 */
static void find_main_holders(struct graph *graph, const struct lock_study *studies)
{
	SCOPED(int_map) places = {0};
	AUTO_VEC VEC(struct lock_study) sites = {0};
	for (int pass = 0; pass < 2; pass++)
		for (lock_id id = 0; id < lock_index_count(graph->locks); id++) {
			struct graph_lock *lock = &graph->of_lock[id];
			struct lock_study *site = vec_slot(
				&sites,
				int_map_place(&places, pair_key(lock->program, lock->site)));
			struct seat holder =
				majority_leader(pass ? &site->holders : &studies[id].holders);
			if (pass) {
				bool stands_out =
					3 * holder.votes > 2 * site->held_ns &&
					graph->roles.of[holder.candidate].role ==
						majority_leader(&studies[id].roles).candidate &&
					has_share(site->held_ns - holder.votes, CHANCE_SHARE,
				                  site->held_ns);
				lock->main_holder = stands_out ? holder.candidate : NO_THREAD;
			} else {
				majority_vote(&site->holders, holder.candidate, holder.votes);
				site->held_ns += studies[id].held_ns;
			}
		}
}

void study_locks(struct graph *graph)
{
	uint32_t count = lock_index_count(graph->locks);
	graph->of_lock = NEW_ARRAY(struct graph_lock, count);
	AUTO_FREE struct lock_study *studies = NEW_ARRAY(struct lock_study, count);
	study_waits(graph, studies);
	for (lock_id id = 0; id < count; id++) {
		struct seat waiter = majority_leader(&studies[id].waiters);
		if (!waiter.votes)
			continue;
		bool is_named =
			sites_glance(&graph->query->sites, (stack_id)waiter.candidate, SITE_CALLER)
				.is_in_program;
		graph->of_lock[id] = (struct graph_lock){
			waiter.candidate >> 32, is_named ? (stack_id)waiter.candidate : NO_STACK,
			NO_THREAD};
	}
	study_holdings(graph, studies);
	find_main_holders(graph, studies);
	for (thread_id id = 0; id < thread_count(graph); id++)
		VEC_EACH (edge, &graph->threads[id].edges)
			if (is_idle_in_pool(graph, id, edge, studies)) {
				edge->rule = WAIT_POOL;
				edge->ends_turn = true;
			} else if (is_call(graph, id, edge)) {
				edge->rule = WAIT_REPLY;
				edge->object = NO_ID;
			}
}
