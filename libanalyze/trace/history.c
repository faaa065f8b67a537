#include "trace/history.h"

#include "base/time_search.h"

void history_init(struct history *history, struct trace *trace)
{
	*history = (struct history){.trace = trace};
	vec_push(&history->wakeups, (struct waker){.kind = WAKER_UNKNOWN, .thread = NO_THREAD});
}

void history_deinit(struct history *history)
{
	VEC_EACH (past, &history->threads) {
		vec_deinit(&past->intervals);
		vec_deinit(&past->samples);
	}
	vec_deinit(&history->threads);
	vec_deinit(&history->wakeups);
	vec_deinit(&history->awaited);
	vec_deinit(&history->requests);
	vec_deinit(&history->connects);
	vec_deinit(&history->arguments);
}

/* Analyses read a thread's wakeups in a row, so each thread takes room for several at a time. */
static wakeup_id next_wakeup(struct history *history, struct thread_history *past)
{
	enum { INTERVALS_PER_PLACE = 8, MOST_PLACES = 256 };
	if (past->spare_wakeups) {
		past->spare_wakeups--;
		return past->latest_wakeup + 1;
	}
	wakeup_id first = history->wakeups.count;
	past->spare_wakeups = MIN(past->intervals.count / INTERVALS_PER_PLACE, MOST_PLACES);
	vec_slot(&history->wakeups, first + past->spare_wakeups);
	return first;
}

/* A thread is often woken in the same way many times in a row. */
static wakeup_id add_wakeup(struct history *history, struct thread_history *past,
                            const struct waker *waker)
{
	if (waker->kind == WAKER_UNKNOWN)
		return NO_WAKEUP;
	if (memcmp(waker, &history->wakeups.items[past->latest_wakeup], sizeof *waker) != 0) {
		past->latest_wakeup = next_wakeup(history, past);
		history->wakeups.items[past->latest_wakeup] = *waker;
	}
	return past->latest_wakeup;
}

void history_add_interval(struct history *history, const struct interval *interval,
                          struct window kept)
{
	uint64_t whole_start = interval->begins_wait || !interval->ends_wait
	                               ? interval->start
	                               : interval->end - interval->wait_ns;
	uint64_t whole_end = MAX(interval->end, whole_start + interval->wait_ns);
	if (interval->is_undated || whole_start > kept.to)
		return;
	struct thread_history *past = vec_slot(&history->threads, interval->thread);
	if (whole_end < kept.from) {
		past->intervals.count = past->samples.count = past->start = past->end = 0;
		/* A run says on which CPU the wait after it began. */
		if (interval->state != STATE_RUNNING)
			return;
	}
	if (!past->intervals.count)
		past->start = interval->start;
	else if (interval->start > past->end)
		vec_push(&past->intervals, (struct past_interval){.end = interval->start,
		                                                  .comm = interval->comm,
		                                                  .cpu = UNKNOWN_ID,
		                                                  .state = STATE_UNCERTAIN,
		                                                  .begins_wait = true,
		                                                  .ends_wait = true,
		                                                  .is_gap = true});
	past->end = MAX(past->end, interval->end);
	struct past_interval stored = {
		.end = past->end,
		.stack = interval->stack,
		.wakeup = add_wakeup(history, past, &interval->waker),
		.comm = interval->comm,
		.cpu = interval->cpu,
		.state = interval->state,
		.task_state = interval->task_state,
		.begins_wait = interval->begins_wait,
		.ends_wait = interval->ends_wait,
		.is_open = interval->is_open,
		.has_moved = interval->cpu != interval->queued_cpu,
		.is_complete = interval->is_complete,
		.wait_is_complete = interval->wait_is_complete,
	};
	vec_push(&past->intervals, stored);
}

void history_add_sample(struct history *history, const struct event *sample, thread_id thread,
                        stack_id stack)
{
	/* The periods of different events cannot be compared, so only the first event counts. */
	const struct capture_info *info = history->trace->info;
	if (thread == NO_THREAD || stack == NO_STACK || sample->time == NO_TIME ||
	    capture_source(info, EVENT_SAMPLE) != &info->sources.items[sample->source])
		return;
	struct thread_history *past = vec_slot(&history->threads, thread);
	uint32_t period = MIN(MAX(sample->period, 1), UINT32_MAX);
	vec_push(&past->samples, (struct cpu_sample){sample->time, stack, period});
}

void history_add_waker(struct history *history, thread_id thread, uint64_t time, struct waker waker)
{
	struct thread_history *past = &history->threads.items[thread];
	if (time <= past->start || time > past->end)
		return;
	past->interval_hint = vec_first_later(&past->intervals, past->interval_hint, time - 1);
	struct past_interval *interval = &past->intervals.items[past->interval_hint];
	if (interval->begins_wait && interval->wakeup == NO_WAKEUP)
		interval->wakeup = interval[!interval->ends_wait].wakeup =
			add_wakeup(history, past, &waker);
}

struct history_cursor history_seek(struct history *history, thread_id thread, uint64_t from,
                                   uint64_t to)
{
	struct thread_history *past = &history->threads.items[thread];
	struct history_cursor cursor = {thread, NULL, MAX(from, past->start), MIN(to, past->end)};
	if (cursor.from >= cursor.to)
		return (struct history_cursor){thread, NULL, from, from};
	past->interval_hint = vec_first_later(&past->intervals, past->interval_hint, cursor.from);
	cursor.next = &past->intervals.items[past->interval_hint];
	return cursor;
}

struct cpu_samples history_samples(struct history *history, const struct time_slice *slice)
{
	struct thread_history *past = &history->threads.items[slice->thread];
	if (!past->samples.count)
		return (struct cpu_samples){0};
	size_t first = vec_first_later(&past->samples, past->sample_hint, slice->start);
	past->sample_hint = vec_first_later(&past->samples, first, slice->end);
	return (struct cpu_samples){&past->samples.items[first], past->sample_hint - first};
}

/* A preempted thread queues on the CPU that it lost. */
static int32_t queued_cpu_of(const struct thread_history *past, const struct past_interval *stored)
{
	if (!stored->has_moved)
		return stored->cpu;
	return stored->state == STATE_PREEMPTED && stored != past->intervals.items ? stored[-1].cpu
	                                                                           : UNKNOWN_ID;
}

static struct interval restore(const struct history *history, thread_id thread,
                               const struct past_interval *stored)
{
	const struct thread_history *past = &history->threads.items[thread];
	return (struct interval){
		.start = interval_start(past, stored),
		.end = stored->end,
		.wait_ns = stored->state == STATE_RUNNING ? 0 : interval_wait_ns(past, stored),
		.thread = thread,
		.comm = stored->comm,
		.stack = stored->stack,
		.cpu = stored->cpu,
		.queued_cpu = queued_cpu_of(past, stored),
		.state = stored->state,
		.task_state = stored->task_state,
		.waker = *history_waker(history, stored),
		.begins_wait = stored->begins_wait,
		.ends_wait = stored->ends_wait,
		.is_complete = stored->is_complete,
		.wait_is_complete = stored->wait_is_complete,
		.is_open = stored->is_open,
	};
}

struct queued_time history_queued_time(const struct history *history, thread_id thread,
                                       const struct past_interval *stored)
{
	const struct thread_history *past = &history->threads.items[thread];
	bool is_woken = stored->state == STATE_WOKEN;
	return (struct queued_time){thread,
	                            interval_start(past, stored),
	                            stored->end,
	                            is_woken ? stored->cpu : queued_cpu_of(past, stored),
	                            stored->has_moved,
	                            is_woken,
	                            false};
}

void history_divide_runnable(struct history *history, const struct time_slice *slice,
                             runnable_share_fn *deliver, void *context)
{
	struct queued_time queued = history_queued_time(history, slice->thread, slice->interval);
	cpu_log_divide(history->trace->cpus, &queued, (struct window){slice->start, slice->end},
	               deliver, context);
}

static void keep_share(void *kept, const struct runnable_share *share)
{
	*(struct runnable_share *)kept = *share;
}

struct runnable_share history_runnable_at(struct history *history, const struct time_slice *slice,
                                          uint64_t time)
{
	struct runnable_share share = {.occupant = NO_THREAD};
	history_divide_runnable(
		history, &(struct time_slice){slice->thread, slice->interval, time, time + 1},
		keep_share, &share);
	return share;
}

void history_replay(const struct history *history, interval_fn *deliver, void *context)
{
	for (thread_id thread = 0; thread < history->threads.count; thread++) {
		VEC_EACH (stored, &history->threads.items[thread].intervals) {
			struct interval interval = restore(history, thread, stored);
			if (!stored->is_gap)
				deliver(context, &interval);
		}
	}
}
