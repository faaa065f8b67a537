/* Cuts each queue's time at every release. The thread that released held the lock before that. */
#include "index_parts.h"

struct holding_search {
	struct lock_index *index;
	VEC(struct holding) releases; /* of one queue; they have no start yet */
	uint32_t *by_waiter;          /* like the groups' members, but by thread, then by time */
};

static void holding_search_deinit(struct holding_search *search)
{
	vec_deinit(&search->releases);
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

static void add_kernel_releases(struct holding_search *search, uint64_t address)
{
	struct wait_table *table = search->index->table;
	const struct lock_log *log = table->log;
	const struct kernel_release *releases = log->kernel_releases.items;
	size_t at = 0;
	for (size_t high = log->kernel_releases.count; at < high;) {
		size_t middle = at + (high - at) / 2;
		if (log->words.items[releases[middle].word].key.address < address)
			at = middle + 1;
		else
			high = middle;
	}
	for (; at < log->kernel_releases.count &&
	       log->words.items[releases[at].word].key.address == address;
	     at++)
		if (!wait_table_clues(table, releases[at].stack).sends_signal)
			vec_push(&search->releases,
			         (struct holding){releases[at].time, 0, releases[at].waker,
			                          releases[at].stack});
}

static int by_end_and_thread(const void *a, const void *b)
{
	const struct holding *left = a, *right = b;
	return COMPARE(left->end, right->end) ?: COMPARE(left->thread, right->thread);
}

static void list_releases(struct holding_search *search, const struct lock_group *queue)
{
	const struct lock_index *index = search->index;
	search->releases.count = 0;
	const struct lock_word *word =
		lock_wait_word(index->table->log, wait_by_id(index, queue->members[0]));
	if (word && word->evidence == BY_LOCK_EVENTS) {
		add_kernel_releases(search, word->key.address);
	} else {
		for (uint32_t i = 0; i < queue->count; i++) {
			const struct lock_wait *wait = wait_by_id(index, queue->members[i]);
			/* In a chain, a waiter that ended alone went on to release, so it got the
			 * lock. */
			if (wait->ending == ENDED_BY_THREAD)
				vec_push(&search->releases,
				         (struct holding){wait->end, 0, wait->waker,
				                          wait->wake_stack});
			else if (wait->ending == ENDED_UNSEEN ||
			         (wait->ending == ENDED_ALONE && queue->is_chained))
				vec_push(&search->releases,
				         (struct holding){wait->end, 0, NO_THREAD, NO_STACK});
		}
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
	uint64_t start = holding->start;
	struct history_cursor cursor = history_seek(history, holding->thread, start, holding->end);
	for (struct time_slice slice; history_next(&cursor, &slice);)
		if (rules_out_kernel_lock(history_reason(history, slice.interval)))
			start = slice.end;
	return start;
}

/* Moves the start past any time in which the releaser cannot have held the lock. */
static void narrow_holding(struct holding_search *search, const struct lock_group *group,
                           struct holding *holding)
{
	struct history *history = search->index->history;
	const struct thread_history *past = &history->threads.items[holding->thread];
	holding->start = past->end < holding->end ? holding->end : MAX(holding->start, past->start);
	const struct lock_wait *own = last_wait_for(search, group, holding->thread, holding->end);
	if (own)
		holding->start = MAX(holding->start, own->end);
	if (lock_kind_is_kernel(group->clue.kind))
		holding->start = earliest_kernel_holding(history, holding);
}

static void add_queue(struct holding_search *search, const struct lock_group *group,
                      const struct lock_group *queue)
{
	struct lock_index *index = search->index;
	uint64_t since = NO_TIME;
	for (uint32_t i = 0; i < queue->count; i++)
		since = MIN(since, wait_by_id(index, queue->members[i])->start);

	list_releases(search, queue);
	uint32_t first = index->holdings.count;
	VEC_EACH (release, &search->releases) {
		if (release->end <= since)
			continue;
		release->start = since;
		since = release->end;
		if (release->thread != NO_THREAD)
			narrow_holding(search, group, release);
		if (release->thread != NO_THREAD && release->start < release->end)
			vec_push(&index->holdings, *release);
	}
	index->holdings_of_queue[index->groups.queue_of[queue->members[0]]] =
		(struct holding_range){first, index->holdings.count - first};
}

void find_holdings(struct lock_index *index)
{
	SCOPED(holding_search) search = {.index = index};
	sort_by_waiter(&search);
	index->holdings_of_queue = NEW_ARRAY(struct holding_range, index->table->log->waits.count);
	for (lock_id lock = 0; lock < index->groups.list.count; lock++) {
		const struct lock_group *group = &index->groups.list.items[lock];
		if (index->identities[lock].category != WAIT_FOR_LOCK)
			continue;
		for (struct lock_group queue = {0}; next_queue(&index->groups, group, &queue);)
			add_queue(&search, group, &queue);
	}
}
