#include "trace/cpus/throttle_count.h"

#include "trace/cpus/runnable.h"

/* Joins the adjacent shares of one wait, so that each throttling is counted once. */
struct counting {
	struct cpu_log *log;
	const struct interval *wait;
	struct runnable_share run;
};

static void count_run(struct counting *counting)
{
	struct cpu_log *log = counting->log;
	const struct runnable_share *run = &counting->run;
	uint64_t start = MAX(run->start, log->trace->from), end = MIN(run->end, log->trace->to);
	if (run->suspicion) {
		quotas_count(&log->quotas, run->suspicion, run->cpu, start, end, start < end);
		if (!counting->wait->is_open)
			quotas_note_release(&log->quotas, run->suspicion, run->start);
	} else if (run->evidence != THROTTLE_NONE && start < end) {
		struct throttling *throttling = vec_slot(&log->throttlings.list, run->cpu);
		struct actor actor = thread_actor(log->trace, counting->wait->thread);
		*throttling = (struct throttling){.comm = actor.comm,
		                                  .pid = actor.pid,
		                                  .cpu = run->cpu,
		                                  .periods = throttling->periods + 1,
		                                  .ns = throttling->ns + end - start,
		                                  .evidence = run->evidence};
	}
}

static void count_share(void *context, const struct runnable_share *share)
{
	struct counting *counting = context;
	if (share->suspicion == counting->run.suspicion &&
	    share->evidence == counting->run.evidence) {
		counting->run.end = share->end;
		return;
	}
	count_run(counting);
	counting->run = *share;
}

/* Names take time to load, so only a long wait is looked at until one has shown throttling. */
static void read_stack(struct cpu_log *log, const struct interval *wait)
{
	const struct standing *standing = cpu_log_standing(log, wait->thread, wait->start);
	if (!standing || wait->queued_cpu == UNKNOWN_ID)
		return;
	stack_id stack = log->standings.items[wait->thread].preemption;
	bool is_long = wait->end - wait->start >= DOUBTFUL_WAIT_NS;
	bool shows_throttling = stack != NO_STACK &&
	                        (is_long || quotas_saw_stack(&log->quotas, standing->group)) &&
	                        means_throttling(&log->trace->meanings, log->trace->stacks, stack);
	if (is_long || shows_throttling)
		quotas_note_stack(&log->quotas, standing->group, wait->queued_cpu,
		                  (struct window){wait->start, wait->end}, shows_throttling);
}

static void on_interval(void *context, const struct interval *interval)
{
	struct cpu_log *log = context;
	if (log->follows_queues && interval->state == STATE_RUNNING && interval->cpu != UNKNOWN_ID)
		quotas_end_run(&log->quotas, interval->cpu, interval->task_state == TASK_RUNNABLE,
		               interval->end);
	if (!state_is_runnable(interval->state))
		return;
	if (log->follows_queues)
		quotas_dequeue(&log->quotas, interval->thread,
		               interval->is_open ? DEQUEUED_BY_END : DEQUEUED_TO_RUN,
		               interval->end);
	if (interval->end - interval->start < SHORTEST_IDLE_SPAN_NS)
		return;
	if (log->reads_stacks && interval->state == STATE_PREEMPTED)
		read_stack(log, interval);
	struct queued_time queued = queued_time_of(interval);
	queued.asks_only_throttling = true;
	struct counting counting = {.log = log, .wait = interval};
	cpu_log_divide(log, &queued, ALL_TIME, count_share, &counting);
	count_run(&counting);

	/* The thread that left a CPU idle runs again elsewhere, so that idling is no longer its
	 * doing. */
	struct idle_spans now = idleness_spans(&log->idleness, queued.cpu, interval->end, NO_TIME);
	if (!queued.has_moved || !now.count || now.items[0].leaver != interval->thread)
		return;
	if (log->trace->info->scope == SCOPE_TASKS)
		idleness_end(&log->idleness, queued.cpu, interval->end);
	else
		idleness_begin(&log->idleness, queued.cpu, interval->end, NO_THREAD);
}

void throttle_count_observe(struct cpu_log *log)
{
	trace_observe(log->trace, (struct observer){.on_interval = on_interval, .context = log});
}
