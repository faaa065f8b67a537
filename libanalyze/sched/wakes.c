#include "handlers.h"

struct waker thread_waker(const struct task *task, stack_id stack)
{
	return (struct waker){WAKER_RECORDED, task->id, task->thread.comm, stack};
}

static enum waker_kind classify_waker(const struct event *event, enum wake_origin origin,
                                      bool is_from_idle)
{
	if (origin == ORIGIN_LOOPBACK && event->context != CONTEXT_HARDIRQ && !is_from_idle)
		return WAKER_LOOPBACK;

	bool in_interrupt = event->context == CONTEXT_HARDIRQ ||
	                    event->context == CONTEXT_SOFTIRQ ||
	                    (event->context == CONTEXT_UNKNOWN && origin == ORIGIN_INTERRUPT);
	if (event->kind != EVENT_WAKEUP)
		return in_interrupt || is_from_idle ? WAKER_INTERRUPT : WAKER_RECORDED;

	/* A remote wakeup is finished on its target CPU, by a hard interrupt or by the idle task.
	 */
	bool could_be_remote = origin == ORIGIN_UNSEEN && event->context == CONTEXT_HARDIRQ &&
	                       event->cpu == event->wakee.target_cpu;
	if (origin == ORIGIN_REMOTE || could_be_remote)
		return WAKER_UNKNOWN;
	if (in_interrupt)
		return WAKER_INTERRUPT;
	return is_from_idle ? WAKER_UNKNOWN : WAKER_RECORDED;
}

static bool is_in_ksoftirqd(const struct event *event, const struct task *current)
{
	return event->context != CONTEXT_HARDIRQ && current &&
	       slice_starts_with((struct slice){current->name, current->name_length}, "ksoftirqd/");
}

void on_wake(struct scheduler *scheduler, const struct event *event, struct task *current,
             stack_id stack, enum wake_origin origin)
{
	see_current(scheduler, event, current);
	struct task *wakee = identify_named(scheduler, event->wakee.global_tid, event->wakee.comm);
	scheduler->subject = wakee;
	if (!wakee || !scheduler->tracker.coverage.switch_outs)
		return;
	/* An interrupt that wakes the task it landed on only cancels that task's sleep. */
	if (wakee == current) {
		wakee->departure.waking.is_recorded = false;
		return;
	}

	struct waker waker = {.kind = WAKER_UNKNOWN, .thread = NO_THREAD};
	enum waker_kind kind = classify_waker(event, origin, event_is_from_idle(scheduler, event));
	if (waker_is_thread(kind) && current)
		waker = (struct waker){kind, current->id, current->thread.comm, stack};
	else if (kind == WAKER_INTERRUPT)
		waker = (struct waker){WAKER_INTERRUPT, NO_THREAD,
		                       is_in_ksoftirqd(event, current) ? current->thread.comm : 0,
		                       stack};

	trace_if_all_are(scheduler, wakee, SCOPE_SYSTEM);
	if (!wakee->thread.is_traced && !wakee->thread.is_kernel && waker.thread != NO_THREAD)
		current->thread.outside_wakes++;
	tracker_wake(&scheduler->tracker, wakee, event, waker);
}
