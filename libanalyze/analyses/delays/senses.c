#include "analyses/delays/delays.h"

/* A small capture is followed slice by slice throughout. */
enum { FREE_VISITS = 1 << 18 };

void delays_init(struct delays *delays, struct query *query)
{
	*delays = (struct delays){.query = query,
	                          .history = query->history,
	                          .locks = lock_index_create(query->history),
	                          .credit = FREE_VISITS};
	parties_init(&delays->parties, query->history, delays->locks);
	struct hangs hangs = lock_index_hangs(delays->locks);
	for (size_t i = 0; i < hangs.count; i++)
		int_map_set(&delays->hung_waits, hangs.items[i].wait.id, i + 1);
}

void delays_deinit(struct delays *delays)
{
	parties_deinit(&delays->parties);
	lock_index_destroy(delays->locks);
	int_map_deinit(&delays->hung_waits);
}

thread_id delays_awaited(struct delays *delays, const struct time_slice *slice)
{
	enum { RECENT_INTERVALS = 16 };
	const struct past_interval *wait = slice->interval,
				   *first = delays->history->threads.items[slice->thread]
	                                            .intervals.items;
	if (!wait->is_open || !wait->stack || !state_may_be_blocked(wait->state) ||
	    history_waker(delays->history, wait)->kind != WAKER_UNKNOWN)
		return history_awaited(delays->history, wait);
	/* An event loop waits in the same place with or without a request under way. */
	if (trace_wait_purpose(delays->history->trace, wait->stack, wait->task_state) !=
	    PURPOSE_RECEIVE)
		return NO_THREAD;
	for (const struct past_interval *earlier = wait;
	     earlier > first && wait - earlier < RECENT_INTERVALS;) {
		thread_id server = history_awaited(delays->history, --earlier);
		if (earlier->stack == wait->stack && server != NO_THREAD)
			return parties_is_client(&delays->parties, slice->thread, server)
			               ? server
			               : NO_THREAD;
	}
	return NO_THREAD;
}

static enum sense sense_of_wake(struct delays *delays, const struct time_slice *slice,
                                thread_id awaited, enum wait_purpose purpose)
{
	struct trace *trace = delays->history->trace;
	if (delays->parties.of_thread[awaited].is_background)
		return SENSE_IDLE;
	enum wake_cause cause =
		trace_wake_cause(trace, history_waker(delays->history, slice->interval));
	const struct thread *own = scheduler_thread(trace->scheduler, slice->thread),
			    *other = scheduler_thread(trace->scheduler, awaited);
	bool is_kin = other->parent_pid == own->pid || other->pid == own->pid;
	/* A server that forks copies of itself hears of their ends, but does not wait for them. */
	const struct party *parties = delays->parties.of_thread;
	if (cause == WAKE_EXIT && purpose == PURPOSE_POLL &&
	    parties[awaited].program == parties[slice->thread].program)
		return SENSE_IDLE;
	/* A process that exits kills its other threads, whatever they waited for. */
	if (cause == WAKE_SIGNAL && other->pid == own->pid)
		return SENSE_IDLE;
	if (purpose == PURPOSE_CHILD || (cause == WAKE_EXIT && is_kin))
		return SENSE_CHILD;
	if (purpose == PURPOSE_SEND || purpose == PURPOSE_CONNECT || purpose == PURPOSE_REQUEST)
		return SENSE_REPLY;
	return purpose != PURPOSE_ACCEPT && cause != WAKE_CONNECT &&
	                       parties_is_client(&delays->parties, slice->thread, awaited)
	               ? SENSE_REPLY
	               : SENSE_IDLE;
}

enum sense delays_sense(struct delays *delays, const struct time_slice *slice)
{
	const struct past_interval *interval = slice->interval;
	if (interval->state == STATE_RUNNING)
		return SENSE_RUNNING;
	if (state_is_runnable(interval->state))
		return SENSE_RUNNABLE;
	if (interval->task_state == TASK_RUNNABLE ||
	    (interval->state == STATE_UNCERTAIN && interval->task_state == TASK_UNKNOWN))
		return SENSE_UNCERTAIN;

	enum wait_reason reason = history_reason(delays->history, interval);
	enum wait_purpose purpose =
		trace_wait_purpose(delays->history->trace, interval->stack, interval->task_state);
	/* Lost records may hide any number of runs, so what began as a stall need not have lasted.
	 */
	bool is_doubtful = interval->state == STATE_UNCERTAIN &&
	                   scheduler_saw_hole(delays->history->trace->scheduler);
	if (is_doubtful)
		return SENSE_UNCERTAIN;
	if (reason == REASON_DISK || reason == REASON_MEMORY || reason == REASON_FAULT ||
	    reason == REASON_STOPPED)
		return SENSE_STALL;
	if (purpose == PURPOSE_GRACE_PERIOD || (reason == REASON_SLEEP && purpose != PURPOSE_SLEEP))
		return SENSE_KERNEL_WORK;
	if (reason == REASON_KERNEL_LOCK || reason == REASON_FILE_LOCK)
		return SENSE_LOCK;
	if (interval->task_state == TASK_UNINTERRUPTIBLE && reason != REASON_CHILD &&
	    reason != REASON_IPC && purpose != PURPOSE_REQUEST)
		return SENSE_UNEXPLAINED;

	thread_id awaited = delays_awaited(delays, slice);
	if (purpose == PURPOSE_REQUEST &&
	    (awaited == NO_THREAD || delays->parties.of_thread[awaited].is_background))
		return SENSE_REMOTE;
	if (awaited != NO_THREAD)
		return sense_of_wake(delays, slice, awaited, purpose);
	bool is_exchange = purpose == PURPOSE_SEND || purpose == PURPOSE_CONNECT ||
	                   (purpose == PURPOSE_RECEIVE && !interval->is_open &&
	                    !parties_is_server(&delays->parties, slice->thread));
	return reason == REASON_NET && is_exchange ? SENSE_REMOTE : SENSE_IDLE;
}
