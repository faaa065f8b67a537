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

static bool timer_expired(const struct task *task, const struct wait_end *end)
{
	uint64_t expiry = task->departure.timer_expiry;
	return end->how == ENDED_BY_SWITCH_IN && expiry >= task->since && expiry &&
	       expiry <= end->time;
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
		.time = task->departure.timer_expiry,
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
	if (end->how == ENDED_BY_CAPTURE && coverage->all_wakeups &&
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

/* `parts[0]` holds the whole wait. */
static size_t split_at_wake(const struct task *task, const struct wake *wake,
                            const struct wait_end *end, const struct coverage *coverage,
                            struct interval *parts)
{
	enum thread_state before = state_before_wake(task, wake, end);
	bool was_queued =
		stayed_off(wake->time, end, coverage) && !end->may_have_strayed_after_wake;
	enum thread_state after = was_queued ? STATE_WOKEN : STATE_UNCERTAIN;
	if (before == STATE_BLOCKED || after == STATE_WOKEN)
		parts[0].waker = wake->waker;

	parts[0].state = after;
	bool has_first_part = task->wait.cause == WAIT_SWITCHED_OUT || wake->time > task->since;
	if (!has_first_part || before == after)
		return 1;

	parts[1] = parts[0];
	parts[0].state = before;
	parts[0].end = parts[1].start = wake->time;
	return 2;
}

size_t wait_divide(const struct task *task, const struct wait_end *end,
                   const struct coverage *coverage, struct interval parts[MAX_WAIT_PARTS])
{
	const struct wait *wait = &task->wait;
	parts[0] = (struct interval){
		.start = task->since,
		.end = end->time,
		.wait_ns = end->time - task->since,
		.thread = task->id,
		.comm = wait->comm,
		.stack = wait->stack,
		.cpu = task->cpu,
		.queued_cpu = task->cpu,
		.task_state = wait->task_state,
		.waker = no_waker,
	};

	size_t count = 1;
	struct wake wake = find_wake(task, end, coverage);
	bool could_block = wait->cause != WAIT_CREATED && wait->task_state != TASK_RUNNABLE;
	if (could_block && wake.is_recorded)
		count = split_at_wake(task, &wake, end, coverage, parts);
	else
		parts[0].state = state_without_wake(task, end, coverage);
	if (wait->cause == WAIT_CREATED && wake.is_recorded)
		parts[0].waker = wake.waker;

	struct interval *first = &parts[0], *last = &parts[count - 1];
	bool saw_start = wait->cause == WAIT_SWITCHED_OUT || wait->cause == WAIT_CREATED;
	bool saw_end = end->how == ENDED_BY_SWITCH_IN;
	first->begins_wait = last->ends_wait = true;
	last->is_open = end->how == ENDED_BY_CAPTURE;
	if (saw_end && (last->state == STATE_WOKEN || last->state == STATE_PREEMPTED))
		last->cpu = end->cpu;
	if (last->state == STATE_WOKEN)
		last->queued_cpu = wake.is_recorded ? wake.target_cpu : UNKNOWN_ID;
	first->is_complete = saw_start && first->state != STATE_UNCERTAIN;
	last->is_complete = saw_end && last->state != STATE_UNCERTAIN;
	first->wait_is_complete = last->wait_is_complete =
		saw_start && first->is_complete && last->is_complete;
	return count;
}
