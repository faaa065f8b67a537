#include "charges.h"

#include "base/time_search.h"
#include "trace/cpus/cpu_log.h"

/* -m and -M go by the time until the thread ran again, as they do everywhere. */
static bool passes_wait_options(const struct query *query, const struct lock_wait *wait)
{
	struct history *history = query->history;
	struct time_slice first, after;
	struct history_cursor cursor = history_seek(history, wait->thread, wait->start, wait->end);
	if (!history_next(&cursor, &first))
		return false;
	cursor = history_seek(history, wait->thread, wait->end, NO_TIME);
	bool is_woken = history_next(&cursor, &after) && after.interval->state != STATE_RUNNING;
	enum wait_reason reason = lock_kind_is_kernel(wait->kind) ? REASON_KERNEL_LOCK
	                          : wait->kind == LOCK_FILE       ? REASON_FILE_LOCK
	                          : wait->kind == LOCK_SESSION    ? REASON_POLL
	                                                          : REASON_FUTEX;
	enum thread_state state = first.interval->state;
	return selection_takes_wait(query->selection,
	                            state_may_be_blocked(state) ? state : STATE_BLOCKED,
	                            (is_woken ? after.end : wait->end) - wait->start) &&
	       selection_takes_task_state(query->selection, first.interval->task_state) &&
	       selection_takes_reason(query->selection, reason);
}

uint64_t selected_ns(const struct query *query, const struct lock_wait *wait)
{
	if (!query_takes_thread(query, wait->thread) ||
	    (query->limits_waits && !passes_wait_options(query, wait)))
		return 0;
	return window_clip(query->window, wait->start, wait->end);
}

/* From `time` on, so many more or fewer threads wait. */
struct waiter_change {
	uint64_t time;
	thread_id holder;
	stack_id release_site;
	int64_t waiters;
};

struct waiter_changes {
	VEC(struct waiter_change) list;
};

static void waiter_changes_deinit(struct waiter_changes *changes)
{
	vec_deinit(&changes->list);
}

static int by_holder_and_time(const void *a, const void *b)
{
	const struct waiter_change *left = a, *right = b;
	return COMPARE(left->holder, right->holder)
	               ?: COMPARE(left->release_site, right->release_site)
	               ?: COMPARE(left->time, right->time);
}

static void add_waiters(struct waiter_changes *changes, struct waiter_change change, uint64_t until)
{
	vec_push(&changes->list, change);
	change.time = until;
	change.waiters = -change.waiters;
	vec_push(&changes->list, change);
}

int32_t waiter_priority(const struct lock_index *index, const struct lock_wait *wait)
{
	return cpu_log_priority(index->history->trace->cpus, wait->thread, wait->start);
}

/* Of each selected wait, the part up to the last release that it saw. */
static void list_waiters(const struct lock_index *index, const struct query *query,
                         const struct lock_group *queue, int32_t priority,
                         struct waiter_changes *changes)
{
	changes->list.count = 0;
	for (uint32_t i = 0; i < queue->count; i++) {
		const struct lock_wait *wait = wait_by_id(index, queue->members[i]);
		uint64_t known_until = lock_index_held_until(index, queue->members[i]);
		if (!selected_ns(query, wait) ||
		    (priority != ANY_PRIORITY && priority != waiter_priority(index, wait)))
			continue;
		uint64_t start = MAX(wait->start, query->window.from),
			 end = MIN(known_until, query->window.to);
		if (start < end)
			add_waiters(changes, (struct waiter_change){.time = start, .waiters = 1},
			            end);
	}
	vec_sort(&changes->list, by_holder_and_time);
}

static stack_id release_site(struct sites *sites, const struct holding *holding)
{
	return sites_describe(sites, holding->release_stack, SITE_BRIEF).is_in_program
	               ? sites_representative(sites, holding->release_stack, SITE_BRIEF)
	               : NO_STACK;
}

/* Turns the changes in one queue's length into changes in the number behind each holder. */
static void assign_to_holders(const struct waiter_changes *queued, struct holdings holdings,
                              struct sites *sites, struct waiter_changes *held)
{
	int64_t waiters = 0;
	size_t at = 0;
	for (size_t i = 0; i + 1 < queued->list.count; i++) {
		waiters += queued->list.items[i].waiters;
		uint64_t from = queued->list.items[i].time, to = queued->list.items[i + 1].time;
		if (from == to || !waiters)
			continue;
		for (at = vec_first_later(&holdings, at, from);
		     at < holdings.count && holdings.items[at].start < to; at++) {
			const struct holding *holding = &holdings.items[at];
			add_waiters(held,
			            (struct waiter_change){MAX(from, holding->start),
			                                   holding->thread,
			                                   release_site(sites, holding), waiters},
			            MIN(to, holding->end));
		}
	}
}

void sweep_holders(const struct lock_index *index, struct query *query, lock_id lock,
                   int32_t priority, held_time_fn *deliver, void *context)
{
	SCOPED(waiter_changes) queued = {0}, held = {0};
	const struct lock_group *group = &index->groups.list.items[lock];
	for (struct lock_group queue = {0}; next_queue(&index->groups, group, &queue);) {
		list_waiters(index, query, &queue, priority, &queued);
		assign_to_holders(&queued, holdings_around(index, queue.members[0]), &query->sites,
		                  &held);
	}
	vec_sort(&held.list, by_holder_and_time);

	int64_t waiters = 0;
	for (size_t i = 0; i + 1 < held.list.count; i++) {
		const struct waiter_change *change = &held.list.items[i];
		waiters += change->waiters;
		if (waiters && change->time < change[1].time)
			deliver(context, &(struct held_time){change->time, change[1].time, waiters,
			                                     change->holder, change->release_site});
	}
}

struct charging {
	struct tally *tally;
	struct holder_sums *sums;
};

static void charge(void *context, const struct held_time *held)
{
	const struct charging *charging = context;
	struct tally *tally = charging->tally;
	/* It was asleep since before the capture began. */
	uint64_t first_seen = MIN(tally->history->threads.items[held->holder].start, held->end);
	if (held->start < first_seen) {
		comm_id comm =
			scheduler_thread(tally->history->trace->scheduler, held->holder)->comm;
		tally_add(tally,
		          (struct tally_key){
				  .thread = held->holder, .comm = comm, .state = STATE_BLOCKED},
		          (first_seen - held->start) * held->waiters);
	}
	tally_held_time(tally, charging->sums, held);
}

/* Each holder's intervals are read once, however many waiters and queues were behind it. */
void charge_holders(const struct lock_index *index, struct query *query, lock_id lock,
                    struct holder_sums *sums, struct tally *tally)
{
	sweep_holders(index, query, lock, ANY_PRIORITY, charge, &(struct charging){tally, sums});
}
