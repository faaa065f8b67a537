/*
 * Walks back in time from the end of a wait. At a wakeup it moves to the waker and stays there,
 * since an event loop's other waits in the meantime were for other requests.
 */
#include "analyses/delays/delays.h"

enum { MAX_NESTED_LOCKS = 8, MAX_THREADS_ON_CHAIN = 64 };

/* Each wait may visit this many slices, and more from the shared credit. Then moments stand for
 * all. */
enum { VISITS_PER_WAIT = 8, MOMENTS = 4 };

struct walk {
	struct delays *delays;
	root_fn *deliver;
	void *context;
	thread_id victim;
	enum sense sense;
	uint64_t left_ns; /* of what is to be delivered */
	int64_t visits;   /* that it may still make */
	thread_id chain[MAX_THREADS_ON_CHAIN];
	size_t chain_length;
};

/* What the time being walked is part of. */
struct route {
	double scale; /* the victim's time for each nanosecond of it */
	lock_id lock;
	thread_id holder;
	stack_id release_stack;
	int32_t waiter_priority; /* the most urgent among those that wait for a lock */
	unsigned nested_locks;
};

static void walk_back(struct walk *walk, struct route route, thread_id thread, uint64_t from,
                      uint64_t to, bool follows_all);

static void add_root(struct walk *walk, const struct route *route, struct root root, uint64_t ns)
{
	root.ns =
		MIN(route->scale == 1 ? ns : (uint64_t)((double)ns * route->scale), walk->left_ns);
	root.sense = walk->sense;
	root.lock = route->lock;
	root.holder = route->holder;
	root.release_stack = route->release_stack;
	walk->left_ns -= root.ns;
	if (root.ns)
		walk->deliver(walk->context, &root);
}

static void add_slice(struct walk *walk, const struct route *route, const struct time_slice *slice,
                      enum cause_kind kind, thread_id culprit)
{
	add_root(walk, route, (struct root){.kind = kind, .slice = *slice, .culprit = culprit},
	         slice->end - slice->start);
}

/* What a thread's own work or sleep is to the victim. */
static enum cause_kind kind_of_own_time(const struct walk *walk, const struct route *route,
                                        thread_id thread, enum cause_kind own)
{
	return route->lock != NO_ID ? CAUSE_LOCK : thread == walk->victim ? own : CAUSE_DEPENDENCY;
}

struct runnable_end {
	struct walk *walk;
	const struct route *route;
	const struct time_slice *slice;
};

static bool inverts_priorities(const struct runnable_end *end, const struct runnable_share *share)
{
	if (end->route->lock == NO_ID || share->occupant == NO_THREAD ||
	    share->occupant == end->walk->victim)
		return false;
	const struct cpu_log *cpus = end->walk->delays->history->trace->cpus;
	int32_t in_front = cpu_log_priority(cpus, share->occupant, share->start);
	return in_front != UNKNOWN_PRIORITY && end->route->waiter_priority < in_front &&
	       in_front <= cpu_log_priority(cpus, end->slice->thread, share->start);
}

static void end_in_share(void *context, const struct runnable_share *share)
{
	const struct runnable_end *end = context;
	struct root root = {.kind = CAUSE_CPU_CONTENTION,
	                    .slice = *end->slice,
	                    .culprit = share->occupant,
	                    .share = *share};
	root.slice.start = share->start;
	root.slice.end = share->end;
	if (share->cause == RUNNABLE_THROTTLED) {
		root.kind = CAUSE_THROTTLED;
		root.culprit = end->slice->thread;
	} else if (inverts_priorities(end, share)) {
		root.kind = CAUSE_PRIORITY_INVERSION;
	} else if (share->cause == RUNNABLE_WAKING_CPU) {
		root.kind = end->route->lock != NO_ID ? CAUSE_LOCK : CAUSE_OTHER;
		root.culprit = end->route->holder;
	}
	add_root(end->walk, end->route, root, share->end - share->start);
}

static void end_in_run(struct walk *walk, const struct route *route, const struct time_slice *slice)
{
	struct delays *delays = walk->delays;
	const struct cpu_log *cpus = delays->history->trace->cpus;
	struct interruption lost =
		interrupts_between(&cpus->interrupts, slice->thread, slice->start, slice->end);
	/* Tracepoints do not tell a thread's own packets from others'. */
	if (lost.ns && delays->parties.of_thread[slice->thread].sends_to_loopback &&
	    strstr(lost.handler, "NET_RX"))
		lost.ns = 0;
	add_root(walk, route,
	         (struct root){.kind = CAUSE_INTERRUPTS,
	                       .slice = *slice,
	                       .culprit = NO_THREAD,
	                       .handler = lost.handler},
	         lost.ns);
	add_root(walk, route,
	         (struct root){.kind = kind_of_own_time(walk, route, slice->thread, CAUSE_RUNNING),
	                       .slice = *slice,
	                       .culprit = slice->thread},
	         slice->end - slice->start - lost.ns);
}

static void end_in_stall(struct walk *walk, const struct route *route,
                         const struct time_slice *slice)
{
	enum wait_reason reason = history_reason(walk->delays->history, slice->interval);
	struct root root = {.kind = reason == REASON_DISK ? CAUSE_DISK : CAUSE_MEMORY,
	                    .slice = *slice,
	                    .culprit = slice->thread};
	if (reason == REASON_STOPPED) {
		root.kind = CAUSE_HANG;
		root.evidence = KNOWN_FROM_STOP_SIGNAL;
	}
	add_root(walk, route, root, slice->end - slice->start);
}

static bool is_on_chain(const struct walk *walk, thread_id thread)
{
	for (size_t i = 0; i < walk->chain_length; i++)
		if (walk->chain[i] == thread)
			return true;
	return false;
}

/* In some pools the idle threads queue for a lock, while the one that has it waits for work. */
static bool leads_idle_pool(const struct walk *walk, const struct route *route,
                            const struct time_slice *slice, enum sense sense)
{
	struct delays *delays = walk->delays;
	const struct party *parties = delays->parties.of_thread;
	if (route->lock == NO_ID || sense != SENSE_IDLE ||
	    parties[slice->thread].role != parties[walk->victim].role ||
	    lock_index_identity(delays->locks, route->lock)->kind == LOCK_SESSION)
		return false;
	enum wait_purpose purpose = trace_wait_purpose(
		delays->history->trace, slice->interval->stack, slice->interval->task_state);
	thread_id waker = history_awaited(delays->history, slice->interval);
	/* A command's output is no new job. */
	if (waker != NO_THREAD && parties_descends_from(&delays->parties, waker, slice->thread))
		return false;
	/* A socket may also bring the answer to a call that was made under the lock. */
	return purpose == PURPOSE_ACCEPT ||
	       (purpose == PURPOSE_RECEIVE &&
	        history_reason(delays->history, slice->interval) != REASON_NET) ||
	       ((purpose == PURPOSE_RECEIVE || purpose == PURPOSE_POLL) && waker != NO_THREAD &&
	        parties_is_client(&delays->parties, waker, slice->thread));
}

/* Whether a server's last wait is not the one in which its client's requests find it. */
static bool is_stuck(const struct walk *walk, const struct time_slice *slice)
{
	enum { RECENT_INTERVALS = 64 };
	struct history *history = walk->delays->history;
	const struct past_interval *wait = slice->interval,
				   *first = history->threads.items[slice->thread].intervals.items;
	for (const struct past_interval *earlier = wait;
	     wait->is_open && earlier > first && wait - earlier < RECENT_INTERVALS;) {
		thread_id waker = history_awaited(history, --earlier);
		if (waker != NO_THREAD && waker != slice->thread && is_on_chain(walk, waker))
			return trace_wait_purpose(history->trace, earlier->stack,
			                          earlier->task_state) !=
			       trace_wait_purpose(history->trace, wait->stack, wait->task_state);
	}
	return false;
}

/* A chain that ends in a wait. Only a sleep for its own timer is surely the thread's own doing. */
static void end_in_wait(struct walk *walk, const struct route *route,
                        const struct time_slice *slice, enum sense sense)
{
	struct history *history = walk->delays->history;
	const struct waker *waker = history_waker(history, slice->interval);
	enum wait_reason reason = history_reason(history, slice->interval);
	/* A recording of some tasks knows an interrupt only as the timer that the thread set. */
	bool is_timed = reason == REASON_SLEEP ||
	                trace_wake_cause(history->trace, waker) == WAKE_TIMER ||
	                (waker->kind == WAKER_INTERRUPT && !waker->stack &&
	                 history->trace->info->scope == SCOPE_TASKS);
	/* Where all wakeups are recorded, one without a waker came from another CPU of this
	 * machine. */
	bool is_local_unseen = waker->kind == WAKER_UNKNOWN && !slice->interval->is_open &&
	                       history->trace->info->scope == SCOPE_SYSTEM;
	if (leads_idle_pool(walk, route, slice, sense))
		add_root(walk, route,
		         (struct root){.kind = CAUSE_OTHER,
		                       .slice = *slice,
		                       .culprit = NO_THREAD,
		                       .is_idle = true},
		         slice->end - slice->start);
	else if (route->lock != NO_ID || is_timed || is_stuck(walk, slice))
		add_slice(walk, route, slice,
		          kind_of_own_time(walk, route, slice->thread, CAUSE_SLEEP), slice->thread);
	else if ((sense == SENSE_REMOTE && !is_local_unseen) ||
	         trace_wake_cause(history->trace, waker) == WAKE_NETWORK)
		add_root(walk, route,
		         (struct root){.kind = CAUSE_DEPENDENCY,
		                       .evidence = KNOWN_FROM_NETWORK,
		                       .slice = *slice,
		                       .culprit = NO_THREAD},
		         slice->end - slice->start);
	else if (sense == SENSE_KERNEL_WORK ||
	         (slice->thread == walk->victim && sense == SENSE_IDLE && reason != REASON_NONE))
		add_slice(walk, route, slice, CAUSE_OTHER, slice->thread);
	else if (reason == REASON_NONE && sense == SENSE_IDLE && waker->kind == WAKER_INTERRUPT)
		add_root(walk, route,
		         (struct root){
				 .kind = kind_of_own_time(walk, route, slice->thread, CAUSE_SLEEP),
				 .evidence = KNOWN_FROM_OWN_SLEEPS,
				 .slice = *slice,
				 .culprit = slice->thread},
		         slice->end - slice->start);
	else
		add_slice(walk, route, slice, CAUSE_UNKNOWN, NO_THREAD);
}

/* Counts a visit, and says whether there was credit for it. */
static bool may_visit(struct walk *walk)
{
	return walk->visits-- > 0 || walk->delays->credit-- > 0;
}

static void end_in_hang(struct walk *walk, struct route route, const struct time_slice *slice,
                        const struct hang *hang)
{
	route.lock = hang->wait.lock;
	struct root root = {.kind = CAUSE_HANG, .slice = *slice, .culprit = slice->thread};
	if (hang->cycle != NO_ID)
		root.evidence = KNOWN_FROM_CYCLE;
	route.holder = hang->suspect;
	add_root(walk, &route, root, slice->end - slice->start);
}

/* `slice` lies within `wait`. */
static void follow_holders(struct walk *walk, struct route route, const struct time_slice *slice,
                           const struct indexed_wait *wait)
{
	struct delays *delays = walk->delays;
	uint64_t hang = int_map_get(&delays->hung_waits, wait->id);
	if (hang) {
		end_in_hang(walk, route, slice, &lock_index_hangs(delays->locks).items[hang - 1]);
		return;
	}
	route.lock = wait->lock;
	route.nested_locks++;
	route.waiter_priority =
		MIN(route.waiter_priority,
	            cpu_log_priority(delays->history->trace->cpus, slice->thread, wait->start));
	for (uint64_t time = slice->start, stride = 0; time < slice->end;) {
		if (!stride && !may_visit(walk))
			stride = (slice->end - time) / MOMENTS + 1;
		struct route part = route;
		uint64_t length = MIN(stride, slice->end - time),
			 start = stride ? time + scatter(time) % length : time;
		struct holding holding = lock_index_holder(delays->locks, wait, start);
		uint64_t end = stride ? start + 1 : MIN(holding.end, slice->end);
		part.scale *= stride ? (double)length : 1;
		part.holder = holding.early_holder ? holding.early_holder - 1 : holding.thread;
		part.release_stack = holding.release_stack;
		if (holding.thread == NO_THREAD || route.nested_locks > MAX_NESTED_LOCKS)
			add_slice(walk, &part,
			          &(struct time_slice){slice->thread, slice->interval, start, end},
			          CAUSE_LOCK, holding.early_holder ? part.holder : NO_THREAD);
		else
			walk_back(walk, part, holding.thread, start, end, false);
		time = stride ? time + length : end;
	}
}

/* Cuts a slice down to its last part that is all a wait for a lock, or none. Returns which. */
static bool finds_lock(struct walk *walk, struct time_slice *slice, struct indexed_wait *wait)
{
	const struct lock_index *locks = walk->delays->locks;
	*wait = lock_index_wait(locks, &(struct time_slice){slice->thread, slice->interval,
	                                                    slice->end - 1, slice->end});
	if (wait->category == WAIT_FOR_LOCK) {
		slice->start = MAX(slice->start, wait->start);
		return true;
	}
	/* A run may hold many spins, and a wait may end before its interval does. */
	struct time_slice rest = *slice;
	while (rest.start < rest.end &&
	       (*wait = lock_index_wait(locks, &rest)).category != WAIT_OTHER &&
	       wait->end < slice->end) {
		rest.start = wait->end;
		if (wait->category == WAIT_FOR_LOCK)
			slice->start = wait->end;
	}
	return false;
}

/* The thread to go on with, or NO_THREAD. */
static thread_id next_thread(struct walk *walk, const struct route *route,
                             const struct time_slice *slice, enum sense sense, bool follows_all)
{
	struct delays *delays = walk->delays;
	thread_id waker = delays_awaited(delays, slice);
	/* What a holder waits for is its own affair: it need not have kept the lock meanwhile. */
	if (waker == NO_THREAD || route->lock != NO_ID ||
	    delays->parties.of_thread[waker].is_background)
		return NO_THREAD;
	const struct thread_history *past = &delays->history->threads.items[waker];
	if (slice->end <= past->start || slice->start >= past->end)
		return NO_THREAD;
	/* An idle server was woken by the request that we follow only if that came along the chain.
	 */
	bool is_followed =
		sense == SENSE_REPLY || sense == SENSE_CHILD ||
		(sense == SENSE_IDLE &&
	         (is_on_chain(walk, waker) ||
	          (follows_all && !parties_is_client(&delays->parties, waker, slice->thread))));
	return is_followed ? waker : NO_THREAD;
}

static void end_chain(struct walk *walk, struct route route, const struct time_slice *slice,
                      enum sense sense)
{
	if (sense == SENSE_RUNNING) {
		end_in_run(walk, &route, slice);
	} else if (sense == SENSE_RUNNABLE) {
		history_divide_runnable(walk->delays->history, slice, end_in_share,
		                        &(struct runnable_end){walk, &route, slice});
	} else if (sense == SENSE_STALL) {
		end_in_stall(walk, &route, slice);
	} else if (sense == SENSE_LOCK && route.lock == NO_ID) {
		add_slice(walk, &route, slice, CAUSE_LOCK, NO_THREAD);
	} else {
		end_in_wait(walk, &route, slice, sense);
	}
}

static void sample_moments(struct walk *walk, struct route route, thread_id thread, uint64_t from,
                           uint64_t to)
{
	for (uint64_t stride = (to - from) / MOMENTS + 1; from < to; from += stride) {
		uint64_t length = MIN(stride, to - from), moment = from + scatter(from) % length;
		struct route part = route;
		part.scale *= (double)length;
		walk_back(walk, part, thread, moment, moment + 1, false);
	}
}

/* The thread that a thread's history begins with, such as its parent; or NO_THREAD. */
static thread_id first_waker(struct walk *walk, thread_id thread)
{
	struct history *history = walk->delays->history;
	const struct thread_history *past = &history->threads.items[thread];
	thread_id waker = past->intervals.count
	                          ? history_waker(history, past->intervals.items)->thread
	                          : NO_THREAD;
	return waker != NO_THREAD && is_on_chain(walk, waker) ? waker : NO_THREAD;
}

/* A wakeup takes a moment to arrive, by which time its waker may be asleep again, or gone. */
static uint64_t when_waker_acted(struct history *history, const struct time_slice *slice,
                                 thread_id waker)
{
	const struct thread_history *past = &history->threads.items[waker];
	if (past->end < slice->end)
		return past->end;
	struct history_cursor cursor = history_seek(history, waker, slice->end - 1, slice->end);
	struct time_slice then;
	if (slice->end < slice->interval->end ||
	    history_waker(history, slice->interval)->thread != waker ||
	    !history_next(&cursor, &then) || then.interval->state == STATE_RUNNING ||
	    then.interval->end == slice->end)
		return slice->end;
	return MAX(slice->start, interval_start(past, then.interval - !then.interval->begins_wait));
}

static void walk_back(struct walk *walk, struct route route, thread_id thread, uint64_t from,
                      uint64_t to, bool follows_all)
{
	struct history *history = walk->delays->history;
	for (unsigned moves = 0; from < to;) {
		if (to - from > 1 && !may_visit(walk)) {
			sample_moments(walk, route, thread, from, to);
			return;
		}
		if (!is_on_chain(walk, thread) && walk->chain_length < MAX_THREADS_ON_CHAIN)
			walk->chain[walk->chain_length++] = thread;
		struct history_cursor cursor = history_seek(history, thread, to - 1, to);
		struct time_slice slice;
		if (!history_next(&cursor, &slice)) {
			thread = route.lock == NO_ID && moves++ < MAX_THREADS_ON_CHAIN
			                 ? first_waker(walk, thread)
			                 : NO_THREAD;
			if (thread == NO_THREAD)
				return;
			continue;
		}
		slice.start =
			MAX(from, interval_start(&history->threads.items[thread], slice.interval));

		struct indexed_wait wait;
		if (!state_is_runnable(slice.interval->state) && finds_lock(walk, &slice, &wait)) {
			follow_holders(walk, route, &slice, &wait);
		} else {
			enum sense sense = delays_sense(walk->delays, &slice);
			thread_id next =
				moves < MAX_THREADS_ON_CHAIN
					? next_thread(walk, &route, &slice, sense, follows_all)
					: NO_THREAD;
			if (next != NO_THREAD) {
				slice.start = when_waker_acted(history, &slice, next);
				add_slice(walk, &route, &slice, CAUSE_OTHER, NO_THREAD);
				to = slice.start;
				thread = next;
				moves++;
				continue;
			}
			end_chain(walk, route, &slice, sense);
		}
		to = slice.start;
		moves = 0;
	}
}

static void explain(struct walk *walk, const struct time_slice *whole, bool follows_all)
{
	struct route route = {(double)walk->left_ns / (double)(whole->end - whole->start),
	                      NO_ID,
	                      NO_THREAD,
	                      NO_STACK,
	                      UNKNOWN_PRIORITY,
	                      0};
	walk->visits = VISITS_PER_WAIT;
	walk->delays->credit = MAX(walk->delays->credit, 0);
	walk_back(walk, route, whole->thread, whole->start, whole->end, follows_all);
	/* Some thread on the chain was not recorded at the time. */
	route.scale = 1;
	add_root(walk, &route,
	         (struct root){.kind = CAUSE_UNKNOWN, .slice = *whole, .culprit = NO_THREAD},
	         walk->left_ns);
}

void delays_explain(struct delays *delays, const struct time_slice *slice, uint64_t ns,
                    enum following following, root_fn *deliver, void *context)
{
	struct walk walk = {
		delays,       deliver, context, slice->thread, delays_sense(delays, slice),
		.left_ns = ns};
	explain(&walk, slice, following == FOLLOW_WAKERS);
}

void delays_explain_shared(struct delays *delays, thread_id victim, const struct time_slice *time,
                           root_fn *deliver, void *context)
{
	struct walk walk = {delays,
	                    deliver,
	                    context,
	                    victim,
	                    SENSE_REPLY,
	                    .left_ns = time->end - time->start,
	                    .chain = {victim},
	                    .chain_length = 1};
	if (walk.left_ns)
		explain(&walk, time, true);
}
