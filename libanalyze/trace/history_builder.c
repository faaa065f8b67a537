#include "trace/history_builder.h"

#include "trace/awaited_children.h"
#include "trace/cpus/throttle_count.h"
#include "trace/lock_waits/remote_wakers.h"
#include "trace/lock_waits/table_builder.h"

/*
 * With --time, the time that so many intervals take is kept on each side. That is all of a small
 * capture, and enough of a large one to tell what its threads usually do.
 */
enum { CONTEXT_INTERVALS = 200000 };

static void narrow(struct history_builder *builder)
{
	const struct trace *trace = builder->history.trace;
	uint64_t context_ns =
		scheduler_end_time(trace->scheduler) - scheduler_start_time(trace->scheduler);
	builder->kept = (struct window){trace->from - MIN(context_ns, trace->from),
	                                trace->to + MIN(context_ns, NO_TIME - trace->to)};
	builder->cpus.occupancy.wanted = builder->kept;
}

static void on_interval(void *context, const struct interval *interval)
{
	struct history_builder *builder = context;
	if (++builder->interval_count == CONTEXT_INTERVALS)
		narrow(builder);
	history_add_interval(&builder->history, interval, builder->kept);
	if (builder->parts & HISTORY_LOCK_WAITS)
		lock_log_add_interval(&builder->lock_log, interval);
}

static void add_request(void *history, const struct block_request *request)
{
	if (request->is_complete)
		vec_push(&((struct history *)history)->requests,
		         (struct past_request){request->end, request->start, request->device,
		                               request->issuer});
}

static void on_event(void *context, const struct event *event, thread_id current, stack_id stack)
{
	struct history_builder *builder = context;
	struct history *history = &builder->history;
	if (event->kind == EVENT_BLOCK_ISSUE || event->kind == EVENT_BLOCK_COMPLETE ||
	    event->kind == EVENT_LOST)
		block_tracker_feed(&builder->disks, event, current);
	if (event->kind == EVENT_SWITCH && stack != NO_STACK && event->stack->register_mask)
		note_arguments(vec_slot(&history->arguments, stack), event->stack,
		               history->trace->info->architecture);
	bool is_kept = event->time >= builder->kept.from && event->time <= builder->kept.to;
	if (event->kind == EVENT_SAMPLE && is_kept)
		history_add_sample(history, event, current, stack);
	else if (event->kind == EVENT_CONNECT && is_kept)
		vec_push(&history->connects,
		         (struct past_connect){event->time, current, event->connect});
	else if (event->kind != EVENT_SAMPLE && builder->parts & HISTORY_LOCK_WAITS)
		lock_log_add_event(&builder->lock_log, event, current, stack);
}

static void prefetch(const void *context, thread_id thread)
{
	const struct history *history = context;
	const struct thread_history *past =
		thread < history->threads.count ? &history->threads.items[thread] : NULL;
	if (!past || !past->intervals.count)
		return;
	prefetch_bytes(past->intervals.items + past->intervals.count,
	               3 * sizeof(struct past_interval));
	__builtin_prefetch(&history->wakeups.items[past->latest_wakeup]);
}

/* Where the wake events leave a waker out, the waits for locks may still give it away. */
static unsigned parts_for_wakers(const struct capture_info *info)
{
	if (can_deduce_wakers(info))
		return HISTORY_LOCK_WAITS | HISTORY_CPUS;
	return capture_source(info, EVENT_FUTEX_ENTER) && !capture_source(info, EVENT_WAKING)
	               ? HISTORY_LOCK_WAITS
	               : 0;
}

void history_builder_init(struct history_builder *builder, struct trace *trace, unsigned parts)
{
	unsigned kept = parts & ~HISTORY_RECENT;
	*builder = (struct history_builder){
		.parts = kept ? (kept & ~HISTORY_WAKERS) | parts_for_wakers(trace->info) : 0,
		.disks = {.deliver = add_request, .context = &builder->history},
		.kept = ALL_TIME,
		.lock_log = {.trace = trace},
	};
	bool keeps_cpus =
		builder->parts & HISTORY_CPUS || (builder->parts && parts & HISTORY_RECENT);
	cpu_log_init(&builder->cpus, trace,
	             keeps_cpus                         ? CPUS_WHOLE
	             : parts & HISTORY_RECENT_OCCUPANTS ? CPUS_RECENT_OCCUPANTS
	             : parts & HISTORY_RECENT_CPUS      ? CPUS_RECENT
	                                                : CPUS_UNWATCHED);
	if (trace->cpus)
		throttle_count_observe(trace->cpus);
	history_init(&builder->history, trace);
	if (!builder->parts)
		return;
	trace->history = &builder->history;
	lock_log_expect_threads(&builder->lock_log);
	trace_add_prefetcher(trace, (struct prefetcher){prefetch, &builder->history});
	trace_expect_items(trace, &builder->history.threads);
	trace_observe(trace, (struct observer){HISTORY_STACKS, on_interval, on_event, builder});
}

void history_builder_deinit(struct history_builder *builder)
{
	wait_table_deinit(&builder->lock_waits);
	block_tracker_deinit(&builder->disks);
	lock_log_deinit(&builder->lock_log);
	history_deinit(&builder->history);
	cpu_log_deinit(&builder->cpus);
}

static void add_wakers_of_locks(struct history *history, const struct lock_log *log)
{
	VEC_EACH (wait, &log->waits) {
		if (wait->ending != ENDED_BY_THREAD)
			continue;
		comm_id comm = scheduler_thread(history->trace->scheduler, wait->waker)->comm;
		history_add_waker(history, wait->thread, wait->end,
		                  (struct waker){wait->is_deduced ? WAKER_DEDUCED : WAKER_RECORDED,
		                                 wait->waker, comm, wait->wake_stack});
	}
}

void history_builder_finish(struct history_builder *builder)
{
	cpu_log_finish(&builder->cpus);
	if (!builder->parts)
		return;
	struct history *history = &builder->history;
	struct trace *trace = history->trace;
	uint32_t thread_count = scheduler_thread_count(trace->scheduler);
	if (thread_count)
		vec_slot(&history->threads, thread_count - 1);
	/* What is built next then takes the room that these had grown into. */
	VEC_EACH (past, &history->threads)
		if (past->intervals.count)
			vec_trim(&past->intervals);
	find_awaited_children(history);
	if (!(builder->parts & HISTORY_LOCK_WAITS))
		return;

	lock_log_finish(&builder->lock_log);
	wait_table_build(&builder->lock_waits, &builder->lock_log, history,
	                 &builder->cpus.occupancy);
	if (parts_for_wakers(trace->info))
		add_wakers_of_locks(history, &builder->lock_log);
	if (can_deduce_wakers(trace->info))
		deduce_senders(history, &builder->cpus.occupancy);
}
