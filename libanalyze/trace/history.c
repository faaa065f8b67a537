#include "trace/history.h"

#include "base/time_search.h"

void history_clear(struct history *history)
{
	VEC_EACH (past, &history->threads) {
		vec_deinit(&past->intervals);
		vec_deinit(&past->samples);
	}
	vec_deinit(&history->threads);
	*history = (struct history){.trace = history->trace};
}

void history_add_interval(struct history *history, const struct interval *interval)
{
	if (interval->is_undated)
		return;
	struct thread_history *past = vec_slot(&history->threads, interval->thread);
	if (!past->intervals.count)
		past->start = interval->start;
	past->end = MAX(past->end, interval->end);
	struct past_interval stored = {
		.end = past->end,
		.stack = interval->stack,
		.waker = interval->waker.thread,
		.comm = interval->comm,
		.cpu = interval->cpu,
		.state = interval->state,
		.task_state = interval->task_state,
		.waker_kind = interval->waker.kind,
		.begins_wait = interval->begins_wait,
		.is_open = interval->is_open,
		.is_selected = interval->state != STATE_RUNNING &&
	                       trace_selects_wait(history->trace, interval),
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

void history_finish(struct history *history)
{
	vec_slot(&history->threads, scheduler_thread_count(history->trace->scheduler));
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
