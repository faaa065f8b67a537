#include "analyses/durations.h"

#include "base/buffer.h"
#include "model/cgroup_name.h"
#include "sched/block_io.h"
#include "trace/trust.h"

/* One duration, or the part of it that was recorded. */
struct measurement {
	uint64_t start, end;
	thread_id thread; /* may be NO_THREAD */
	int32_t cpu;
	uint32_t class; /* the CPU, reason or device that it is grouped by, else 0 */
	enum { EXACT, AT_LEAST, UNKNOWN_LENGTH } certainty;
};

/* A thread's name, and so whether it is selected, is known only at the end. */
struct tally {
	thread_id thread;
	uint32_t class;
	struct group group;
};

/* With many threads each measurement would miss the cache, so they are counted thread by thread. */
enum { PENDING_PER_THREAD = 16 };

struct durations {
	struct trace *trace;
	enum quantity of;
	enum grouping by;
	VEC(struct tally) tallies;
	VEC(struct measurement) pending;
	struct int_map tally_numbers; /* by thread and class */
	struct block_tracker block_tracker;
	bool wait_is_wanted; /* in any of its intervals so far */
};

unsigned durations_evidence(enum quantity of)
{
	if (of == OF_BLOCK_IO)
		return 0;
	bool needs_wakeups = of == OF_WOKEN || of == OF_RUNNABLE || of == OF_BLOCKED;
	return EVIDENCE_STATES | (needs_wakeups ? EVIDENCE_SPLIT : 0);
}

static struct tally *tally_for(struct durations *durations, const struct measurement *measurement)
{
	uint64_t key = pair_key(measurement->thread, measurement->class);
	size_t number = int_map_place(&durations->tally_numbers, key);
	if (number == durations->tallies.count)
		vec_push(&durations->tallies, (struct tally){.thread = measurement->thread,
		                                             .class = measurement->class});
	return &durations->tallies.items[number];
}

static void record(struct durations *durations, const struct measurement *measurement)
{
	const struct trace *trace = durations->trace;
	uint64_t ns = trace_clip(trace, measurement->start, measurement->end);
	bool is_inside = measurement->start >= trace->from && measurement->end <= trace->to;
	if (!ns && !is_inside)
		return;

	struct group *group = &tally_for(durations, measurement)->group;
	if (measurement->certainty == EXACT && is_inside) {
		if (!group->histogram.count || ns > group->histogram.max_ns)
			group->worst = (struct incident){.start_ns = measurement->start,
			                                 .cpu = measurement->cpu};
		histogram_add(&group->histogram, ns);
	} else {
		group->censored++;
		if (measurement->certainty != UNKNOWN_LENGTH)
			group->censored_max_ns = MAX(group->censored_max_ns, ns);
	}
}

static void record_pending(struct durations *durations)
{
	size_t threads = scheduler_thread_count(durations->trace->scheduler);
	AUTO_FREE uint32_t *next = NEW_ARRAY(uint32_t, threads + 1);
	AUTO_FREE uint32_t *order = NEW_ARRAY(uint32_t, durations->pending.count);
	VEC_EACH (measurement, &durations->pending)
		next[measurement->thread + 1]++;
	for (size_t thread = 1; thread < threads; thread++)
		next[thread] += next[thread - 1];
	for (uint32_t i = 0; i < durations->pending.count; i++)
		order[next[durations->pending.items[i].thread]++] = i;
	for (size_t i = 0; i < durations->pending.count; i++)
		record(durations, &durations->pending.items[order[i]]);
	durations->pending.count = 0;
}

static void record_soon(struct durations *durations, const struct measurement *measurement)
{
	vec_push(&durations->pending, *measurement);
	if (durations->pending.count / PENDING_PER_THREAD >=
	    scheduler_thread_count(durations->trace->scheduler))
		record_pending(durations);
}

static void on_request(void *context, const struct block_request *request)
{
	struct durations *durations = context;
	struct measurement measurement = {
		.start = request->start,
		.end = request->end,
		.thread = request->issuer,
		.cpu = request->cpu,
		.certainty = request->is_complete ? EXACT : UNKNOWN_LENGTH,
	};
	if (durations->by == BY_DEVICE)
		measurement.class = request->device;
	else if (durations->by == BY_CPU)
		measurement.class = request->cpu;
	record(durations, &measurement);
}

struct durations *durations_create(struct trace *trace, enum quantity of, enum grouping by)
{
	struct durations *durations = NEW(struct durations);
	*durations = (struct durations){
		.trace = trace,
		.of = of,
		.by = by,
		.block_tracker = {.deliver = on_request, .context = durations},
	};
	return durations;
}

void durations_destroy(struct durations *durations)
{
	if (!durations)
		return;
	VEC_EACH (tally, &durations->tallies)
		histogram_deinit(&tally->group.histogram);
	vec_deinit(&durations->tallies);
	vec_deinit(&durations->pending);
	int_map_deinit(&durations->tally_numbers);
	block_tracker_deinit(&durations->block_tracker);
	free(durations);
}

/* The STATE_BITs of the states that an interval is in, or that it hides. */
static unsigned states_within(const struct interval *interval)
{
	if (interval->state != STATE_UNSPLIT && interval->state != STATE_UNCERTAIN)
		return STATE_BIT(interval->state);
	if (interval->task_state == TASK_RUNNABLE)
		return STATE_BIT(STATE_PREEMPTED);
	if (!interval->begins_wait)
		return STATE_BIT(STATE_WOKEN);
	return STATE_BIT(STATE_BLOCKED) |
	       (interval->ends_wait && !interval->is_open ? STATE_BIT(STATE_WOKEN) : 0);
}

/* Without names for its kernel frames a wait has no reason, which the stacks' report will say. */
static enum wait_reason reason_of(struct trace *trace, const struct interval *interval)
{
	if (interval->stack != NO_STACK)
		stacks_account(trace->stacks, interval->stack,
		               trace_clip_interval(trace, interval));
	return trace_reason(trace, interval->stack, interval->task_state);
}

static struct measurement measure(struct durations *durations, const struct interval *interval)
{
	struct measurement measurement = {
		.start = interval->start,
		.end = interval->end,
		.thread = interval->thread,
		.cpu = interval->cpu,

	};
	if (durations->by == BY_REASON)
		measurement.class = reason_of(durations->trace, interval);
	else if (durations->by == BY_CPU)
		measurement.class = interval->cpu;
	return measurement;
}

static void add_state(struct durations *durations, const struct interval *interval)
{
	static const unsigned states_of[QUANTITY_COUNT] = {
		[OF_WOKEN] = STATE_BIT(STATE_WOKEN),
		[OF_PREEMPTED] = STATE_BIT(STATE_PREEMPTED),
		[OF_RUNNABLE] = STATE_BIT(STATE_WOKEN) | STATE_BIT(STATE_PREEMPTED),
		[OF_BLOCKED] = STATE_BIT(STATE_BLOCKED),
		[OF_RUNNING] = STATE_BIT(STATE_RUNNING),
	};
	unsigned states = states_of[durations->of];
	if (!(states_within(interval) & states) || !trace_keeps_wait(durations->trace, interval))
		return;
	struct measurement measurement = measure(durations, interval);
	if (!(STATE_BIT(interval->state) & states) || interval->is_undated)
		measurement.certainty = UNKNOWN_LENGTH;
	else if (!interval->is_complete)
		measurement.certainty = AT_LEAST;
	record_soon(durations, &measurement);
}

static void add_part_of_wait(struct durations *durations, const struct interval *interval)
{
	if (interval->begins_wait)
		durations->wait_is_wanted = false;
	durations->wait_is_wanted |= trace_keeps_wait(durations->trace, interval);
	if (!interval->ends_wait || !durations->wait_is_wanted)
		return;

	struct measurement measurement = measure(durations, interval);
	measurement.start = interval->end - MIN(interval->wait_ns, interval->end);
	if (interval->state == STATE_UNCERTAIN || interval->is_undated)
		measurement.certainty = UNKNOWN_LENGTH;
	else if (!interval->wait_is_complete)
		measurement.certainty = interval->is_open ? AT_LEAST : UNKNOWN_LENGTH;
	record_soon(durations, &measurement);
}

void durations_add_interval(struct durations *durations, const struct interval *interval)
{
	if (durations->of != OF_OFFCPU)
		add_state(durations, interval);
	else if (interval->state != STATE_RUNNING)
		add_part_of_wait(durations, interval);
}

void durations_add_event(struct durations *durations, const struct event *event, thread_id current)
{
	block_tracker_feed(&durations->block_tracker, event, current);
}

static void append_id(struct buffer *key, int32_t id)
{
	if (id == UNKNOWN_ID)
		buffer_puts(key, "[unknown]");
	else
		buffer_printf(key, "%d", id);
}

static void append_key(struct buffer *key, enum grouping by, uint32_t class,
                       const struct incident *owner)
{
	if (by == BY_COMM)
		buffer_puts(key, owner->comm ?: "[unknown]");
	else if (by == BY_TID)
		append_id(key, owner->tid);
	else if (by == BY_CPU)
		append_id(key, (int32_t) class);
	else if (by == BY_REASON)
		buffer_puts(key, reason_name(class));
	else if (by == BY_DEVICE)
		buffer_printf(key, "%u:%u", class >> 20, class & 0xfffff);
	else
		buffer_puts(key, "all");
}

static void add_tally(const struct durations *durations, const struct tally *tally,
                      struct distribution *distribution)
{
	const struct trace *trace = durations->trace;
	struct group group = tally->group;
	group.worst.host = trace->info->hostname;
	group.worst.pid = group.worst.tid = UNKNOWN_ID;
	if (tally->thread != NO_THREAD) {
		const struct thread *thread = scheduler_thread(trace->scheduler, tally->thread);
		group.worst.pid = thread->pid;
		group.worst.tid = thread->tid;
		group.worst.comm = scheduler_comm(trace->scheduler, thread->comm);
	}
	SCOPED(buffer) key = {0};
	if (durations->by == BY_CGROUP)
		buffer_puts(&key, (tally->thread == NO_THREAD ? NULL
		                                              : thread_cgroup(trace, tally->thread))
		                          ?: UNKNOWN_CGROUP);
	else
		append_key(&key, durations->by, tally->class, &group.worst);
	group.key = buffer_string(&key);
	group.comm = durations->by == BY_TID ? group.worst.comm : NULL;
	distribution_add(distribution, &group);
}

static bool is_selected(const struct durations *durations, thread_id thread)
{
	if (durations->of == OF_BLOCK_IO && !selection_limits_threads(durations->trace->selection))
		return true;
	return thread != NO_THREAD && trace_selects_thread(durations->trace, thread);
}

static struct error *require_block_events(const struct capture_info *info)
{
	const struct event_source *issues = capture_source(info, EVENT_BLOCK_ISSUE);
	const struct event_source *completions = capture_source(info, EVENT_BLOCK_COMPLETE);

	const char *lack;
	if (!issues || !completions)
		lack = "block I/O was not recorded from issue to completion";
	else if (issues->is_subsampled || completions->is_subsampled)
		lack = "block I/O was subsampled (-F and -c apply to every event)";
	else if (info->scope == SCOPE_TASKS && issues->samples && !completions->samples)
		lack = "completions of block I/O happen outside the recorded processes";
	else
		return NULL;

	return error_needing(NEED_BLOCK_IO | NEED_WHOLE_MACHINE | NEED_EVERY_EVENT,
	                     error_new("%s: %s", info->name, lack));
}

/* Around one command, a switch-in is recorded only where one of its threads hands over. */
static struct error *require_switch_ins(const struct capture_info *info, uint64_t complete,
                                        uint64_t censored)
{
	if (complete || !censored || info->scope != SCOPE_TASKS || info->has_switch_records)
		return NULL;
	return error_needing(
		NEED_SWITCH_INS,
		error_new("%s: switch-ins were not recorded, so no length is known", info->name));
}

struct error *durations_finish(struct durations *durations, struct distribution *distribution)
{
	const struct trace *trace = durations->trace;
	record_pending(durations);
	block_tracker_finish(&durations->block_tracker, scheduler_end_time(trace->scheduler));

	uint64_t complete = 0, censored = 0;
	unsigned __int128 total_ns = 0;
	VEC_EACH (tally, &durations->tallies) {
		if (!is_selected(durations, tally->thread))
			continue;
		complete += tally->group.histogram.count;
		censored += tally->group.censored;
		total_ns += tally->group.histogram.total_ns;
		add_tally(durations, tally, distribution);
	}
	if (total_ns >= UINT64_MAX)
		return error_new("%s: the total does not fit in 64 bits", trace->info->name);
	return durations->of == OF_BLOCK_IO ? require_block_events(trace->info)
	                                    : require_switch_ins(trace->info, complete, censored);
}
