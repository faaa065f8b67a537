#include "base/text.h"
#include "handlers.h"

/*
 * A sample taken inside a context switch can still name the task that has just left. How long after
 * the switch that is believed depends on whether a real return would have shown as a switch-in.
 */
#define SWITCH_DURATION_LIMIT NS_PER_MS
#define SWITCH_DURATION_LIMIT_WITHOUT_SWITCH_INS (20 * NS_PER_US)

/* Sampling interrupts, and the timers and locks that a switch itself uses. */
static bool can_come_mid_switch(enum event_kind kind)
{
	return kind == EVENT_SAMPLE || event_is_incidental(kind) || kind == EVENT_TIMER_START ||
	       kind == EVENT_LOCK_BEGIN || kind == EVENT_LOCK_END;
}

/* They do not respect the order in which a switch is recorded. */
static bool is_sampled_mid_switch(struct scheduler *scheduler, const struct event *event,
                                  const struct task *task)
{
	struct tracker *tracker = &scheduler->tracker;
	uint64_t limit = tracker->coverage.switch_ins ? SWITCH_DURATION_LIMIT
	                                              : SWITCH_DURATION_LIMIT_WITHOUT_SWITCH_INS;
	if (!task)
		return event->cpu != UNKNOWN_ID &&
		       tracker->now - tracker_cpu(tracker, event->cpu)->switched_at <= limit;
	/* perf's own timer starts just before the record of a thread's first switch-in. */
	if (task->phase == PHASE_UNSEEN)
		return event->kind == EVENT_TRACEPOINT && tracker->info->has_switch_records;
	if (task->phase != PHASE_OFF_CPU || task->wait.cause == WAIT_LOST_TRACK)
		return false;
	if (tracker->info->has_switch_records && tracker->lost_until <= task->since)
		return true;
	return task->wait.cause == WAIT_SWITCHED_OUT && tracker->now - task->since <= limit &&
	       event->cpu == task->cpu;
}

void see_current(struct scheduler *scheduler, const struct event *event, struct task *current)
{
	if (!scheduler->tracker.coverage.switch_outs ||
	    (!current && !event_is_from_idle(scheduler, event)))
		return;
	if (!can_come_mid_switch(event->kind) || !is_sampled_mid_switch(scheduler, event, current))
		tracker_see_running(&scheduler->tracker, current, event->cpu);
}

void on_switch(struct scheduler *scheduler, const struct event *event, struct task *prev,
               stack_id stack)
{
	struct tracker *tracker = &scheduler->tracker;
	if (prev)
		task_rename(&scheduler->table, prev, event->sched_switch.prev.comm);
	struct task *next = identify_named(scheduler, event->sched_switch.next.global_tid,
	                                   event->sched_switch.next.comm);
	if (!tracker->coverage.switch_outs)
		return;

	tracker_switch_out(tracker, prev, event->cpu, event->sched_switch.prev_state, stack);
	if (prev)
		prev->wait.awaits_record = true;
	trace_if_all_are(scheduler, next, SCOPE_SOME_CPUS);
	tracker_switch_in(tracker, next, event->cpu);
}

void on_switch_out_record(struct scheduler *scheduler, const struct event *event, struct task *task)
{
	struct tracker *tracker = &scheduler->tracker;
	if (!task || !tracker->coverage.switch_outs ||
	    (event->tid <= 0 && tracker->coverage.switch_tracepoint))
		return;
	if (task->phase == PHASE_OFF_CPU && task->wait.awaits_record &&
	    tracker->lost_until <= task->since)
		task->wait.awaits_record = false;
	else
		tracker_switch_out(tracker, task, event->cpu, event->switch_record.state, NO_STACK);
}

void on_switch_in_record(struct scheduler *scheduler, const struct event *event, struct task *task)
{
	if (!scheduler->tracker.coverage.switch_tracepoint && event_is_from_idle(scheduler, event))
		tracker_switch_in(&scheduler->tracker, NULL, event->cpu);
	if (!task || !scheduler->tracker.coverage.switch_outs || event->tid <= 0)
		return;
	bool repeats_tracepoint = task->phase == PHASE_ON_CPU && task->saw_switch_in &&
	                          !task->saw_switch_in_record &&
	                          (event->cpu == UNKNOWN_ID || event->cpu == task->cpu);
	if (!repeats_tracepoint)
		tracker_switch_in(&scheduler->tracker, task, event->cpu);
	task->saw_switch_in_record = true;
}

/* The counter fires after the tracepoint and before the record. Alone, it is the switch-out. */
void on_switch_sample(struct scheduler *scheduler, const struct event *event, struct task *task,
                      stack_id stack)
{
	struct tracker *tracker = &scheduler->tracker;
	if (!task || !tracker->coverage.switch_outs)
		return;
	if (tracker->coverage.switch_tracepoint) {
		if (task->phase == PHASE_OFF_CPU && task->wait.awaits_record && !task->wait.stack)
			task->wait.stack = stack;
	} else if (tracker->info->has_switch_records) {
		tracker_see_running(tracker, task, event->cpu);
		task->departure.stack = stack;
	} else {
		tracker_switch_out(tracker, task, event->cpu, TASK_UNKNOWN, stack);
	}
}
