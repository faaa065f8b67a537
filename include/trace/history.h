/*
 * What every thread and CPU did and when, kept compactly for the analyses that look back. It is
 * built once, by a history_builder, and then only read; searches just remember where they ended.
 */
#pragma once

#include "trace/call_arguments.h"
#include "trace/cpus/runnable.h"
#include "trace/trace.h"

/* An index into the history's wakeups. Waits that ended in the same way may share one. */
typedef uint32_t wakeup_id;
#define NO_WAKEUP 0

/* An interval in 24 bytes. It starts where the one before it ends. */
struct past_interval {
	uint64_t end;
	stack_id stack;
	wakeup_id wakeup; /* of its wait */
	comm_id comm;
	int16_t cpu;
	uint16_t state : 3, task_state : 3;
	uint16_t begins_wait : 1, ends_wait : 1, is_open : 1, is_complete : 1, wait_is_complete : 1;
	uint16_t has_moved : 1; /* it was queued on another CPU than it ran on next */
	uint16_t is_gap : 1;    /* between two waits that the recorder measured itself; uncertain */
};

_Static_assert(MAX_CPUS <= INT16_MAX, "a past interval holds its CPU in 16 bits");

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
	wakeup_id latest_wakeup;
	uint32_t spare_wakeups; /* the places after that one which are its own */
};

/* A disk's request, from its issue to its completion. */
struct past_request {
	uint64_t end, start;
	uint32_t device;
	thread_id issuer; /* may be NO_THREAD */
};

struct past_connect {
	uint64_t time;
	thread_id thread; /* that was running; may be NO_THREAD */
	struct connect_event event;
};

struct history {
	struct trace *trace;
	VEC(struct thread_history) threads; /* by thread_id */
	VEC(struct waker) wakeups;          /* by wakeup_id: the one table of who woke whom */
	VEC(optional_id) awaited; /* by wakeup_id: a thread_id, where it is not the waker */
	VEC(struct past_request) requests;       /* by their ends */
	VEC(struct past_connect) connects;       /* by time */
	VEC(struct largest_arguments) arguments; /* by stack_id */
	struct wait_table *lock_waits;           /* may be NULL without HISTORY_LOCK_WAITS */
};

/* Building. */

void history_init(struct history *history, struct trace *trace);
void history_deinit(struct history *history);

/* Keeps each thread's runs and whole waits that reach into `kept`, and the run before them. */
void history_add_interval(struct history *history, const struct interval *interval,
                          struct window kept);

void history_add_sample(struct history *history, const struct event *sample, thread_id thread,
                        stack_id stack);

/* Names the waker of the wait that `thread` was in just before `time`, unless it has one. */
void history_add_waker(struct history *history, thread_id thread, uint64_t time,
                       struct waker waker);

/* Reading. */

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

static inline uint64_t interval_start(const struct thread_history *past,
                                      const struct past_interval *interval)
{
	return interval == past->intervals.items ? past->start : interval[-1].end;
}

/* The length of the whole wait that an off-CPU interval is part of. */
static inline uint64_t interval_wait_ns(const struct thread_history *past,
                                        const struct past_interval *interval)
{
	return interval[!interval->ends_wait].end -
	       interval_start(past, interval - !interval->begins_wait);
}

static inline const struct waker *history_waker(const struct history *history,
                                                const struct past_interval *interval)
{
	return &history->wakeups.items[interval->wakeup];
}

/* A recording of some tasks sees neither alarms nor the messages of other programs. */
static inline bool history_ended_outside(const struct history *history,
                                         const struct past_interval *wait)
{
	return history->trace->info->scope == SCOPE_TASKS && !wait->is_open &&
	       history_waker(history, wait)->kind == WAKER_UNKNOWN;
}

/* Whether a thread in this state may have been waiting for its waker. */
static inline bool state_may_be_blocked(enum thread_state state)
{
	return state == STATE_BLOCKED || state == STATE_UNSPLIT || state == STATE_UNCERTAIN;
}

/* The thread that this time went on waiting for, or NO_THREAD. See awaited_children.h. */
static inline thread_id history_awaited(const struct history *history,
                                        const struct past_interval *interval)
{
	if (!state_may_be_blocked(interval->state))
		return NO_THREAD;
	if (interval->wakeup < history->awaited.count &&
	    holds_id(history->awaited.items[interval->wakeup]))
		return id_in(history->awaited.items[interval->wakeup]);
	return history_waker(history, interval)->thread;
}

static inline enum wait_reason history_reason(struct history *history,
                                              const struct past_interval *interval)
{
	return interval->state == STATE_RUNNING
	               ? REASON_NONE
	               : trace_reason(history->trace, interval->stack, interval->task_state);
}

/* Of a woken or preempted interval. */
struct queued_time history_queued_time(const struct history *history, thread_id thread,
                                       const struct past_interval *stored);

/* Divides a woken or preempted slice by cause. The history needs HISTORY_CPUS. */
void history_divide_runnable(struct history *history, const struct time_slice *slice,
                             runnable_share_fn *deliver, void *context);

/* The cause at one moment of such a slice. */
struct runnable_share history_runnable_at(struct history *history, const struct time_slice *slice,
                                          uint64_t time);

/* Delivers every interval again, thread by thread, with the wakers that were found since. */
void history_replay(const struct history *history, interval_fn *deliver, void *context);
