#include "trace/awaited_children.h"

#include "model/thresholds.h"

static bool is_ended_by_child_exit(struct history *history, const struct thread *parent,
                                   const struct past_interval *interval)
{
	const struct waker *waker = history_waker(history, interval);
	if (!interval->begins_wait || !waker_is_thread(waker->kind))
		return false;
	const struct thread *child = scheduler_thread(history->trace->scheduler, waker->thread);
	return child->parent_pid == parent->pid && child->pid != parent->pid &&
	       trace_wake_cause(history->trace, waker) == WAKE_EXIT;
}

/* Since when a child has needed nothing from its parent, not even the order to stop. */
static uint64_t independent_since(const struct history *history, thread_id child, thread_id parent)
{
	const struct thread_history *past = &history->threads.items[child];
	for (size_t i = past->intervals.count; i-- > 0;) {
		const struct past_interval *interval = &past->intervals.items[i];
		if (interval->state == STATE_BLOCKED &&
		    history_waker(history, interval)->thread == parent)
			return interval->end;
	}
	return past->intervals.count ? past->start : NO_TIME;
}

static void find_for_parent(struct history *history, thread_id parent)
{
	const struct thread *thread = scheduler_thread(history->trace->scheduler, parent);
	const struct thread_history *past = &history->threads.items[parent];
	thread_id slowest = NO_THREAD;
	uint64_t since = NO_TIME;
	for (size_t i = past->intervals.count; i-- > 0;) {
		const struct past_interval *interval = &past->intervals.items[i];
		if (!is_ended_by_child_exit(history, thread, interval))
			continue;
		uint64_t start = interval_start(past, interval);
		if (start >= since) {
			*vec_slot(&history->awaited, interval->wakeup) = optional_of(slowest);
			continue;
		}
		slowest = history_waker(history, interval)->thread;
		since = independent_since(history, slowest, parent);
		/* One that is hardly waited for may be a helper that ran until told to stop. */
		if (since > start ||
		    !has_share(interval->end - start, MINOR_SHARE, interval->end - since))
			since = NO_TIME;
	}
}

void find_awaited_children(struct history *history)
{
	SCOPED(int_map) parents = {0};
	const struct scheduler *scheduler = history->trace->scheduler;
	for (thread_id id = 0; id < history->threads.count; id++) {
		const struct thread *thread = scheduler_thread(scheduler, id);
		if (thread->parent_pid > 0 && thread->parent_pid != thread->pid)
			int_map_set(&parents, thread->parent_pid, 1);
	}
	for (thread_id id = 0; id < history->threads.count; id++)
		if (int_map_get(&parents, scheduler_thread(scheduler, id)->pid))
			find_for_parent(history, id);
}
