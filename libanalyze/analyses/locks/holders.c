#include "holders.h"

#include "base/time_search.h"

void holder_search_init(struct holder_search *search, const struct query *query,
                        const struct lock_groups *groups)
{
	*search = (struct holder_search){
		.query = query, .table = query->history->lock_waits, .groups = groups};
}

void holder_search_deinit(struct holder_search *search)
{
	vec_deinit(&search->releases);
	vec_deinit(&search->starts);
	vec_deinit(&search->ends);
}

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
	bool is_kernel_lock = first.interval->state == STATE_RUNNING;
	return selection_takes_wait(query->selection,
	                            is_kernel_lock ? STATE_BLOCKED : first.interval->state,
	                            (is_woken ? after.end : wait->end) - wait->start) &&
	       selection_takes_reason(query->selection,
	                              is_kernel_lock ? REASON_KERNEL_LOCK : REASON_FUTEX);
}

uint64_t selected_ns(const struct query *query, const struct lock_wait *wait)
{
	if (!query_takes_thread(query, wait->thread) ||
	    (query->limits_waits && !passes_wait_options(query, wait)))
		return 0;
	return window_clip(query->window, wait->start, wait->end);
}

static void add_kernel_releases(struct holder_search *search, uint64_t address)
{
	const struct lock_log *log = search->table->log;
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
		if (!wait_table_clues(search->table, releases[at].stack).sends_signal)
			vec_push(&search->releases,
			         (struct release){releases[at].time, releases[at].waker,
			                          releases[at].stack});
}

static int by_time(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static int by_time_and_thread(const void *a, const void *b)
{
	const struct release *left = a, *right = b;
	int order = COMPARE(left->time, right->time);
	return order ? order : COMPARE(left->thread, right->thread);
}

static void list_releases(struct holder_search *search, const struct lock_group *episode)
{
	const struct lock_log *log = search->table->log;
	search->releases.count = 0;
	const struct lock_word *word = lock_wait_word(log, &log->waits.items[episode->members[0]]);
	if (word && word->evidence == BY_LOCK_EVENTS) {
		add_kernel_releases(search, word->key.address);
	} else {
		for (uint32_t i = 0; i < episode->count; i++) {
			const struct lock_wait *wait = &log->waits.items[episode->members[i]];
			/* In a chain, a waiter that ended alone went on to release, so it got the
			 * lock. */
			if (wait->ending == ENDED_BY_THREAD)
				vec_push(&search->releases, (struct release){wait->end, wait->waker,
				                                             wait->wake_stack});
			else if (wait->ending == ENDED_UNSEEN ||
			         (wait->ending == ENDED_ALONE && episode->is_chained))
				vec_push(&search->releases,
				         (struct release){wait->end, NO_THREAD, NO_STACK});
		}
	}
	vec_sort(&search->releases, by_time_and_thread);
}

/* Of each selected wait, the part up to the last release that it saw. */
static void list_chargeable_parts(struct holder_search *search, const struct lock_group *episode)
{
	const struct query *query = search->query;
	search->starts.count = search->ends.count = 0;
	size_t seen = 0;
	for (uint32_t i = 0; i < episode->count; i++) {
		const struct lock_wait *wait =
			&search->table->log->waits.items[episode->members[i]];
		seen = vec_first_later(&search->releases, seen, wait->end);
		if (!seen || wait->is_doubtful || !selected_ns(query, wait))
			continue;
		uint64_t start = MAX(wait->start, query->window.from),
			 end = MIN(search->releases.items[seen - 1].time, query->window.to);
		if (start < end) {
			vec_push(&search->starts, start);
			vec_push(&search->ends, end);
		}
	}
	vec_sort(&search->starts, by_time);
	vec_sort(&search->ends, by_time);
}

/* A thread that is queued for the lock does not hold it, whatever it releases later. */
static bool is_queued(const struct holder_search *search, const struct lock_group *episode,
                      const struct time_slice *slice)
{
	const uint32_t *group_of = search->groups->group_of;
	struct thread_waits waits = wait_table_at(search->table, slice->thread, slice->start);
	if (waits.ended == waits.total)
		return false;
	uint32_t next = waits.items[waits.ended];
	return group_of[next] == group_of[episode->members[0]] &&
	       search->table->log->waits.items[next].start <= slice->start;
}

/* Nobody takes a kernel lock into these sleeps. */
static bool rules_out_kernel_lock(enum wait_reason reason)
{
	return reason == REASON_FUTEX || reason == REASON_POLL || reason == REASON_CHILD ||
	       reason == REASON_IDLE || reason == REASON_STOPPED;
}

static void charge_release(struct holder_search *search, const struct lock_group *episode,
                           const struct release *release, struct time_slice span, uint64_t waiters,
                           struct tally *tally)
{
	struct history_cursor cursor =
		history_seek(tally->history, release->thread, span.start, span.end);
	for (struct time_slice slice; history_next(&cursor, &slice);) {
		if (slice.interval->state != STATE_RUNNING && is_queued(search, episode, &slice))
			continue;
		struct tally_key key = tally_key_of(tally, &slice);
		if (lock_kind_is_kernel(episode->clue.kind) && rules_out_kernel_lock(key.reason))
			continue;
		if (key.state == STATE_RUNNING &&
		    sites_describe(tally->sites, release->stack, SITE_BRIEF).is_in_program)
			key.detail = sites_representative(tally->sites, release->stack, SITE_BRIEF);
		tally_add_slice(tally, key, &slice, waiters);
	}
}

/* One sweep through time with a count of waiters, so that a long queue costs no more than a short.
 */
static void charge_episode(struct holder_search *search, const struct lock_group *episode,
                           struct tally *tally)
{
	list_releases(search, episode);
	list_chargeable_parts(search, episode);
	const uint64_t *starts = search->starts.items, *ends = search->ends.items;
	size_t count = search->starts.count, started = 0, ended = 0, released = 0;
	for (uint64_t now = 0; ended < count;) {
		if (started == ended)
			now = starts[started];
		while (started < count && starts[started] <= now)
			started++;
		released = vec_first_later(&search->releases, released, now);
		const struct release *release = &search->releases.items[released];
		uint64_t until = MIN(MIN(release->time, ends[ended]),
		                     started < count ? starts[started] : NO_TIME);
		if (release->thread != NO_THREAD)
			charge_release(search, episode, release,
			               (struct time_slice){.start = now, .end = until},
			               started - ended, tally);
		now = until;
		while (ended < count && ends[ended] <= now)
			ended++;
	}
}

void charge_holders(struct holder_search *search, const struct lock_group *group,
                    struct tally *tally)
{
	const uint32_t *episode_of = search->groups->episode_of;
	struct lock_group episode = *group;
	for (uint32_t left = group->count; left; left -= episode.count) {
		episode.members = group->members + (group->count - left);
		episode.count = 1;
		while (episode.count < left &&
		       episode_of[episode.members[episode.count]] == episode_of[episode.members[0]])
			episode.count++;
		charge_episode(search, &episode, tally);
	}
}
