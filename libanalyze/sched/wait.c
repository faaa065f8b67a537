#include "wait.h"

#include "base/text.h"

/*
 * A waking that precedes a switch-out may instead have cancelled an earlier attempt to sleep. Where
 * a later wakeup could be missing, it is believed only if it came this close.
 */
#define EARLY_WAKING_WINDOW (200 * NS_PER_US)

static const struct waker no_waker = {.kind = WAKER_UNKNOWN, .thread = NO_THREAD};

static bool was_woken_while_leaving(const struct task *task, const struct wait_end *end,
                                    const struct coverage *coverage)
{
	const struct wake *early = &task->departure.waking;
	const struct wake *wakeup = &task->wait.wakeup;
	bool may_miss_a_later_one =
		wakeup->is_recorded ? wakeup->follows_loss : end->lost_until > task->since;
	if (!early->is_recorded || may_miss_a_later_one)
		return false;
	if (coverage->all_wakeups && end->how == ENDED_BY_SWITCH_IN)
		return true;
	return task->since - early->time <= EARLY_WAKING_WINDOW;
}

/* The kernel lets a timer expire early, within its slack, along with another one. */
static bool timer_expired(const struct task *task, const struct wait_end *end)
{
	struct timer_range expiry = task->departure.timer_expiry;
	return end->how == ENDED_BY_SWITCH_IN && expiry.latest >= task->since && expiry.latest &&
	       expiry.earliest <= end->time;
}

/* When the thread stopped being blocked, and who did it. */
static struct wake find_wake(const struct task *task, const struct wait_end *end,
                             const struct coverage *coverage)
{
	const struct wait *wait = &task->wait;
	struct wake waking = wait->waking;
	if (!waking.is_recorded && was_woken_while_leaving(task, end, coverage)) {
		waking = task->departure.waking;
		waking.time = task->since;
	}

	struct wake wake = wait->wakeup.is_recorded ? wait->wakeup : waking;
	if (waking.is_recorded)
		wake.waker = waking.waker;
	if (wake.is_recorded || !timer_expired(task, end))
		return wake;
	return (struct wake){
		.is_recorded = true,
		.follows_loss = end->lost_until > task->since,
		.target_cpu = task->cpu,
		.time = MIN(task->departure.timer_expiry.latest, end->time),
		.waker = {.kind = WAKER_INTERRUPT, .thread = NO_THREAD},
	};
}

/* Whether the thread is known to have stayed off every CPU from `since` to the end. */
static bool stayed_off(uint64_t since, const struct wait_end *end, const struct coverage *coverage)
{
	if (end->lost_until > since)
		return false;
	return end->how == ENDED_BY_SWITCH_IN ||
	       (end->how == ENDED_BY_CAPTURE && coverage->switch_ins);
}

static enum thread_state state_without_wake(const struct task *task, const struct wait_end *end,
                                            const struct coverage *coverage)
{
	const struct wait *wait = &task->wait;
	if (wait->cause == WAIT_LOST_TRACK || end->may_have_strayed ||
	    !stayed_off(task->since, end, coverage))
		return STATE_UNCERTAIN;
	if (wait->cause == WAIT_CREATED)
		return STATE_WOKEN;
	if (wait->task_state == TASK_RUNNABLE)
		return STATE_PREEMPTED;
	if (end->how == ENDED_BY_CAPTURE && (coverage->all_wakeups || wait->is_still_asleep) &&
	    wait->task_state != TASK_UNKNOWN)
		return STATE_BLOCKED;
	return STATE_UNSPLIT;
}

static enum thread_state state_before_wake(const struct task *task, const struct wake *wake,
                                           const struct wait_end *end)
{
	if (task->wait.cause == WAIT_LOST_TRACK || wake->follows_loss || end->may_have_strayed)
		return STATE_UNCERTAIN;
	return STATE_BLOCKED;
}

/* The states of a wait's first and last part. If they are the same, it has only one. */
struct division {
	enum thread_state first, last;
	bool has_waker;
};

static struct division divide_at_wake(const struct task *task, const struct wake *wake,
                                      const struct wait_end *end, const struct coverage *coverage)
{
	enum thread_state before = state_before_wake(task, wake, end);
	bool was_queued =
		stayed_off(wake->time, end, coverage) && !end->may_have_strayed_after_wake;
	enum thread_state after = was_queued ? STATE_WOKEN : STATE_UNCERTAIN;
	bool has_first_part = task->wait.cause == WAIT_SWITCHED_OUT || wake->time > task->since;
	return (struct division){has_first_part ? before : after, after,
	                         .has_waker = before == STATE_BLOCKED || after == STATE_WOKEN};
}

static struct division divide(const struct task *task, const struct wake *wake,
                              const struct wait_end *end, const struct coverage *coverage)
{
	const struct wait *wait = &task->wait;
	if (wake->is_recorded && wait->cause != WAIT_CREATED && wait->task_state != TASK_RUNNABLE)
		return divide_at_wake(task, wake, end, coverage);
	enum thread_state state = state_without_wake(task, end, coverage);
	return (struct division){state, state,
	                         .has_waker = wait->cause == WAIT_CREATED && wake->is_recorded};
}

size_t wait_divide(const struct task *task, const struct wait_end *end,
                   const struct coverage *coverage, struct interval parts[MAX_WAIT_PARTS])
{
	const struct wait *wait = &task->wait;
	struct wake wake = find_wake(task, end, coverage);
	struct division division = divide(task, &wake, end, coverage);
	size_t count = division.first == division.last ? 1 : 2;

	bool saw_start = wait->cause == WAIT_SWITCHED_OUT || wait->cause == WAIT_CREATED;
	bool saw_end = end->how == ENDED_BY_SWITCH_IN;
	bool first_is_complete = saw_start && division.first != STATE_UNCERTAIN;
	bool last_is_complete = saw_end && division.last != STATE_UNCERTAIN;
	/* Each part is written once: copying one that was just written would stall the CPU. */
#pragma GCC unroll 2
	for (size_t i = 0; i < count; i++) {
		bool is_first = i == 0, is_last = i + 1 == count;
		enum thread_state state = is_last ? division.last : division.first;
		int32_t target_cpu = wake.is_recorded ? wake.target_cpu : UNKNOWN_ID;
		parts[i] = (struct interval){
			.start = is_first ? task->since : wake.time,
			.end = is_last ? end->time : wake.time,
			.wait_ns = end->time - task->since,
			.thread = task->id,
			.comm = wait->comm,
			.stack = wait->stack,
			.cpu = saw_end && state_is_runnable(state) ? end->cpu : task->cpu,
			.queued_cpu = state == STATE_WOKEN ? target_cpu : task->cpu,
			.state = state,
			.task_state = wait->task_state,
			.waker = division.has_waker ? wake.waker : no_waker,
			.begins_wait = is_first,
			.ends_wait = is_last,
			.is_complete = is_last ? last_is_complete : first_is_complete,
			.wait_is_complete = first_is_complete && last_is_complete,
			.is_open = is_last && end->how == ENDED_BY_CAPTURE,
		};
	}
	return count;
}
