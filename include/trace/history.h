/* What every thread did and when, kept compactly so that blame can look back at it. */
#pragma once

#include "trace/trace.h"

/* An interval in 24 bytes. It starts where the interval before it ends. */
struct past_interval {
	uint64_t end;
	stack_id stack;
	thread_id waker; /* NO_THREAD unless WAKER_THREAD */
	comm_id comm;
	int16_t cpu;
	uint16_t state : 3, task_state : 3, waker_kind : 2;
	uint16_t begins_wait : 1, is_open : 1;
	uint16_t is_selected : 1; /* by --state, -m and -M */
};

struct cpu_sample {
	uint64_t time;
	stack_id stack;
	uint32_t period;
};

struct thread_history {
	uint64_t start, end;
	VEC(struct past_interval) intervals;
	VEC(struct cpu_sample) samples;
	size_t interval_hint, sample_hint; /* where the last searches ended */
};

/* A zeroed history is empty. Set `trace` before the first event. */
struct history {
	struct trace *trace;
	VEC(struct thread_history) threads; /* by thread_id */
};

#define HISTORY_STACKS (SWITCH_STACKS | WAKER_STACKS | EVENT_BIT(EVENT_SAMPLE))

/* Frees all that it holds, and leaves it empty. */
void history_clear(struct history *history);
void history_add_interval(struct history *history, const struct interval *interval);
void history_add_sample(struct history *history, const struct event *sample, thread_id thread,
                        stack_id stack);

/* Gives every thread a past. Call it after trace_finish(), and before any look back. */
void history_finish(struct history *history);

/* The part of an interval that lies in the time asked for. It is never empty. */
struct time_slice {
	thread_id thread;
	const struct past_interval *interval;
	uint64_t start, end;
};

struct history_cursor {
	thread_id thread;
	const struct past_interval *next;
	uint64_t from, to; /* what is left of the time asked for, within the thread's span */
};

struct history_cursor history_seek(struct history *history, thread_id thread, uint64_t from,
                                   uint64_t to);

static inline bool history_next(struct history_cursor *cursor, struct time_slice *slice)
{
	if (cursor->from >= cursor->to)
		return false;
	while (cursor->next->end <= cursor->from)
		cursor->next++;
	*slice = (struct time_slice){cursor->thread, cursor->next, cursor->from,
	                             MIN(cursor->next->end, cursor->to)};
	cursor->from = slice->end;
	return true;
}

struct cpu_samples {
	const struct cpu_sample *items;
	size_t count;
};

struct cpu_samples history_samples(struct history *history, const struct time_slice *slice);

static inline enum wait_reason history_reason(struct history *history,
                                              const struct past_interval *interval)
{
	return interval->state == STATE_RUNNING
	               ? REASON_NONE
	               : trace_reason(history->trace, interval->stack, interval->task_state);
}

/* Whether it is a wait that all the options on waits keep. */
static inline bool interval_is_selected(struct history *history,
                                        const struct past_interval *interval)
{
	return interval->is_selected &&
	       trace_selects_reason(history->trace, history_reason(history, interval));
}
