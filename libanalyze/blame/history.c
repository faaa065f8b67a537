#include "blame/history.h"

#include "time_search.h"

void history_clear(struct history *history)
{
	VEC_EACH (lane, &history->lanes) {
		vec_deinit(&lane->steps);
		vec_deinit(&lane->samples);
	}
	vec_deinit(&history->lanes);
	*history = (struct history){.trace = history->trace};
}

void history_add_interval(struct history *history, const struct interval *interval)
{
	if (interval->is_undated)
		return;
	struct lane *lane = vec_slot(&history->lanes, interval->thread);
	if (!lane->steps.count)
		lane->start = interval->start;
	lane->end = MAX(lane->end, interval->end);
	struct step step = {
		.end = lane->end,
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
	vec_push(&lane->steps, step);
}

void history_add_sample(struct history *history, const struct event *sample, thread_id thread,
                        stack_id stack)
{
	/* The periods of different events cannot be compared, so only the first event counts. */
	const struct capture_info *info = history->trace->info;
	if (thread == NO_THREAD || stack == NO_STACK || sample->time == NO_TIME ||
	    capture_source(info, EVENT_SAMPLE) != &info->sources.items[sample->source])
		return;
	struct lane *lane = vec_slot(&history->lanes, thread);
	uint32_t period = MIN(MAX(sample->period, 1), UINT32_MAX);
	vec_push(&lane->samples, (struct cpu_sample){sample->time, stack, period});
}

void history_finish(struct history *history)
{
	vec_slot(&history->lanes, scheduler_thread_count(history->trace->scheduler));
}

struct history_cursor history_seek(struct history *history, thread_id thread, uint64_t from,
                                   uint64_t to)
{
	struct lane *lane = &history->lanes.items[thread];
	struct history_cursor cursor = {thread, NULL, MAX(from, lane->start), MIN(to, lane->end)};
	if (cursor.from >= cursor.to)
		return (struct history_cursor){thread, NULL, from, from};
	lane->step_hint = vec_first_later(&lane->steps, lane->step_hint, cursor.from);
	cursor.next = &lane->steps.items[lane->step_hint];
	return cursor;
}

struct cpu_samples history_samples(struct history *history, const struct piece *piece)
{
	struct lane *lane = &history->lanes.items[piece->thread];
	if (!lane->samples.count)
		return (struct cpu_samples){0};
	size_t first = vec_first_later(&lane->samples, lane->sample_hint, piece->start);
	lane->sample_hint = vec_first_later(&lane->samples, first, piece->end);
	return (struct cpu_samples){&lane->samples.items[first], lane->sample_hint - first};
}
