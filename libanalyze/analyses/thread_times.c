#include "analyses/thread_times.h"

enum { NAMED_SHARE = 10 };

struct thread_waiting {
	struct runnable_split split;
	struct majority front, cpus; /* a thread; a pair of the own CPU and an idle one */
	enum throttle_evidence evidence;
};

/* Time that may turn out to have been throttling. It has no padding, being a key. */
struct suspected_key {
	thread_id thread;
	uint32_t suspicion;
	enum runnable_cause cause;
	uint32_t may_be_throttling;
};

struct dividing {
	struct thread_times *times;
	thread_id thread;
	uint64_t pinned_ns, cpus; /* the last pair stands for the whole wait */
};

void thread_times_deinit(struct thread_times *times)
{
	vec_deinit(&times->threads);
	interner_deinit(&times->suspected_keys);
	vec_deinit(&times->suspected_ns);
}

static struct thread_waiting *add_time(struct thread_times *times, thread_id thread,
                                       const struct runnable_share *share, uint64_t ns)
{
	struct thread_waiting *waiting = vec_slot(&times->threads, thread);
	runnable_split_add(&waiting->split, share, ns);
	waiting->evidence = MAX(waiting->evidence, share->evidence);
	return waiting;
}

static void add_share(void *context, const struct runnable_share *share)
{
	struct dividing *dividing = context;
	struct thread_times *times = dividing->times;
	uint64_t ns = share->end - share->start;
	if (share->suspicion) {
		struct suspected_key key = {dividing->thread, share->suspicion, share->cause,
		                            share->may_be_throttling};
		*vec_slot(&times->suspected_ns, intern(&times->suspected_keys, BYTES_OF(key))) +=
			ns;
		return;
	}
	struct thread_waiting *waiting = add_time(times, dividing->thread, share, ns);
	if (share->occupant != NO_THREAD)
		majority_vote(&waiting->front, share->occupant, ns);
	if (share->cause == RUNNABLE_PINNED) {
		dividing->cpus = pair_key(share->cpu, share->idle_cpu);
		dividing->pinned_ns += ns;
	}
}

static void add_interval(void *context, const struct interval *interval)
{
	struct thread_times *times = context;
	const struct trace *trace = times->trace;
	if (!state_is_runnable(interval->state))
		return;
	/* A short wait is never throttled, and can only have been beside an idle CPU. */
	if (interval->end - interval->start < SHORTEST_IDLE_SPAN_NS &&
	    !cpu_log_spare(trace->cpus, interval->start, interval->end).ns)
		return;
	struct queued_time queued = queued_time_of(interval);
	struct dividing dividing = {.times = times, .thread = interval->thread};
	cpu_log_divide(trace->cpus, &queued, (struct window){trace->from, trace->to}, add_share,
	               &dividing);
	if (dividing.pinned_ns)
		majority_vote(&times->threads.items[interval->thread].cpus, dividing.cpus,
		              dividing.pinned_ns);
}

void thread_times_observe(struct thread_times *times)
{
	trace_expect_items(times->trace, &times->threads);
	trace_observe(times->trace,
	              (struct observer){.on_interval = add_interval, .context = times});
}

static void settle_suspicions(struct thread_times *times)
{
	for (uint32_t id = 0; id < times->suspected_ns.count; id++) {
		const struct suspected_key *key =
			(const void *)interner_key(&times->suspected_keys, id).data;
		struct runnable_share share = {.cause = key->cause,
		                               .suspicion = key->suspicion,
		                               .may_be_throttling = key->may_be_throttling};
		cpu_log_settle(times->trace->cpus, &share);
		add_time(times, key->thread, &share, times->suspected_ns.items[id]);
	}
}

static struct usual_wait usual_wait_of(const struct trace *trace,
                                       const struct thread_waiting *waiting, struct arena *strings)
{
	struct usual_wait usual = {
		.cpu = UNKNOWN_ID, .idle_cpu = UNKNOWN_ID, .evidence = waiting->evidence};
	/* A thread is named only if it surely had a fair part of the time. */
	const uint64_t *ns = waiting->split.ns;
	if (majority_sure_votes(&waiting->front) >
	    (ns[RUNNABLE_PINNED] + ns[RUNNABLE_CONTENDED]) / NAMED_SHARE) {
		usual.front = arena_string(
			strings,
			thread_actor(trace, majority_leader(&waiting->front).candidate).comm);
		usual.front_cgroup = arena_string(
			strings, thread_cgroup(trace, majority_leader(&waiting->front).candidate));
	}
	if (majority_leader(&waiting->cpus).votes) {
		usual.cpu = (int32_t)(majority_leader(&waiting->cpus).candidate >> 32);
		usual.idle_cpu = (int32_t)majority_leader(&waiting->cpus).candidate;
	}
	return usual;
}

static struct thread_summary summarize(struct thread_times *times, thread_id id,
                                       struct arena *strings)
{
	const struct trace *trace = times->trace;
	const struct thread *thread = scheduler_thread(trace->scheduler, id);
	const struct thread_waiting *waiting = vec_slot(&times->threads, id);
	struct thread_totals totals = trace_thread_totals(trace, id);
	struct thread_summary summary = {
		.pid = thread->pid,
		.tid = thread->tid,
		.global_tid = thread->global_tid,
		.comm = arena_string(strings, scheduler_comm(trace->scheduler, thread->comm)),
		.cgroup = arena_string(strings, thread_cgroup(trace, id)),
		.voluntary = totals.voluntary,
		.involuntary = totals.involuntary,
		.thread_count = 1,
		.runnable = waiting->split,
		.interruption = interrupts_total(&trace->cpus->interrupts, id),
		.usual = usual_wait_of(trace, waiting, strings),
	};
	summary.interruption.handler = arena_string(strings, summary.interruption.handler);
	memcpy(summary.ns, totals.ns, sizeof summary.ns);
	uint64_t *causes = summary.runnable.ns;
	causes[RUNNABLE_UNKNOWN] = states_runnable(totals.ns);
	for (int cause = RUNNABLE_UNKNOWN + 1; cause < RUNNABLE_CAUSE_COUNT; cause++)
		causes[RUNNABLE_UNKNOWN] -= causes[cause];
	return summary;
}

static void add_throttlings(const struct trace *trace, struct thread_summaries *summaries)
{
	SCOPED(interner) selected = {0};
	for (thread_id id = 0; id < scheduler_thread_count(trace->scheduler); id++) {
		if (!trace_selects_thread(trace, id))
			continue;
		intern(&selected, BYTES_OF(scheduler_thread(trace->scheduler, id)->pid));
		/* A limit holds for the cgroups below it too. */
		for (struct slice path = slice_of(thread_cgroup(trace, id) ?: ""); path.length;
		     path.length--)
			if (!path.data[path.length] || path.data[path.length] == '/')
				intern(&selected, path);
	}
	VEC_EACH (throttling, &trace->cpus->throttlings.list) {
		struct throttling kept = *throttling;
		if (interner_find(&selected, kept.cgroup ? slice_of(kept.cgroup)
		                                         : BYTES_OF(kept.pid)) == NO_ID)
			continue;
		kept.cgroup = arena_string(&summaries->strings, kept.cgroup);
		kept.comm = arena_string(&summaries->strings, kept.comm);
		vec_push(&summaries->throttlings.list, kept);
	}
}

void thread_times_finish(struct thread_times *times, struct thread_summaries *summaries)
{
	const struct trace *trace = times->trace;
	settle_suspicions(times);
	unsigned insights = cpu_log_insights(trace->cpus);
	struct runnable_split doubtful = {0};
	for (thread_id id = 0; id < scheduler_thread_count(trace->scheduler); id++) {
		if (!trace_selects_thread(trace, id))
			continue;
		struct thread_summary summary = summarize(times, id, &summaries->strings);
		summary.place = summaries->list.count;
		summary.insights = insights;
		if (summary_is_short_of_cpu(&summary) &&
		    runnable_may_be_throttling(&summary.runnable))
			doubtful.maybe_throttled_ns += summary.runnable.maybe_throttled_ns;
		vec_push(&summaries->list, summary);
	}
	add_throttlings(trace, summaries);
	cpu_log_advise(trace->cpus, &doubtful, trace->findings);
}
