/* Gives the end of a chain its cause and its suspect. */
#include "attribution.h"
#include "model/thresholds.h"
#include "trace/cpus/cpu_log.h"
#include "trace/sleepers.h"

/* A part of a step that has one cause. */
struct root {
	struct attribution *attribution;
	const struct context *context;
	const struct via *via;
	const struct step *step;
	struct suspect_key suspect;
	struct window time;
	const struct runnable_share *share; /* if it is runnable */
};

static uint32_t cause_id(struct blame *blame, struct cause_key key)
{
	uint32_t id = intern(&blame->cause_keys, BYTES_OF(key));
	if (id == blame->causes.count)
		vec_push(&blame->causes, (struct blamed_cause){.key = key});
	return id;
}

static struct cause_key key_of_lock(const struct graph *graph, lock_id lock, thread_id holder)
{
	const struct graph_lock *own = &graph->of_lock[lock];
	return (struct cause_key){NULL,
	                          own->program,
	                          own->site,
	                          CAUSE_LOCK,
	                          WAIT_LOCK,
	                          lock_index_identity(graph->locks, lock)->kind,
	                          .is_of_main_holder =
	                                  holder != NO_THREAD && holder == own->main_holder};
}

uint32_t cause_of_contention(struct blame *blame, enum wait_rule rule, thread_id on, lock_id lock)
{
	if (rule == WAIT_LOCK)
		return cause_id(blame, key_of_lock(blame->graph, lock, on));
	const struct thread_role *role = &blame->graph->roles.of[on];
	enum cause_kind kind = wait_rules[rule].kind;
	return cause_id(blame, (struct cause_key){.role = kind == CAUSE_STRAGGLER ? role->role
	                                                                          : role->program,
	                                          .kind = kind,
	                                          .rule = rule});
}

static struct last_root *last_root(const struct root *root)
{
	return &root->attribution->last_roots[MIN(
		root->suspect.thread, root->attribution->graph->history->threads.count)];
}

static void add_suspect(const struct root *root, struct suspect_key key, uint64_t ns,
                        bool is_sample)
{
	struct blame *blame = root->attribution->blame;
	struct last_root *last = last_root(root);
	if (!last->has_suspect || !slice_equals(BYTES_OF(key), BYTES_OF(last->suspect_key)))
		last->suspect = intern(&blame->suspect_keys, BYTES_OF(key));
	last->suspect_key = key;
	last->has_suspect = true;
	uint32_t id = last->suspect;
	if (id == blame->suspects.count) {
		vec_push(&blame->suspects, (struct suspect){.key = key});
		vec_push(&blame->causes.items[key.cause].suspects, id);
	}
	struct suspect *suspect = &blame->suspects.items[id];
	uint64_t victims = root->attribution->sufferer ? 1 : root->attribution->crowd_size;
	ns *= victims;
	suspect->ns += ns;
	suspect->samples += is_sample ? victims : 0;
	if (!root->share)
		return;
	suspect->maybe_throttled_ns += root->share->may_be_throttling ? ns : 0;
	suspect->throttle_evidence = root->share->evidence;
	/* Nobody can widen the affinity of a kernel thread that serves one CPU. */
	const struct scheduler *scheduler = blame->graph->history->trace->scheduler;
	if (root->share->cause == RUNNABLE_PINNED &&
	    !scheduler_thread(scheduler, root->step->slice.thread)->is_kernel) {
		suspect->pinned_ns += ns;
		blame->causes.items[key.cause].pinned_ns += ns;
		suspect->cpu = (int16_t)root->share->cpu;
		suspect->idle_cpu = (int16_t)root->share->idle_cpu;
	}
}

/* A suspect that was running is charged under each of its samples in turn. */
static void charge(const struct root *root, uint32_t cause, uint64_t ns)
{
	struct attribution *attribution = root->attribution;
	struct suspect_key key = root->suspect;
	key.cause = cause;
	key.victim = attribution->requester;
	if (!ns)
		return;
	struct lead lead = {rule_names_culprit(key.rule) ? key.thread : NO_THREAD, ns};
	if (attribution->sufferer)
		add_loss(attribution->blame, cause, attribution->sufferer, root->via, ns, lead);
	else
		add_to_crowd(attribution, cause, lead);
	if (attribution->deliver)
		return;
	struct cpu_samples samples = {0};
	if (key.state == STATE_RUNNING && key.thread != NO_THREAD)
		samples = history_samples(
			attribution->graph->history,
			&(struct time_slice){key.thread, NULL, root->time.from, root->time.to});
	for (size_t i = 0, count = MAX(samples.count, 1); i < count; i++) {
		key.stack = samples.count ? samples.items[i].stack : key.stack;
		add_suspect(root, key, ns / count + (i ? 0 : ns % count), samples.count);
	}
}

/* What is no stall of its own belongs to the contention that led here. */
static void charge_contention(struct root *root, uint64_t ns)
{
	const struct context *context = root->context;
	struct suspect_key *suspect = &root->suspect;
	const struct edge *edge = root->step ? root->step->edge : NULL;
	if (context->blamed != NO_THREAD)
		*suspect = (struct suspect_key){.thread = context->blamed,
		                                .stack = context->stack,
		                                suspect->object,
		                                suspect->holder,
		                                NO_THREAD,
		                                STATE_BLOCKED,
		                                .has_lock = suspect->has_lock};
	else if (suspect->state == STATE_RUNNING)
		suspect->stack = context->stack;
	if (wait_rules[context->rule].kind == CAUSE_QUEUE && context->rule != WAIT_PERMIT &&
	    root->step)
		suspect->origin = graph_final_client(root->attribution->graph, suspect->thread,
		                                     root->time.to - 1);
	else if (wait_rules[context->rule].kind == CAUSE_LOCK && edge &&
	         (edge->rule == WAIT_REQUEST ||
	          (rule_takes_turns(edge->rule) && suspect->reason != REASON_FUTEX)))
		suspect->origin = edge->on;
	suspect->rule = context->rule;
	charge(root, context->cause, ns);
}

static void charge_as(struct root *root, struct cause_key key, uint64_t ns)
{
	const struct context *context = root->context;
	bool is_stall = cause_is_stall(key.kind);
	if (context->flags & SKIPS_STALLS && (is_stall || context->cause != NO_ID))
		key = (struct cause_key){
			.role = NO_ID, .kind = CAUSE_OTHER, .rule = WAIT_UNDER_WAY};
	else if (!is_stall && context->cause != NO_ID)
		return charge_contention(root, ns);
	if (key.kind > CAUSE_DEPENDENCY && key.kind != CAUSE_UNKNOWN &&
	    !root->attribution->blame->keeps_own_time)
		return;
	key.is_of_children = key.kind == CAUSE_DEPENDENCY && context->flags & IS_OF_CHILDREN;
	struct last_root *last = last_root(root);
	if (!last->has_cause || !slice_equals(BYTES_OF(key), BYTES_OF(last->cause_key)))
		last->cause = cause_id(root->attribution->blame, key);
	last->cause_key = key;
	last->has_cause = true;
	charge(root, last->cause, ns);
}

static bool is_victims_own(const struct root *root)
{
	const struct sufferer *sufferer = root->attribution->sufferer;
	return sufferer && sufferer->thread == root->step->slice.thread;
}

static bool inverts_priorities(const struct root *root)
{
	const struct runnable_share *share = root->share;
	if (root->context->lock == NO_ID || share->occupant == NO_THREAD)
		return false;
	const struct cpu_log *cpus = root->attribution->graph->history->trace->cpus;
	int32_t in_front = cpu_log_priority(cpus, share->occupant, share->start);
	return in_front != UNKNOWN_PRIORITY && root->context->priority < in_front &&
	       in_front <= cpu_log_priority(cpus, root->step->slice.thread, share->start);
}

static uint64_t interval_ns(const struct root *root)
{
	const struct time_slice *slice = &root->step->slice;
	return slice->interval->end -
	       interval_start(&root->attribution->graph->history->threads.items[slice->thread],
	                      slice->interval);
}

/*
 * The recording itself is in its way, its own server works for it meanwhile, no request needs it
 * yet, or it was meant to yield.
 */
static bool is_meant_to_wait(const struct root *root)
{
	const struct graph *graph = root->attribution->graph;
	const struct cpu_log *cpus = graph->history->trace->cpus;
	thread_id thread = root->step->slice.thread, front = root->share->occupant;
	if (front == NO_THREAD || root->attribution->blame->keeps_own_time)
		return false;
	int32_t own = cpu_log_priority(cpus, thread, root->share->start);
	bool yields = own < FIRST_NORMAL_PRIORITY
	                      ? interval_ns(root) < NOTABLE_WAIT_NS
	                      : own >= BACKGROUND_PRIORITY && own != UNKNOWN_PRIORITY;
	return graph->roles.of[front].is_recorder ||
	       (graph->roles.of[thread].has_server && graph_is_client(graph, thread, front)) ||
	       (graph->roles.of[front].has_server && is_victims_own(root) &&
	        graph_is_client(graph, front, thread)) ||
	       (yields && root->context->cause == NO_ID &&
	        cpu_log_priority(cpus, front, root->share->start) < own);
}

static const struct cause_key ordinary = {
	.role = NO_ID, .kind = CAUSE_OTHER, .rule = WAIT_ORDINARY};

static void charge_share(struct root root, const struct runnable_share *share)
{
	const struct graph *graph = root.attribution->graph;
	const struct thread_role *roles = graph->roles.of, *own = &roles[root.step->slice.thread];
	root.share = share;
	root.time = (struct window){share->start, share->end};
	struct cause_key key = {.role = NO_ID, .kind = CAUSE_CPU_CONTENTION, .rule = WAIT_RUNNABLE};
	if (share->cause == RUNNABLE_THROTTLED) {
		key = (struct cause_key){share->throttled_cgroup,
		                         share->throttled_cgroup ? NO_ID : own->program,
		                         .kind = CAUSE_THROTTLED, .rule = WAIT_THROTTLED};
	} else if (inverts_priorities(&root)) {
		key = key_of_lock(graph, root.context->lock, NO_THREAD);
		key.kind = CAUSE_PRIORITY_INVERSION;
		key.rule = WAIT_INVERTED;
	} else if (share->cause == RUNNABLE_WAKING_CPU || is_meant_to_wait(&root)) {
		key = ordinary;
	} else if (share->occupant != NO_THREAD) {
		const struct thread_role *front = &roles[share->occupant];
		key.name = front->cgroup;
		key.is_in_own_process = front->pid == own->pid;
		key.role = key.is_in_own_process           ? front->role
		           : key.name && front->is_in_team ? NO_ID
		                                           : roles[front->family].program;
	}
	root.suspect.rule = key.rule;
	if (key.rule == WAIT_RUNNABLE || key.rule == WAIT_INVERTED) {
		thread_id front = root.suspect.thread = share->occupant;
		root.suspect.stack = NO_STACK;
		root.suspect.state = STATE_RUNNING;
		if (front != NO_THREAD && roles[front].family != roles[front].leader)
			root.suspect.origin = roles[front].family;
	}
	charge_as(&root, key, share->end - share->start);
}

static void keep_share(void *context, const struct runnable_share *share)
{
	struct attribution *attribution = context;
	vec_push(&attribution->shares, *share);
	if (share->occupant == NO_THREAD)
		return;
	prefetch_bytes(&attribution->graph->roles.of[share->occupant], sizeof(struct thread_role));
	prefetch_bytes(&attribution->last_roots[share->occupant], sizeof(struct last_root));
	__builtin_prefetch(
		&attribution->graph->history->threads.items[share->occupant].samples.count);
}

/* On a large machine each thread in front is a cache miss, so they are all fetched together. */
static void charge_shares(struct root *root)
{
	struct attribution *attribution = root->attribution;
	const struct thread_role *roles = attribution->graph->roles.of;
	attribution->shares.count = 0;
	foresight_divide(is_victims_own(root) ? attribution->foresight : NULL,
	                 attribution->graph->history, &root->step->slice, keep_share, attribution);
	VEC_EACH (share, &attribution->shares) {
		if (share->occupant == NO_THREAD ||
		    !attribution->last_roots[share->occupant].has_suspect)
			continue;
		__builtin_prefetch(&roles[roles[share->occupant].family].program);
		prefetch_bytes(&attribution->blame->suspects
		                        .items[attribution->last_roots[share->occupant].suspect],
		               sizeof(struct suspect));
	}
	VEC_EACH (share, &attribution->shares)
		charge_share(*root, share);
}

uint64_t least_divided_ns(const struct blame *blame, thread_id thread, bool is_in_contention)
{
	bool divides_all = blame->graph->roles.of[thread].is_starved ||
	                   (blame->keeps_own_time && !blame->sums_ordinary && !is_in_contention);
	return divides_all ? 0 : ORDINARY_CPU_WAIT_NS;
}

static void charge_runnable(struct root *root)
{
	const struct time_slice *slice = &root->step->slice;
	if (interval_ns(root) < least_divided_ns(root->attribution->blame, slice->thread,
	                                         root->context->cause != NO_ID))
		charge_as(root, ordinary, slice->end - slice->start);
	else
		charge_shares(root);
}

static void charge_running(struct root *root)
{
	const struct graph *graph = root->attribution->graph;
	const struct time_slice *slice = &root->step->slice;
	const struct thread_role *role = &graph->roles.of[slice->thread];
	struct interruption lost = interrupts_between(&graph->history->trace->cpus->interrupts,
	                                              slice->thread, slice->start, slice->end);
	/* Tracepoints do not tell a thread's own packets from others'. */
	if (lost.ns && !(role->sends_to_loopback && strstr(lost.handler, "NET_RX"))) {
		struct root handler = *root;
		handler.suspect.thread = NO_THREAD;
		handler.suspect.rule = WAIT_INTERRUPTED;
		charge_as(&handler,
		          (struct cause_key){lost.handler, NO_ID, .kind = CAUSE_INTERRUPTS,
		                             .rule = WAIT_INTERRUPTED},
		          lost.ns);
	} else {
		lost.ns = 0;
	}
	charge_as(
		root,
		(struct cause_key){.role = role->role,
	                           .kind = is_victims_own(root) ? CAUSE_RUNNING : CAUSE_DEPENDENCY},
		slice->end - slice->start - lost.ns);
}

/* Makes the thread that an edge blames the suspect, with what it was doing at a moment. */
static void suspect_other(struct root *root, thread_id thread, uint64_t time)
{
	struct history *history = root->attribution->graph->history;
	const struct past_interval *then = history_seek(history, thread, time, time + 1).next;
	root->suspect.thread = thread;
	stack_id found = trace_found_stack(history->trace, thread);
	root->suspect.stack = then ? then->stack : found;
	root->suspect.state = then ? then->state : STATE_BLOCKED;
	root->suspect.reason = then ? history_reason(history, then)
	                            : trace_reason(history->trace, found,
	                                           trace_found_state(history->trace, thread));
}

static enum cause_kind kind_of_edge(const struct root *root)
{
	const struct edge *edge = root->step->edge;
	const struct rule_meaning *meaning = &wait_rules[edge->rule];
	unsigned flags = root->context->flags;
	if (is_victims_own(root))
		return flags & IS_REQUEST && edge->rule == WAIT_PACKET ? meaning->awaited_kind
		                                                       : meaning->kind;
	/* A child that has nothing to do keeps nobody waiting. */
	return edge->ends_turn && meaning->sort == SORT_IDLE && !(flags & IS_BEHIND_READER)
	               ? CAUSE_OTHER
	       : flags & IS_AWAITED || meaning->sort == SORT_IDLE ? meaning->awaited_kind
	                                                          : meaning->kind;
}

/* How the edges that lead no further are charged. Without a row, it is to the thread that waits. */
static const struct ending {
	enum { BLAMES_WAITER, BLAMES_OTHER_OR_WAITER, BLAMES_OTHER_OR_NOBODY } blames;
	enum wait_rule summed_with; /* WAIT_RUNNING: with no other rule */
	bool ends_with_sleep;       /* of the other, which served others before that */
	bool is_by_waiter;          /* one cause for each program that waits, whoever is to blame */
} endings[WAIT_RULE_COUNT] = {
	[WAIT_SPIN] = {.blames = BLAMES_OTHER_OR_NOBODY},
	[WAIT_PAUSE] = {.blames = BLAMES_OTHER_OR_NOBODY},
	[WAIT_ROOM] = {.blames = BLAMES_OTHER_OR_NOBODY},
	[WAIT_BACKPRESSURE] = {.blames = BLAMES_OTHER_OR_NOBODY},
	[WAIT_UNHELD_LOCK] = {.blames = BLAMES_OTHER_OR_NOBODY},
	[WAIT_STUCK] = {BLAMES_OTHER_OR_NOBODY, .is_by_waiter = true},
	[WAIT_STUCK_SESSION] = {BLAMES_OTHER_OR_NOBODY, .is_by_waiter = true},
	[WAIT_STUCK_SEMAPHORE] = {BLAMES_OTHER_OR_NOBODY, .is_by_waiter = true},
	[WAIT_NO_RETURN] = {BLAMES_OTHER_OR_WAITER, .is_by_waiter = true},
	[WAIT_HUNG_PEER] = {.blames = BLAMES_OTHER_OR_WAITER},
	[WAIT_NO_READER] = {.blames = BLAMES_OTHER_OR_WAITER},
	[WAIT_NEIGHBOUR_IO] = {.blames = BLAMES_OTHER_OR_WAITER},
	[WAIT_DIRTY_LIMIT] = {.blames = BLAMES_OTHER_OR_WAITER},
	[WAIT_DEFERRED] = {.blames = BLAMES_OTHER_OR_WAITER, .ends_with_sleep = true},
	[WAIT_GAVE_UP] = {.blames = BLAMES_OTHER_OR_WAITER, .ends_with_sleep = true},
	[WAIT_REMOTE] = {.blames = BLAMES_OTHER_OR_WAITER, .ends_with_sleep = true},
	[WAIT_DEADLOCK] = {.summed_with = WAIT_STUCK},
	[WAIT_COLLECTING] = {.summed_with = WAIT_PAUSE},
	[WAIT_REFAULT] = {.summed_with = WAIT_MEMORY},
	[WAIT_SYNC] = {.summed_with = WAIT_DISK},
	[WAIT_OWN_IO] = {.summed_with = WAIT_DISK},
	[WAIT_DISK_HOG] = {.summed_with = WAIT_DISK},
};

static struct cause_key key_of_edge(const struct root *root, enum cause_kind kind)
{
	struct graph *graph = root->attribution->graph;
	const struct suspect_key *suspect = &root->suspect;
	const struct ending *ending = &endings[suspect->rule];
	if (kind == CAUSE_OTHER)
		return ordinary;
	if (kind == CAUSE_LOCK && edge_is_on_lock(root->step->edge))
		return key_of_lock(graph, suspect->object, NO_THREAD);
	bool is_by_waiter = ending->is_by_waiter || suspect->thread == NO_THREAD;
	const struct thread_role *role =
		&graph->roles.of[is_by_waiter ? root->step->slice.thread : suspect->thread];
	const char *cgroup =
		kind == CAUSE_MEMORY || suspect->rule == WAIT_IO_LIMIT ? role->cgroup : NULL;
	/* An event loop's stack does not say which call gave up, or went to another machine. */
	bool is_by_site = kind == CAUSE_TIMEOUT || suspect->rule == WAIT_REMOTE
	                          ? !(graph_signs(graph, suspect->stack) & SIGN_EVENT_LOOP)
	                          : kind == CAUSE_DEPENDENCY || kind == CAUSE_SLEEP;
	return (struct cause_key){
		.name = cgroup,
		.role = cgroup                 ? NO_ID
	                : cause_is_stall(kind) ? role->program
	                                       : role->role,
		.site = is_by_site ? sites_representative(&graph->query->sites, suspect->stack,
	                                                  SITE_CALLER)
	                           : NO_STACK,
		.kind = kind,
		.rule = ending->summed_with ?: suspect->rule,
	};
}

static void charge_edge(struct root *root)
{
	struct graph *graph = root->attribution->graph;
	const struct edge *edge = root->step->edge;
	struct suspect_key *suspect = &root->suspect;
	/* A relay whose own reader is not seen is the last that can be named. */
	bool is_last_relay = edge->rule == WAIT_ROOM && root->context->cause != NO_ID &&
	                     root->context->rule == WAIT_BACKPRESSURE;
	enum cause_kind kind = is_last_relay ? CAUSE_DEPENDENCY : kind_of_edge(root);
	if (edge_is_on_lock(edge) ||
	    ((kind == CAUSE_DISK || rule_is_of_connects(edge->rule)) && !suspect->has_lock)) {
		suspect->has_lock = edge_is_on_lock(edge);
		suspect->object = suspect->has_lock ? lock_index_lock(graph->locks, edge->object)
		                                    : edge->object;
		suspect->holder = NO_THREAD;
	}
	suspect->rule = edge->rule == WAIT_PACKET ? WAIT_REMOTE : edge->rule;
	/* Whom a holder waits for is no culprit, unless that is a stall of its own. */
	bool is_holders = root->context->cause != NO_ID && !cause_is_stall(kind);
	if (endings[edge->rule].blames != BLAMES_WAITER && edge->on != NO_THREAD && !is_holders)
		suspect_other(root, edge->on,
		              endings[edge->rule].ends_with_sleep
		                      ? edge->end - 1
		                      : root->time.from + (root->time.to - root->time.from) / 2);
	else if (endings[edge->rule].blames == BLAMES_OTHER_OR_NOBODY && !is_last_relay)
		suspect->thread = NO_THREAD;
	if (edge->rule == WAIT_STUCK_SESSION && suspect->thread != NO_THREAD)
		suspect->origin = trace_only_client(graph->history->trace, suspect->thread);
	charge_as(root, key_of_edge(root, kind), root->time.to - root->time.from);
}

static struct suspect_key suspect_in(const struct context *context, thread_id thread)
{
	return (struct suspect_key){.thread = thread,
	                            .object = context->lock,
	                            .holder = context->holder,
	                            .origin = NO_THREAD,
	                            .state = STATE_BLOCKED,
	                            .has_lock = context->lock != NO_ID};
}

void charge_root(struct attribution *attribution, const struct step *step,
                 const struct context *context, const struct via *via)
{
	if (attribution->marks_awaited)
		return;
	const struct time_slice *slice = &step->slice;
	struct root root = {attribution,
	                    context,
	                    via,
	                    step,
	                    suspect_in(context, slice->thread),
	                    .time = {slice->start, slice->end}};
	root.suspect.stack = slice->interval->stack;
	root.suspect.state = slice->interval->state;
	if (step->edge) {
		root.suspect.reason = history_reason(attribution->graph->history, slice->interval);
		charge_edge(&root);
	} else if (slice->interval->state == STATE_RUNNING) {
		charge_running(&root);
	} else {
		charge_runnable(&root);
	}
}

void charge_unseen(struct attribution *attribution, thread_id thread, uint64_t ns,
                   const struct context *context, const struct via *via)
{
	if (attribution->marks_awaited)
		return;
	struct root root = {attribution, context, via, NULL,
	                    .suspect = suspect_in(context, thread)};
	bool is_known = thread != NO_THREAD || context->cause != NO_ID;
	root.suspect.thread = context->cause == NO_ID ? NO_THREAD : thread;
	root.suspect.rule = is_known ? WAIT_ORDINARY : WAIT_UNKNOWN;
	charge_as(&root,
	          is_known ? ordinary
	                   : (struct cause_key){.role = NO_ID,
	                                        .kind = CAUSE_UNKNOWN,
	                                        .rule = WAIT_UNKNOWN},
	          ns);
}
