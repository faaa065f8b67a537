#include "trace/trace.h"

#include "base/buffer.h"
#include "sched/coverage.h"
#include "snapshot_feed.h"

struct thread_tally {
	struct thread_totals totals;
	bool is_selected;
};

uint64_t trace_clip_interval(const struct trace *trace, const struct interval *interval)
{
	if (interval->is_undated)
		return selection_limits_time(trace->selection) ? 0
		                                               : interval->end - interval->start;
	return trace_clip(trace, interval->start, interval->end);
}

bool trace_selects_time(const struct trace *trace, uint64_t time)
{
	return time == NO_TIME ? !selection_limits_time(trace->selection)
	                       : time >= trace->from && time <= trace->to;
}

bool trace_selects_thread(const struct trace *trace, thread_id id)
{
	return id < trace->tallies.count && trace->tallies.items[id].is_selected;
}

static bool limits_reasons(const struct selection *selection)
{
	return selection->reasons || selection->excluded_reasons;
}

bool trace_keeps_wait(struct trace *trace, const struct interval *interval)
{
	if (!trace->limits_waits)
		return true;
	return selection_takes_wait(trace->selection, interval->state, interval->wait_ns) &&
	       selection_takes_task_state(trace->selection, interval->task_state) &&
	       (!limits_reasons(trace->selection) ||
	        selection_takes_reason(trace->selection,
	                               trace_reason(trace, interval->stack, interval->task_state)));
}

enum wait_reason trace_reason(struct trace *trace, stack_id stack, enum task_state task_state)
{
	return meaning_of_wait(&trace->meanings, trace->stacks, stack, task_state).reason;
}

enum wait_purpose trace_wait_purpose(struct trace *trace, stack_id stack,
                                     enum task_state task_state)
{
	return meaning_of_wait(&trace->meanings, trace->stacks, stack, task_state).purpose;
}

enum wake_cause trace_wake_cause(struct trace *trace, const struct waker *waker)
{
	if (waker->kind == WAKER_CHILD_EXIT)
		return WAKE_EXIT;
	return meaning_of_wake(&trace->meanings, trace->stacks, waker->stack).cause;
}

static enum wake_origin origin_of(struct trace *trace, const struct event *event, stack_id stack)
{
	if (stack == NO_STACK || !(EVENT_BIT(event->kind) & WAKER_STACKS))
		return ORIGIN_UNSEEN;
	bool flags_suffice = event->kind != EVENT_WAKEUP &&
	                     (event->context == CONTEXT_TASK || event->context == CONTEXT_HARDIRQ);
	if (flags_suffice)
		return ORIGIN_UNSEEN;
	return meaning_of_wake(&trace->meanings, trace->stacks, stack).origin;
}

static void tally_wait(struct trace *trace, const struct interval *interval, uint64_t ns,
                       struct thread_totals *totals)
{
	bool follows_switch_out = interval->task_state != TASK_UNKNOWN;
	if (interval->begins_wait && follows_switch_out && !interval->is_undated &&
	    trace_selects_time(trace, interval->start))
		*(interval->task_state == TASK_RUNNABLE ? &totals->involuntary
		                                        : &totals->voluntary) += 1;
	if (interval->is_undated)
		totals->undated_ns += interval->wait_ns;
	if (!ns)
		return;
	if (!trace_keeps_wait(trace, interval))
		totals->removed_ns += ns;
	if (interval->state == STATE_UNSPLIT && interval->waker.kind == WAKER_CHILD_EXIT)
		totals->until_exit_ns += ns;
	if (interval->state == STATE_BLOCKED && interval->is_complete &&
	    interval->waker.kind == WAKER_UNKNOWN)
		totals->unknown_waker_ns += ns;
}

NEVER_INLINE struct waker find_exit_waker(struct trace *trace, const struct interval *first)
{
	const struct latest_exits *latest =
		child_exits_for(&trace->exits, scheduler_thread(trace->scheduler, first->thread));
	const struct task_exit *ending = NULL;
	if (latest && !first->is_open && !first->is_undated)
		ending = exit_that_ended(latest, first,
		                         meaning_of_wait(&trace->meanings, trace->stacks,
		                                         first->stack, first->task_state));
	return ending ? (struct waker){WAKER_CHILD_EXIT, ending->id, ending->thread->comm, NO_STACK}
	              : (struct waker){WAKER_UNKNOWN, NO_THREAD, 0, NO_STACK};
}

static void on_interval(void *context, const struct interval *interval)
{
	struct trace *trace = context;
	struct interval with_waker;
	if (trace->exits.processes.count && interval->state != STATE_RUNNING &&
	    interval->waker.kind == WAKER_UNKNOWN) {
		if (interval->begins_wait)
			trace->exit_waker = find_exit_waker(trace, interval);
		with_waker = *interval;
		with_waker.waker = trace->exit_waker;
		interval = &with_waker;
	}
	struct thread_totals *totals = &vec_slot(&trace->tallies, interval->thread)->totals;
	uint64_t ns = trace_clip_interval(trace, interval);
	totals->ns[interval->state] += ns;
	trace->total_ns += interval->end - interval->start;
	if (interval->state != STATE_RUNNING)
		tally_wait(trace, interval, ns, totals);
	VEC_EACH (observer, &trace->interval_observers)
		observer->on_interval(observer->context, interval);
}

uint32_t trace_stacks_needed(const struct selection *selection, uint32_t observer_stacks_of)
{
	/* Stacks also tell kernel threads from user threads, where nothing else does. */
	bool selects_by_stack =
		limits_reasons(selection) || selection->user_only || selection->kernel_only;
	return observer_stacks_of | (selects_by_stack ? SWITCH_STACKS : 0);
}

struct error *trace_init(struct trace *trace, const struct capture_info *info,
                         const struct selection *selection, const struct symbol_settings *symbols,
                         uint32_t stacks_of)
{
	*trace = (struct trace){
		.info = info,
		.selection = selection,
		.scheduler = scheduler_create(info, on_interval, trace),
		.stacks_of = trace_stacks_needed(selection, stacks_of),
		.to = NO_TIME,
		.limits_waits = selection_limits_waits(selection),
	};
	trace_expect_items(trace, &trace->tallies);
	return trace->stacks_of ? trace_open_stacks(trace, symbols) : NULL;
}

struct error *trace_open_stacks(struct trace *trace, const struct symbol_settings *symbols)
{
	return trace->stacks ? NULL : stacks_create(trace->info, symbols, &trace->stacks);
}

void trace_deinit(struct trace *trace)
{
	scheduler_destroy(trace->scheduler);
	stacks_destroy(trace->stacks);
	vec_deinit(&trace->tallies);
	vec_deinit(&trace->by_thread);
	vec_deinit(&trace->prefetchers);
	free(trace->found_stacks);
	stack_meanings_deinit(&trace->meanings);
	child_exits_deinit(&trace->exits);
	vec_deinit(&trace->interval_observers);
	vec_deinit(&trace->event_observers);
}

void trace_observe(struct trace *trace, struct observer observer)
{
	if (observer.on_interval)
		vec_push(&trace->interval_observers, observer);
	if (observer.on_event)
		vec_push(&trace->event_observers, observer);
}

static uint64_t resolve_bound(struct time_bound bound, uint64_t start, uint64_t otherwise)
{
	if (!bound.is_set)
		return otherwise;
	uint64_t time;
	return __builtin_add_overflow(bound.ns, bound.is_relative ? start : 0, &time) ? NO_TIME
	                                                                              : time;
}

static bool wants_stack(const struct trace *trace, const struct event *event)
{
	if (!(trace->stacks_of & EVENT_BIT(event->kind)))
		return false;
	/* The idle task has no intervals, so only an observer of events could care where it was. */
	return event->kind != EVENT_SWITCH || event->sched_switch.prev.global_tid != 0 ||
	       trace->event_observers.count;
}

/* `first` is the time of the first event, or NO_TIME. */
static void begin_span(struct trace *trace, uint64_t first)
{
	if (trace->snapshot && first != NO_TIME && !snapshot_is_of_time(trace->snapshot, first)) {
		findings_add(trace->findings, "unusable-snapshot", NULL,
		             "%s: its snapshot was taken at another time, and is left out",
		             trace->info->name);
		trace->snapshot = NULL;
	}
	uint64_t start = trace->snapshot && !trace->info->was_overwritten
	                         ? MIN(first, trace->snapshot->start)
	                         : first;
	if (start == NO_TIME)
		return;
	if (start != first)
		scheduler_extend(trace->scheduler, start);
	trace->has_started = true;
	trace->from = resolve_bound(trace->selection->time.from, start, 0);
	trace->to = resolve_bound(trace->selection->time.to, start, NO_TIME);
}

/* Returns the event, or a copy without its time if the recording has not yet begun. */
NEVER_INLINE const struct event *await_start(struct trace *trace, const struct event *event,
                                             struct event *untimed)
{
	if (event->time == NO_TIME)
		return event;
	if (!event_is_sample(event->kind) && coverage_records_start_early(trace->info)) {
		*untimed = *event;
		untimed->time = NO_TIME;
		return untimed;
	}
	begin_span(trace, event->time);
	return event;
}

void trace_expect(struct trace *trace, const struct event *const *coming)
{
	enum { THREADS_IN_CACHE = 500 };
	if (trace->tallies.count < THREADS_IN_CACHE)
		return;
	thread_id thread = scheduler_expect(trace->scheduler, coming[TRACE_FORESIGHT / 2],
	                                    coming[TRACE_FORESIGHT]);
	thread_id *due = &trace->expected[trace->expected_count++ % COUNT_OF(trace->expected)];
	VEC_EACH (prefetcher, &trace->prefetchers)
		prefetcher->fetch(prefetcher->context, *due);
	*due = thread;
	if (thread == NO_THREAD)
		return;
	VEC_EACH (array, &trace->by_thread)
		if (*array->items)
			prefetch_bytes(*array->items + thread * array->item_size, array->item_size);
}

void trace_feed(struct trace *trace, const struct event *event)
{
	struct event untimed;
	if (UNLIKELY(!trace->has_started))
		event = await_start(trace, event, &untimed);

	stack_id stack = NO_STACK;
	if (wants_stack(trace, event))
		stack = stacks_intern(trace->stacks, event);
	else if (UNLIKELY(event->kind > EVENT_SWITCH_IN) && trace->stacks)
		stacks_follow(trace->stacks, event);

	thread_id current =
		scheduler_feed(trace->scheduler, event, stack, origin_of(trace, event, stack));
	if (event->kind == EVENT_EXIT && current != NO_THREAD && trace->stacks_of & WAKER_STACKS)
		child_exits_add(&trace->exits, trace->scheduler, current, event->time);
	VEC_EACH (observer, &trace->event_observers)
		observer->on_event(observer->context, event, current, stack);
}

void trace_finish(struct trace *trace)
{
	if (!trace->has_started)
		begin_span(trace, NO_TIME);
	/* Silence says nothing where the capture has lost its end. */
	if (trace->info->is_cut_short)
		trace->snapshot = NULL;
	if (trace->snapshot)
		trace->found_stacks =
			snapshot_feed(trace->snapshot, trace->scheduler, trace->stacks);
	scheduler_finish(trace->scheduler);
	for (thread_id id = 0; id < scheduler_thread_count(trace->scheduler); id++) {
		const struct thread *thread = scheduler_thread(trace->scheduler, id);
		const char *comm = scheduler_comm(trace->scheduler, thread->comm);
		vec_slot(&trace->tallies, id)->is_selected =
			thread->is_traced && selection_takes_thread(trace->selection, thread, comm,
		                                                    thread_cgroup(trace, id));
	}
}

struct thread_totals trace_thread_totals(const struct trace *trace, thread_id id)
{
	return id < trace->tallies.count ? trace->tallies.items[id].totals
	                                 : (struct thread_totals){0};
}

struct thread_totals trace_selected_totals(const struct trace *trace)
{
	struct thread_totals sum = {0};
	VEC_EACH (tally, &trace->tallies) {
		if (!tally->is_selected)
			continue;
		for (int state = 0; state < STATE_COUNT; state++)
			sum.ns[state] += tally->totals.ns[state];
		sum.voluntary += tally->totals.voluntary;
		sum.involuntary += tally->totals.involuntary;
		sum.removed_ns += tally->totals.removed_ns;
		sum.unknown_waker_ns += tally->totals.unknown_waker_ns;
		sum.until_exit_ns += tally->totals.until_exit_ns;
		sum.undated_ns += tally->totals.undated_ns;
	}
	return sum;
}

const char *thread_cgroup(const struct trace *trace, thread_id id)
{
	return capture_cgroup(trace->info, scheduler_thread(trace->scheduler, id)->cgroup);
}

struct actor thread_actor(const struct trace *trace, thread_id id)
{
	if (id == NO_THREAD)
		return (struct actor){.pid = UNKNOWN_ID, .tid = UNKNOWN_ID};
	const struct thread *thread = scheduler_thread(trace->scheduler, id);
	return (struct actor){scheduler_comm(trace->scheduler, thread->comm), thread->pid,
	                      thread->tid, false};
}
