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
	occupancy_deinit(&history->occupancy);
}

/* A thread is often woken in the same way many times in a row. */
static wakeup_id add_wakeup(struct history *history, struct thread_history *past,
                            const struct waker *waker)
{
	if (waker->kind == WAKER_UNKNOWN)
		return NO_WAKEUP;
	if (memcmp(waker, &history->wakeups.items[past->latest_wakeup], sizeof *waker) != 0) {
		past->latest_wakeup = history->wakeups.count;
		vec_push(&history->wakeups, *waker);
	}
	return past->latest_wakeup;
}

void history_add_interval(struct history *history, const struct interval *interval)
{
	if (interval->is_undated)
		return;
	struct thread_history *past = vec_slot(&history->threads, interval->thread);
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
