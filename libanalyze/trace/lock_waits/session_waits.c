/*
 * A server with a process for each client keeps its locks in shared memory, where the kernel cannot
 * see them. A session that must wait sleeps in poll, and the holder wakes it with a signal.
 */
#include "base/int_map.h"
#include "base/time_search.h"
#include "model/thresholds.h"
#include "trace/lock_waits/other_waits.h"

struct session {
	VEC(uint64_t) requests; /* when a client woke it, or may have */
	VEC(uint64_t) replies;  /* when it woke a client; those on other machines do not show */
	VEC(struct signalled {
		uint64_t end;
		struct lock_wait wait;
	}) waits;
	uint32_t waits_in_requests;
	bool is_in_queue; /* it passed on a wakeup, or got one that was passed on */
};

struct sessions {
	struct wait_table *table;
	VEC(struct session) list; /* by thread_id */
};

static void sessions_deinit(struct sessions *sessions)
{
	VEC_EACH (session, &sessions->list) {
		vec_deinit(&session->requests);
		vec_deinit(&session->replies);
		vec_deinit(&session->waits);
	}
	vec_deinit(&sessions->list);
}

static const struct thread *thread_of(const struct history *history, thread_id id)
{
	return scheduler_thread(history->trace->scheduler, id);
}

static bool are_peers(const struct thread *a, const struct thread *b)
{
	return a->comm == b->comm && a->pid != b->pid && a->parent_pid != b->pid &&
	       b->parent_pid != a->pid;
}

static bool is_poll(struct history *history, const struct time_slice *slice)
{
	return slice_is_sleep(slice) && history_reason(history, slice->interval) == REASON_POLL;
}

static bool has_telling_site(struct wait_table *table, stack_id stack)
{
	return sites_describe(&table->sites, stack, SITE_BRIEF).count >= MIN_TELLING_FRAMES;
}

/* Under a shallow stack, a sleep that a request ended looks like the wait for a lock after it. */
static bool may_be_resumed(struct wait_table *table, const struct past_interval *sleep)
{
	struct history *history = table->history;
	return trace_wake_cause(history->trace, history_waker(history, sleep)) == WAKE_TIMER ||
	       (history_ended_outside(history, sleep) && has_telling_site(table, sleep->stack));
}

/* A deep stack shows that it is the same wait, even where the check between took a while. */
static bool resumes(struct wait_table *table, const struct time_slice *poll,
                    const struct time_slice *next)
{
	return next->interval->stack == poll->interval->stack &&
	       (barely_ran(table->history, poll->thread, poll->end, next->start) ||
	        (!has_share(next->start - poll->end, CHANCE_SHARE, next->end - poll->start) &&
	         has_telling_site(table, poll->interval->stack)));
}

/* Steps to a thread's next sleep in poll. Timers may interrupt one, to look for deadlocks. */
static bool next_poll(struct wait_table *table, struct history_cursor *cursor,
                      struct time_slice *poll)
{
	struct history *history = table->history;
	while (history_next(cursor, poll)) {
		if (!is_poll(history, poll))
			continue;
		struct history_cursor ahead = *cursor;
		struct time_slice next;
		while (may_be_resumed(table, poll->interval) && history_next(&ahead, &next)) {
			if (!slice_is_sleep(&next))
				continue;
			if (!resumes(table, poll, &next))
				break;
			next.start = poll->start;
			*poll = next;
			*cursor = ahead;
		}
		return true;
	}
	return false;
}

/* Returns whether it found any. */
static bool list_signalled_waits(struct sessions *sessions, thread_id id)
{
	struct history *history = sessions->table->history;
	struct history_cursor cursor = history_seek(history, id, 0, NO_TIME);
	for (struct time_slice poll; next_poll(sessions->table, &cursor, &poll);) {
		const struct waker *waker = history_waker(history, poll.interval);
		enum wake_cause cause = trace_wake_cause(history->trace, waker);
		if (cause == WAKE_SIGNAL && waker_is_thread(waker->kind) &&
		    are_peers(thread_of(history, id), thread_of(history, waker->thread)))
			vec_push(&sessions->list.items[id].waits,
			         (struct signalled){poll.end,
			                            wait_of_sleep(history, &poll, LOCK_SESSION)});
	}
	return sessions->list.items[id].waits.count;
}

static void list_messages(struct sessions *sessions, thread_id id)
{
	struct history *history = sessions->table->history;
	struct history_cursor cursor = history_seek(history, id, 0, NO_TIME);
	for (struct time_slice slice; history_next(&cursor, &slice);) {
		const struct waker *waker = history_waker(history, slice.interval);
		enum wake_cause cause = slice_is_sleep(&slice)
		                                ? trace_wake_cause(history->trace, waker)
		                                : WAKE_OTHER;
		bool is_local =
			cause == WAKE_SEND && waker_is_thread(waker->kind) &&
			thread_of(history, waker->thread)->comm != thread_of(history, id)->comm;
		if (is_local || cause == WAKE_NETWORK ||
		    (is_poll(history, &slice) && history_ended_outside(history, slice.interval)))
			vec_push(&sessions->list.items[id].requests, slice.end);
		if (is_local)
			vec_push(&sessions->list.items[waker->thread].replies, slice.end);
	}
}

static int by_time(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* Which sides of a wait show that a client was waiting for the session meanwhile. */
static bool follows_request(const struct session *session, const struct lock_wait *wait)
{
	size_t requests = vec_first_later(&session->requests, 0, wait->start),
	       replies = vec_first_later(&session->replies, 0, wait->start);
	return requests && (!replies || session->replies.items[replies - 1] <
	                                        session->requests.items[requests - 1]);
}

static bool precedes_reply(const struct session *session, const struct lock_wait *wait)
{
	size_t request = vec_first_later(&session->requests, 0, wait->end),
	       reply = vec_first_later(&session->replies, 0, wait->end);
	return reply < session->replies.count &&
	       (request == session->requests.count ||
	        session->replies.items[reply] < session->requests.items[request]);
}

static bool serves_clients(const struct session *session)
{
	return session->requests.count || session->replies.count;
}

static void keep_waits_for_clients(struct sessions *sessions, struct session *session)
{
	size_t kept = 0;
	VEC_EACH (each, &session->waits) {
		bool follows = follows_request(session, &each->wait),
		     precedes = precedes_reply(session, &each->wait);
		if (!(follows || precedes) ||
		    !serves_clients(&sessions->list.items[each->wait.waker]))
			continue;
		session->waits_in_requests += follows && precedes;
		session->waits.items[kept++] = *each;
	}
	session->waits.count = kept;
}

static void find_handoffs(struct sessions *sessions, thread_id id)
{
	struct session *session = &sessions->list.items[id];
	VEC_EACH (each, &session->waits) {
		struct session *waker = &sessions->list.items[each->wait.waker];
		size_t ended = vec_first_later(&waker->waits, 0, each->end);
		const struct signalled *earlier = ended ? &waker->waits.items[ended - 1] : NULL;
		if (earlier && earlier->end > each->wait.start && earlier->wait.waker != id)
			session->is_in_queue = waker->is_in_queue = true;
	}
}

/* Otherwise it may be a listener for notifications, or the sender of a replication stream. */
static bool waits_for_locks(const struct session *session)
{
	return session->is_in_queue ||
	       (2 * (size_t)session->waits_in_requests > session->waits.count &&
	        session->waits.count * MIN_REQUESTS_PER_SIGNAL <= session->requests.count);
}

/* Stacks differ between processes, but their call sites do not. */
static stack_id site_of(struct wait_table *table, stack_id stack)
{
	return sites_representative(&table->sites, stack, SITE_BRIEF);
}

/* What the sleeps at each call site were for, in nanoseconds. */
struct site_uses {
	struct int_map for_locks, for_others;
	struct int_map programs; /* that have such locks, by comm_id */
};

static void site_uses_deinit(struct site_uses *uses)
{
	int_map_deinit(&uses->for_locks);
	int_map_deinit(&uses->for_others);
	int_map_deinit(&uses->programs);
}

static void add_other_uses(struct wait_table *table, thread_id id, struct site_uses *uses)
{
	struct history *history = table->history;
	struct history_cursor cursor = history_seek(history, id, 0, NO_TIME);
	for (struct time_slice poll; next_poll(table, &cursor, &poll);) {
		enum wake_cause cause =
			trace_wake_cause(history->trace, history_waker(history, poll.interval));
		if (cause == WAKE_SEND || cause == WAKE_NETWORK || cause == WAKE_TIMER ||
		    history_ended_outside(history, poll.interval))
			int_map_add(&uses->for_others, site_of(table, poll.interval->stack),
			            poll.end - poll.start);
	}
}

/* At a call site that waits for locks, so do the sleeps whose waker or end was not recorded. */
static void add_waits_at_lock_sites(struct wait_table *table, thread_id id,
                                    const struct site_uses *uses)
{
	struct history_cursor cursor = history_seek(table->history, id, 0, NO_TIME);
	for (struct time_slice poll; next_poll(table, &cursor, &poll);) {
		stack_id site = site_of(table, poll.interval->stack);
		if (int_map_get(&uses->for_locks, site) > int_map_get(&uses->for_others, site) &&
		    has_telling_site(table, site))
			vec_push(&table->log->waits,
			         wait_of_sleep(table->history, &poll, LOCK_SESSION));
	}
}

static void add_waits(struct wait_table *table, const struct sessions *sessions)
{
	SCOPED(site_uses) uses = {0};
	thread_id count = table->history->threads.count;
	for (thread_id id = 0; id < count; id++) {
		if (!waits_for_locks(&sessions->list.items[id]))
			continue;
		int_map_set(&uses.programs, thread_of(table->history, id)->comm, 1);
		VEC_EACH (each, &sessions->list.items[id].waits) {
			vec_push(&table->log->waits, each->wait);
			int_map_add(&uses.for_locks, site_of(table, each->wait.stack),
			            each->end - each->wait.start);
		}
	}
	for (thread_id id = 0; id < count; id++)
		if (int_map_get(&uses.programs, thread_of(table->history, id)->comm))
			add_other_uses(table, id, &uses);
	for (thread_id id = 0; id < count; id++)
		if (int_map_get(&uses.programs, thread_of(table->history, id)->comm))
			add_waits_at_lock_sites(table, id, &uses);
}

void add_session_waits(struct wait_table *table)
{
	SCOPED(sessions) sessions = {.table = table};
	thread_id count = table->history->threads.count;
	bool has_any = false;
	vec_slot(&sessions.list, count);
	for (thread_id id = 0; id < count; id++)
		has_any |= list_signalled_waits(&sessions, id);
	if (!has_any)
		return;

	for (thread_id id = 0; id < count; id++)
		list_messages(&sessions, id);
	VEC_EACH (session, &sessions.list) {
		vec_sort(&session->replies, by_time);
		keep_waits_for_clients(&sessions, session);
	}
	for (thread_id id = 0; id < count; id++)
		find_handoffs(&sessions, id);
	add_waits(table, &sessions);
}
