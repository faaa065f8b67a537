/* Replays the requests for each file's locks, to learn who was refused and whose lock was in the
 * way. */
#include "base/int_map.h"
#include "trace/lock_waits/other_waits.h"
#include "trace/sleepers.h"

/* Per file. Beyond these, the oldest are forgotten, which keeps the replay linear. */
enum { MAX_GRANTS = 256, MAX_CONTESTED_RANGES = 64 };

/* The results of a request that may not sleep, on every machine that has these events. */
enum { RESULT_TRY_AGAIN = -11, RESULT_DENIED = -13 };

struct range {
	int64_t first, last;
	bool is_exclusive;
};

struct grant {
	struct range range;
	uint64_t owner, since;
	thread_id thread;
};

/* A range that somebody was refused. Its waiters form one queue. */
struct contest {
	struct range range;
	uint32_t word;
	/* The lock in the way was granted before the capture began. Only its release shows whose.
	 */
	bool has_unseen_holder;
	struct lock_release suspect; /* the likeliest such release since the last refusal */
	unsigned suspect_rank;
};

/* What a thread has been refused, and not yet got. */
struct refusal {
	struct lock_wait wait; /* as far as it is certain; it may be empty */
	struct range range;
	uint64_t time; /* of the latest try */
	bool is_pending, blocks;
};

struct replay {
	struct wait_table *table;
	const struct file_request *request; /* the current one */
	VEC(struct grant) grants;
	VEC(struct contest) contests;
	VEC(struct refusal) refusals;
	struct int_map refusal_of_thread;
};

static void replay_deinit(struct replay *replay)
{
	vec_deinit(&replay->grants);
	vec_deinit(&replay->contests);
	vec_deinit(&replay->refusals);
	int_map_deinit(&replay->refusal_of_thread);
}

static bool overlap(struct range a, struct range b)
{
	return a.first <= b.last && b.first <= a.last;
}

static bool conflict(struct range a, struct range b)
{
	return overlap(a, b) && (a.is_exclusive || b.is_exclusive);
}

static bool are_equal(struct range a, struct range b)
{
	return a.first == b.first && a.last == b.last && a.is_exclusive == b.is_exclusive;
}

static struct range range_of(const struct file_lock_event *lock)
{
	return (struct range){lock->start, lock->end, lock->type == FILE_LOCK_WRITE};
}

/* Text may hide the kernel's pointers. */
static uint64_t owner_of(const struct file_lock_event *lock)
{
	return lock->owner ?: (uint64_t)lock->global_pid;
}

#define DROP_FIRST(vec)                                                                            \
	memmove((vec)->items, (vec)->items + 1, --(vec)->count * sizeof *(vec)->items)

static struct contest *find_contest(struct replay *replay, struct range range)
{
	VEC_EACH (contest, &replay->contests)
		if (are_equal(contest->range, range))
			return contest;
	return NULL;
}

static struct contest *add_contest(struct replay *replay, struct range range)
{
	struct lock_log *log = replay->table->log;
	if (replay->contests.count == MAX_CONTESTED_RANGES)
		DROP_FIRST(&replay->contests);
	vec_push(&replay->contests, (struct contest){range, .word = log->words.count});
	vec_push(&log->words, (struct lock_word){{replay->request->lock.inode, .pid = UNKNOWN_ID},
	                                         BY_FILE_EVENTS,
	                                         .device = replay->request->lock.device});
	return &replay->contests.items[replay->contests.count - 1];
}

/* `freed` is the part of the grant that ends. */
static void add_releases(struct replay *replay, const struct grant *grant, struct range freed,
                         struct lock_release release)
{
	release.since = grant->since;
	VEC_EACH (contest, &replay->contests) {
		release.word = contest->word;
		if (conflict(contest->range, freed))
			vec_push(&replay->table->log->releases, release);
	}
}

static void add_grant(struct replay *replay, struct grant grant)
{
	if (replay->grants.count == MAX_GRANTS)
		DROP_FIRST(&replay->grants);
	vec_push(&replay->grants, grant);
}

static struct lock_release release_by(const struct file_request *request)
{
	return (struct lock_release){request->time, 0, request->thread, request->stack, NO_ID};
}

/* Ends what the requester holds in a range: all of it, or only what is exclusive. */
static void revoke(struct replay *replay, struct range range, bool keeps_shared)
{
	uint64_t owner = owner_of(&replay->request->lock);
	AUTO_VEC VEC(struct grant) remains = {0};
	size_t kept = 0;
	VEC_EACH (grant, &replay->grants) {
		if (grant->owner != owner || !overlap(grant->range, range) ||
		    (keeps_shared && !grant->range.is_exclusive)) {
			replay->grants.items[kept++] = *grant;
			continue;
		}
		struct grant before = *grant, after = *grant;
		struct range freed = {MAX(grant->range.first, range.first),
		                      MIN(grant->range.last, range.last),
		                      grant->range.is_exclusive};
		add_releases(replay, grant, freed, release_by(replay->request));
		if (grant->range.first < range.first) {
			before.range.last = range.first - 1;
			vec_push(&remains, before);
		}
		if (grant->range.last > range.last) {
			after.range.first = range.last + 1;
			vec_push(&remains, after);
		}
	}
	replay->grants.count = kept;
	VEC_EACH (grant, &remains)
		add_grant(replay, *grant);
}

static bool is_granted(const struct replay *replay, struct range range, bool to_requester)
{
	uint64_t owner = owner_of(&replay->request->lock);
	VEC_EACH (grant, &replay->grants)
		if ((grant->owner == owner) == to_requester && conflict(grant->range, range))
			return true;
	return false;
}

static struct refusal *pending_refusal(struct replay *replay)
{
	uint32_t known = int_map_id(&replay->refusal_of_thread, replay->request->thread);
	struct refusal *refusal = known == NO_ID ? NULL : &replay->refusals.items[known];
	return refusal && refusal->is_pending ? refusal : NULL;
}

/* Closing a file unlocks it, and libraries unlock whole files, whether or not they hold anything.
 */
enum { RANK_CLOSE = 1, RANK_WHOLE_FILE, RANK_RANGE, RANK_WAKER };

static void note_suspect(struct replay *replay, struct range range)
{
	const struct refusal *own = pending_refusal(replay);
	unsigned rank = replay->request->lock.flags & FILE_LOCK_ON_CLOSE ? RANK_CLOSE
	                : range.last == INT64_MAX                        ? RANK_WHOLE_FILE
	                                                                 : RANK_RANGE;
	VEC_EACH (contest, &replay->contests) {
		if (!contest->has_unseen_holder || !overlap(contest->range, range) ||
		    rank < contest->suspect_rank || is_granted(replay, contest->range, true) ||
		    (own && own->wait.word == contest->word))
			continue;
		contest->suspect = release_by(replay->request);
		contest->suspect_rank = rank;
	}
}

/* The unseen holder has gone, so the suspect was right. */
static void confirm_suspect(struct replay *replay, struct contest *contest)
{
	contest->suspect.word = contest->word;
	if (contest->has_unseen_holder && contest->suspect_rank)
		vec_push(&replay->table->log->releases, contest->suspect);
	contest->has_unseen_holder = false;
	contest->suspect_rank = 0;
}

/*
 * Extends a wait from its latest try up to `time`, if the thread spent that time waiting: blocked
 * on the lock, or mostly asleep on a timer. One that did anything else had given up.
 */
static bool continue_wait(struct replay *replay, struct refusal *refusal, uint64_t time)
{
	struct history *history = replay->table->history;
	struct history_cursor cursor =
		history_seek(history, refusal->wait.thread, refusal->time, time);
	struct time_slice sleep = {0};
	uint64_t asleep_ns = 0, running_ns = 0;
	for (struct time_slice slice; history_next(&cursor, &slice);) {
		enum wait_reason reason = history_reason(history, slice.interval);
		bool is_timer = reason == REASON_SLEEP ||
		                ((reason == REASON_POLL || reason == REASON_FUTEX) &&
		                 !waker_is_thread(history_waker(history, slice.interval)->kind));
		if (slice.interval->state == STATE_RUNNING)
			running_ns += slice.end - slice.start;
		if (!slice_is_sleep(&slice))
			continue;
		if (reason == REASON_NONE ||
		    (refusal->blocks ? reason == REASON_FILE_LOCK : is_timer)) {
			sleep = slice;
			asleep_ns += slice.end - slice.start;
		} else if (reason != REASON_FUTEX && reason != REASON_KERNEL_LOCK) {
			return false; /* a runtime's or the kernel's own locks are no other work */
		}
	}
	if (!sleep.interval || (!refusal->blocks && asleep_ns < running_ns))
		return !sleep.interval && refusal->blocks;

	struct lock_wait longer = wait_of_sleep(history, &sleep, LOCK_FILE);
	longer.start = refusal->wait.start;
	longer.word = refusal->wait.word;
	longer.polls = longer.is_timed = !refusal->blocks;
	longer.is_doubtful |= refusal->wait.is_doubtful;
	refusal->wait = longer;

	struct contest *contest = find_contest(replay, refusal->range);
	if (contest && contest->has_unseen_holder && refusal->blocks && !contest->suspect_rank &&
	    longer.ending == ENDED_BY_THREAD) {
		contest->suspect = (struct lock_release){longer.end, 0, longer.waker,
		                                         longer.wake_stack, NO_ID};
		contest->suspect_rank = RANK_WAKER;
	}
	return true;
}

static void close_wait(struct replay *replay, struct refusal *refusal)
{
	if (refusal->is_pending && refusal->wait.start < refusal->wait.end)
		vec_push(&replay->table->log->waits, refusal->wait);
	refusal->is_pending = false;
}

static void refuse(struct replay *replay, struct range range)
{
	const struct file_request *request = replay->request;
	struct refusal *refusal = pending_refusal(replay);
	if (refusal &&
	    (!continue_wait(replay, refusal, request->time) || !are_equal(refusal->range, range)))
		close_wait(replay, refusal);

	struct contest *contest = find_contest(replay, range) ?: add_contest(replay, range);
	if (is_granted(replay, range, false))
		confirm_suspect(replay, contest);
	else
		*contest = (struct contest){range, contest->word, .has_unseen_holder = true};

	refusal = vec_slot(&replay->refusals,
	                   int_map_place(&replay->refusal_of_thread, request->thread));
	if (!refusal->is_pending)
		refusal->wait = (struct lock_wait){
			.start = request->time, .thread = request->thread, .word = contest->word};
	refusal->range = range;
	refusal->time = request->time;
	refusal->is_pending = true;
	refusal->blocks = request->lock.result == FILE_LOCK_DEFERRED;
}

static void grant(struct replay *replay, struct range range)
{
	const struct file_request *request = replay->request;
	uint64_t since = request->time;
	struct refusal *refusal = pending_refusal(replay);
	if (refusal && overlap(refusal->range, range) &&
	    range.is_exclusive >= refusal->range.is_exclusive) {
		/* Those behind a woken waiter wait for it from its wakeup on. */
		if (continue_wait(replay, refusal, request->time) && refusal->blocks)
			since = MAX(refusal->wait.end, refusal->time);
		close_wait(replay, refusal);
	}
	struct contest *contest = find_contest(replay, range);
	if (contest)
		confirm_suspect(replay, contest);
	if (!range.is_exclusive)
		revoke(replay, range, true);
	/* An owner's grants may overlap, so that each keeps its own start. */
	VEC_EACH (held, &replay->grants)
		if (held->owner == owner_of(&request->lock) && are_equal(held->range, range))
			return;
	add_grant(replay, (struct grant){range, owner_of(&request->lock), since, request->thread});
}

static void apply(struct replay *replay, const struct file_request *request)
{
	replay->request = request;
	struct range range = range_of(&request->lock);
	int32_t result = request->lock.result;
	if (result == FILE_LOCK_DEFERRED || result == RESULT_TRY_AGAIN || result == RESULT_DENIED) {
		refuse(replay, range);
	} else if (result == 0 && request->lock.type == FILE_LOCK_UNLOCK) {
		note_suspect(replay, range);
		revoke(replay, range, false);
	} else if (result == 0) {
		grant(replay, range);
	}
}

static void finish_file(struct replay *replay)
{
	uint64_t end = scheduler_end_time(replay->table->log->trace->scheduler);
	VEC_EACH (refusal, &replay->refusals) {
		/* One refusal and then sleep is no polling; nor is a last sleep that is far longer.
		 */
		const struct lock_wait *wait = &refusal->wait;
		bool still_polls =
			wait->polls && end - refusal->time < 2 * (wait->end - wait->start);
		if (refusal->is_pending && (refusal->blocks || still_polls))
			continue_wait(replay, refusal, end);
		close_wait(replay, refusal);
	}
	VEC_EACH (contest, &replay->contests)
		if (contest->suspect_rank > RANK_CLOSE)
			confirm_suspect(replay, contest);
	VEC_EACH (held, &replay->grants)
		add_releases(replay, held, held->range,
		             (struct lock_release){end, 0, held->thread, NO_STACK, NO_ID});
}

/* flock(2) and fcntl(2) locks on one file do not see each other. */
static int compare_files(const struct file_lock_event *a, const struct file_lock_event *b)
{
	return COMPARE(a->device, b->device)
	               ?: COMPARE(a->inode, b->inode)
	               ?: COMPARE(a->flags & FILE_LOCK_FLOCK, b->flags & FILE_LOCK_FLOCK);
}

static int by_file_and_order(const void *a, const void *b)
{
	const struct file_request *left = a, *right = b;
	return compare_files(&left->lock, &right->lock) ?: COMPARE(left->order, right->order);
}

/* A thread that slept throughout made no request, so only the snapshot has its file. */
static uint32_t found_word(struct lock_log *log, const struct lock_wait *wait)
{
	const struct snapshot_process *process;
	const struct snapshot_thread *sleeper =
		trace_found_stack(log->trace, wait->thread)
			? trace_sleeper(log->trace, wait->thread, wait->start, wait->end, &process)
			: NULL;
	const struct snapshot_file *file = sleeper ? snapshot_awaited_file(process, sleeper) : NULL;
	if (!file)
		return NO_ID;
	vec_push(&log->words, (struct lock_word){{file->inode, .pid = UNKNOWN_ID},
	                                         BY_FILE_EVENTS,
	                                         .device = (uint32_t)file->device});
	return log->words.count - 1;
}

static void add_sleeps(struct wait_table *table, thread_id thread)
{
	struct history_cursor cursor = history_seek(table->history, thread, 0, NO_TIME);
	for (struct time_slice slice; history_next(&cursor, &slice);) {
		if (!slice_is_sleep(&slice) ||
		    history_reason(table->history, slice.interval) != REASON_FILE_LOCK)
			continue;
		struct lock_wait wait = wait_of_sleep(table->history, &slice, LOCK_FILE);
		wait.word = found_word(table->log, &wait);
		vec_push(&table->log->waits, wait);
	}
}

void add_file_waits(struct wait_table *table)
{
	for (thread_id thread = 0; thread < table->history->threads.count; thread++)
		add_sleeps(table, thread);

	vec_sort(&table->log->file_requests, by_file_and_order);
	const struct file_request *requests = table->log->file_requests.items;
	for (size_t at = 0, count = table->log->file_requests.count; at < count;) {
		SCOPED(replay) replay = {.table = table};
		const struct file_lock_event *file = &requests[at].lock;
		while (at < count && !compare_files(file, &requests[at].lock))
			apply(&replay, &requests[at++]);
		finish_file(&replay);
	}
}
