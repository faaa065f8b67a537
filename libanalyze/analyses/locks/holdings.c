/* Cuts each queue's time at every release. The thread that released held the lock before that. */
#include "base/time_search.h"
#include "index_parts.h"
#include "trace/sleepers.h"

/* With more threads that release a lock, elimination would seldom leave just one. */
enum { MAX_SUSPECTS = 16 };

struct holding_search {
	struct lock_index *index;
	VEC(struct holding) releases; /* of one queue; their start is 0 if it is unknown */
	VEC(thread_id) releasers;     /* of one lock */
	uint32_t *by_waiter;          /* like the groups' members, but by thread, then by time */
};

static void holding_search_deinit(struct holding_search *search)
{
	vec_deinit(&search->releases);
	vec_deinit(&search->releasers);
	free(search->by_waiter);
}

static void sort_by_waiter(struct holding_search *search)
{
	const struct lock_groups *groups = &search->index->groups;
	const struct wait_table *table = search->index->table;
	AUTO_FREE uint32_t *filled = NEW_ARRAY(uint32_t, groups->list.count);
	search->by_waiter = NEW_ARRAY(uint32_t, table->log->waits.count);
	for (size_t i = 0; i < table->log->waits.count; i++) {
		uint32_t id = table->by_thread[i];
		lock_id lock = groups->group_of[id];
		search->by_waiter[groups->list.items[lock].members - groups->members +
		                  filled[lock]++] = id;
	}
}

/* The last wait of a thread for a lock that began before `time`, or NULL. */
static const struct lock_wait *last_wait_for(const struct holding_search *search,
                                             const struct lock_group *group, thread_id thread,
                                             uint64_t time)
{
	const uint32_t *ids = search->by_waiter + (group->members - search->index->groups.members);
	uint32_t low = 0;
	for (uint32_t high = group->count; low < high;) {
		uint32_t middle = low + (high - low) / 2;
		const struct lock_wait *wait = wait_by_id(search->index, ids[middle]);
		if (wait->thread < thread || (wait->thread == thread && wait->start < time))
			low = middle + 1;
		else
			high = middle;
	}
	const struct lock_wait *last = low ? wait_by_id(search->index, ids[low - 1]) : NULL;
	return last && last->thread == thread ? last : NULL;
}

static void add_logged_releases(struct holding_search *search, uint32_t word)
{
	struct wait_table *table = search->index->table;
	const struct lock_release *releases = table->log->releases.items;
	size_t at = 0, count = table->log->releases.count;
	for (size_t high = count; at < high;) {
		size_t middle = at + (high - at) / 2;
		if (releases[middle].word < word)
			at = middle + 1;
		else
			high = middle;
	}
	for (; at < count && releases[at].word == word; at++)
		if (!wait_table_clues(table, releases[at].stack).sends_signal)
			vec_push(&search->releases,
			         (struct holding){releases[at].time, releases[at].since,
			                          releases[at].thread,
			                          .release_stack = releases[at].stack});
}

static void add_known_releaser(struct holding_search *search, thread_id thread)
{
	VEC_EACH (known, &search->releasers)
		if (*known == thread)
			return;
	if (search->releasers.count <= MAX_SUSPECTS)
		vec_push(&search->releasers, thread);
}

static void list_releasers(struct holding_search *search, const struct lock_group *group)
{
	search->releasers.count = search->releases.count = 0;
	if (!group->is_chained)
		add_logged_releases(search, wait_by_id(search->index, group->members[0])->word);
	VEC_EACH (release, &search->releases)
		add_known_releaser(search, release->thread);
	for (uint32_t i = 0; i < group->count; i++)
		if (wait_by_id(search->index, group->members[i])->ending == ENDED_BY_THREAD)
			add_known_releaser(search,
			                   wait_by_id(search->index, group->members[i])->waker);
}

/*
 * No wakeup ends a wait that only spins, or one that gets the GIL on a timeout. But the holder of
 * either is running: it is the one thread, of those seen to release the lock, that was not waiting.
 */
static thread_id running_holder(struct holding_search *search, const struct lock_wait *wait)
{
	struct history *history = search->index->history;
	uint64_t time = wait->start + (wait->end - wait->start) / 2;
	thread_id holder = NO_THREAD;
	for (size_t i = 0; i < search->releasers.count && search->releasers.count <= MAX_SUSPECTS;
	     i++) {
		struct history_cursor cursor =
			history_seek(history, search->releasers.items[i], time, time + 1);
		struct time_slice slice;
		if (!history_next(&cursor, &slice) ||
		    (slice.interval->state != STATE_RUNNING &&
		     (wait->only_spins || slice.interval->state != STATE_PREEMPTED)) ||
		    lock_index_wait(search->index, &slice).category != WAIT_OTHER)
			continue;
		if (holder != NO_THREAD)
			return NO_THREAD;
		holder = slice.thread;
	}
	return holder;
}

static int by_end_and_thread(const void *a, const void *b)
{
	const struct holding *left = a, *right = b;
	return COMPARE(left->end, right->end) ?: COMPARE(left->thread, right->thread);
}

/* In a chain, a waiter that ended alone went on to release, so it got the lock. */
static bool shows_release(const struct lock_group *queue, const struct lock_wait *wait)
{
	return wait->ending == ENDED_ALONE ? queue->is_chained : wait->ending != ENDED_NEVER;
}

thread_id found_holder(const struct lock_index *index, uint32_t id)
{
	const struct lock_wait *wait = wait_by_id(index, id);
	struct snapshot_hold hold;
	thread_id holder;
	return trace_find_hold(index->history->trace, wait->thread, wait->start, wait->end, &hold,
	                       &holder) &&
	                       (hold.call == CALL_MUTEX || hold.call == CALL_RWLOCK ||
	                        hold.call == CALL_FILE_LOCK)
	               ? holder
	               : NO_THREAD;
}

/* A holder that the snapshot found has held the lock since its last release. */
static void add_found_holder(struct holding_search *search, const struct lock_group *group,
                             const struct lock_group *queue, uint32_t first, uint64_t since)
{
	struct lock_index *index = search->index;
	struct holding holding = {.start = since, .thread = NO_THREAD};
	for (uint32_t i = 0; i < queue->count; i++) {
		thread_id holder = found_holder(index, queue->members[i]);
		uint64_t end = wait_by_id(index, queue->members[i])->end;
		if (holder != NO_THREAD && end > holding.end)
			holding = (struct holding){end, since, holder, NO_STACK};
	}
	if (holding.thread == NO_THREAD)
		return;
	/* One outside the recording has no intervals, so all of its holding is early. */
	struct thread_history *past = &index->history->threads.items[holding.thread];
	if (!past->intervals.count)
		past->start = past->end = scheduler_end_time(index->history->trace->scheduler);
	holding.end = MIN(holding.end, past->end);
	const struct lock_wait *own = last_wait_for(search, group, holding.thread, holding.end);
	if (own && own->end < holding.end)
		holding.start = MAX(holding.start, own->end);
	if (int_map_get(&index->table->log->new_tids,
	                (uint32_t)thread_actor(index->history->trace, holding.thread).tid))
		holding.start = MAX(holding.start, past->start);
	if (index->holdings.count > first)
		holding.start =
			MAX(holding.start, index->holdings.items[index->holdings.count - 1].end);
	if (holding.start < holding.end)
		vec_push(&index->holdings, holding);
}

static void list_releases(struct holding_search *search, const struct lock_group *queue)
{
	const struct lock_index *index = search->index;
	bool are_logged = !queue->is_chained && !lock_kind_is_futex(queue->clue.kind);
	search->releases.count = 0;
	if (are_logged)
		add_logged_releases(search, wait_by_id(index, queue->members[0])->word);
	for (uint32_t i = 0; i < queue->count; i++) {
		const struct lock_wait *wait = wait_by_id(index, queue->members[i]);
		struct holding release = {.end = wait->end, .thread = NO_THREAD};
		if (wait->only_spins || (wait->kind == LOCK_GIL && wait->ending == ENDED_ALONE)) {
			release.thread = running_holder(search, wait);
			release.start = wait->start;
			if (release.thread == NO_THREAD)
				continue;
		} else if (are_logged || !shows_release(queue, wait)) {
			continue;
		} else if (wait->ending == ENDED_BY_THREAD) {
			release.thread = wait->waker;
			release.release_stack = wait->wake_stack;
		}
		vec_push(&search->releases, release);
	}
	vec_sort(&search->releases, by_end_and_thread);
}

/* Nobody takes a kernel lock into these sleeps. */
static bool rules_out_kernel_lock(enum wait_reason reason)
{
	return reason == REASON_FUTEX || reason == REASON_POLL || reason == REASON_CHILD ||
	       reason == REASON_IDLE || reason == REASON_STOPPED;
}

static uint64_t earliest_kernel_holding(struct history *history, const struct holding *holding)
{
	const struct thread_history *past = &history->threads.items[holding->thread];
	size_t at = vec_first_later(&past->intervals, past->interval_hint, holding->end);
	for (size_t back = 0; at-- > 0 && back < MAX_INTERVALS_BACK; back++) {
		const struct past_interval *interval = &past->intervals.items[at];
		if (interval->end <= holding->start)
			break;
		if (rules_out_kernel_lock(history_reason(history, interval)))
			return interval->end;
	}
	return holding->start;
}

/* Whether a thread has no intervals at first only because it was asleep when the capture began. */
static bool slept_from_start(const struct lock_index *index, thread_id id)
{
	const struct trace *trace = index->history->trace;
	const struct thread_history *past = &index->history->threads.items[id];
	return past->intervals.count && past->intervals.items[0].state != STATE_RUNNING &&
	       past->intervals.items[0].stack == NO_STACK && !trace->info->may_omit_exits &&
	       !trace->info->lost_records &&
	       !int_map_get(&index->table->log->new_tids,
	                    (uint32_t)scheduler_thread(trace->scheduler, id)->tid);
}

/* Leaves out the time in which the releaser cannot have held the lock. */
static void narrow_holding(struct holding_search *search, const struct lock_group *group,
                           const struct lock_group *queue, struct holding *holding)
{
	struct lock_index *index = search->index;
	const struct thread_history *past = &index->history->threads.items[holding->thread];
	/* A process closes its files after the last record of its threads. */
	if (group->clue.kind == LOCK_FILE)
		holding->end = MIN(holding->end, past->end);
	if (past->end < holding->end)
		holding->start = holding->end;
	if (!slept_from_start(index, holding->thread) || lock_kind_is_kernel(group->clue.kind))
		holding->start = MAX(holding->start, past->start);
	const struct lock_wait *own = last_wait_for(search, group, holding->thread, holding->end);
	/* It may wait for one range of a file while it holds another. */
	if (own && (group->clue.kind != LOCK_FILE ||
	            own->word == wait_by_id(index, queue->members[0])->word))
		holding->start = MAX(holding->start, own->end);
	if (lock_kind_is_kernel(group->clue.kind))
		holding->start = earliest_kernel_holding(index->history, holding);
}

static void add_queue(struct holding_search *search, const struct lock_group *group,
                      const struct lock_group *queue)
{
	struct lock_index *index = search->index;
	uint64_t first_start = NO_TIME;
	for (uint32_t i = 0; i < queue->count; i++)
		first_start = MIN(first_start, wait_by_id(index, queue->members[i])->start);

	list_releases(search, queue);
	uint32_t first = index->holdings.count;
	uint64_t since = first_start, last_release = first_start;
	VEC_EACH (release, &search->releases) {
		/* Where grants are known, the last of several sharers to leave is charged for all.
		 */
		bool is_granted = group->clue.kind == LOCK_FILE && release->start;
		uint64_t earliest = is_granted ? first_start : since;
		since = MAX(since, release->end);
		last_release = release->thread == NO_THREAD ? last_release : since;
		if (release->end <= earliest || release->thread == NO_THREAD)
			continue;
		release->start = MAX(release->start, earliest);
		narrow_holding(search, group, queue, release);
		if (release->start >= release->end)
			continue;
		while (index->holdings.count > first &&
		       index->holdings.items[index->holdings.count - 1].start >= release->start)
			index->holdings.count--;
		if (index->holdings.count > first) {
			struct holding *last = &index->holdings.items[index->holdings.count - 1];
			last->end = MIN(last->end, release->start);
		}
		vec_push(&index->holdings, *release);
	}
	add_found_holder(search, group, queue, first, last_release);
	index->holdings_of_queue[index->groups.queue_of[queue->members[0]]] =
		(struct holding_range){first, .count = index->holdings.count - first};
}

void find_holdings(struct lock_index *index)
{
	SCOPED(holding_search) search = {.index = index};
	sort_by_waiter(&search);
	index->holdings_of_queue = NEW_ARRAY(struct holding_range, index->table->log->waits.count);
	index->holdings_of_lock = NEW_ARRAY(struct holding_range, index->groups.list.count);
	for (lock_id lock = 0; lock < index->groups.list.count; lock++) {
		const struct lock_group *group = &index->groups.list.items[lock];
		if (index->identities[lock].category != WAIT_FOR_LOCK)
			continue;
		if (lock_kind_is_kernel(group->clue.kind) || group->clue.kind == LOCK_GIL)
			list_releasers(&search, group);
		uint32_t first = index->holdings.count;
		for (struct lock_group queue = {0}; next_queue(&index->groups, group, &queue);)
			add_queue(&search, group, &queue);
		index->holdings_of_lock[lock] =
			(struct holding_range){first, .count = index->holdings.count - first};
	}
}
