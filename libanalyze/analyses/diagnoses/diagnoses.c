#include "base/weighed_id.h"
#include "bursts.h"
#include "model/needs.h"
#include "notability.h"
#include "overall.h"
#include "unanswered.h"

/* A larger history is read in part: each short interval that is read stands for those skipped. */
enum { INTERVALS_READ = 1 << 17, LEAST_READ_OF_THREAD = 64 };

/* The kernel's default period for quotas, and how far a wait's end may stray from it. */
#define USUAL_PERIOD_NS (100 * NS_PER_MS)
#define PERIOD_TOLERANCE_NS (8 * NS_PER_MS)
enum { LEAST_REGULAR_WAITS = 4 };

/* Each costs another look at part of the history. */
enum { MAX_BURSTS = 4 };

struct examination {
	struct delays *delays;
	struct cause_tally tally;
	struct examined_capture capture;
	struct yardstick yardstick;
	struct role_times unexplained;
	struct losses_in_time losses;
	uint64_t working_ns, unexplained_ns; /* of the thread being examined */
	uint64_t outside_ns; /* counted as idle, but ended by something that was not recorded */
	bool has_reasons, has_stacks;
	struct time_slice slice; /* being explained */
};

static void examination_deinit(struct examination *examination)
{
	cause_tally_deinit(&examination->tally);
	yardstick_deinit(&examination->yardstick);
	role_times_deinit(&examination->unexplained);
	losses_in_time_deinit(&examination->losses);
}

/* A request and a reply look alike when their sender was not recorded. */
static bool awaits_outsider(struct history *history, const struct past_interval *wait)
{
	if (!history_ended_outside(history, wait))
		return false;
	enum wait_reason reason = history_reason(history, wait);
	return (reason == REASON_POLL || reason == REASON_NET) &&
	       trace_wait_purpose(history->trace, wait->stack, wait->task_state) != PURPOSE_ACCEPT;
}

static void add_root(void *context, const struct root *root)
{
	struct examination *examination = context;
	struct examined_capture *capture = &examination->capture;
	bool is_lock = root->lock != NO_ID || root->kind == CAUSE_LOCK;
	bool awaits_nobody = root->sense == SENSE_REPLY && root->kind == CAUSE_UNKNOWN &&
	                     examination->slice.interval->is_open;
	if (root->lock != NO_ID)
		yardstick_add_lock_wait(&examination->yardstick, root);
	if (root->is_idle || awaits_nobody || (root->sense == SENSE_IDLE && !is_lock)) {
		capture->idle_ns += root->ns;
		if (awaits_outsider(examination->delays->history, examination->slice.interval))
			examination->outside_ns += root->ns;
		return;
	}
	*(root->sense == SENSE_RUNNING     ? &capture->running_ns
	  : root->sense == SENSE_RUNNABLE  ? &capture->runnable_ns
	  : root->sense == SENSE_UNCERTAIN ? &capture->unknown_ns
	                                   : &capture->waiting_ns) += root->ns;
	examination->working_ns += root->ns;
	examination->unexplained_ns += root->sense == SENSE_UNEXPLAINED && !is_lock ? root->ns : 0;

	/* A child's stalls are its own. */
	if (root->kind > CAUSE_DEPENDENCY ||
	    (root->sense == SENSE_CHILD && root->kind != CAUSE_DEPENDENCY))
		return;
	if (root->kind == CAUSE_CPU_CONTENTION &&
	    is_ordinary_queueing(&examination->yardstick, root))
		return;
	const struct time_slice *slice = &examination->slice;
	uint32_t victim = cause_tally_add(&examination->tally, slice, root);
	losses_in_time_add(&examination->losses, victim,
	                   slice->start + (slice->end - slice->start) / 2, root->ns);
}

static void examine_thread(struct examination *examination, thread_id thread, uint64_t shortest_ns)
{
	struct delays *delays = examination->delays;
	struct history_cursor cursor = query_seek(delays->query, thread);
	uint64_t skipped_ns[STATE_COUNT] = {0};
	struct time_slice last_skipped[STATE_COUNT];
	struct time_slice *slice = &examination->slice;
	while (history_next(&cursor, slice)) {
		enum thread_state state = slice->interval->state;
		uint64_t ns = slice->end - slice->start;
		if (ns < shortest_ns) {
			last_skipped[state] = *slice;
			if ((skipped_ns[state] += ns) < shortest_ns)
				continue;
			ns = skipped_ns[state];
			skipped_ns[state] = 0;
		}
		if (slice->interval->task_state == TASK_UNINTERRUPTIBLE &&
		    state_may_be_blocked(state))
			stacks_account(delays->history->trace->stacks, slice->interval->stack, ns);
		examination->has_stacks |= slice->interval->stack && state_may_be_blocked(state);
		examination->has_reasons |=
			slice->interval->stack &&
			slice->interval->task_state <= TASK_UNINTERRUPTIBLE &&
			history_reason(delays->history, slice->interval) != REASON_NONE;
		delays_explain(delays, slice, ns, FOLLOW_NEEDS, add_root, examination);
	}
	for (int state = 0; state < STATE_COUNT; state++) {
		if (!skipped_ns[state])
			continue;
		*slice = last_skipped[state];
		delays_explain(delays, slice, skipped_ns[state], FOLLOW_NEEDS, add_root,
		               examination);
	}
	role_times_add(&examination->yardstick.working, delays, thread, examination->working_ns);
	role_times_add(&examination->unexplained, delays, thread, examination->unexplained_ns);
	examination->working_ns = examination->unexplained_ns = 0;
}

static void examine_threads(struct examination *examination)
{
	struct delays *delays = examination->delays;
	struct history *history = delays->history;
	uint64_t intervals = 0;
	for (thread_id id = 0; id < history->threads.count; id++) {
		const struct thread_history *past = &history->threads.items[id];
		if (!counts_as_victim(delays, id))
			continue;
		*(past->intervals.count ? &examination->capture.threads
		                        : &examination->capture.silent_threads) += 1;
		intervals += past->intervals.count;
	}
	for (thread_id id = 0; id < history->threads.count; id++) {
		const struct thread_history *past = &history->threads.items[id];
		if (!counts_as_victim(delays, id) || !past->intervals.count)
			continue;
		uint64_t read = MAX(past->intervals.count * INTERVALS_READ / MAX(intervals, 1),
		                    LEAST_READ_OF_THREAD);
		struct thread_totals totals = trace_thread_totals(history->trace, id);
		examine_thread(examination, id,
		               read < past->intervals.count
		                       ? MIN(totals_span(&totals) / read, NOTABLE_WAIT_NS)
		                       : 0);
	}
}

static int longer_delay_first(const void *a, const void *b)
{
	const struct victim *left = a, *right = b;
	return COMPARE(right->delay_ns, left->delay_ns) ?: COMPARE(left->thread, right->thread);
}

static bool is_bystander(const struct delays *delays, thread_id victim, thread_id culprit)
{
	if (culprit == NO_THREAD)
		return true;
	const struct trace *trace = delays->history->trace;
	const char *cgroup = thread_cgroup(trace, culprit);
	if (cgroup && strcmp(cgroup, "/") != 0)
		return cgroup != thread_cgroup(trace, victim);
	return delays->parties.of_thread[victim].role != delays->parties.of_thread[culprit].role;
}

static void list_victims(struct examination *examination, const struct tallied_cause *cause,
                         struct diagnosis *diagnosis, struct arena *strings)
{
	VEC_EACH (place, &cause->victims) {
		const struct tallied_victim *tallied = &examination->tally.victims.items[*place];
		if (tallied->is_left_out)
			continue;
		struct victim victim = {
			thread_actor(examination->delays->history->trace, tallied->thread),
			tallied->thread, tallied->ns,
			is_bystander(examination->delays, tallied->thread,
		                     diagnosis->cause.culprit.thread)};
		victim.actor.comm = arena_string(strings, victim.actor.comm);
		vec_push(&diagnosis->victims, victim);
		victim.delay_ns = tallied->worst_ns;
		if (victim.delay_ns > diagnosis->worst.victim.delay_ns)
			diagnosis->worst = (struct worst_delay){victim, tallied->worst_start,
			                                        tallied->worst_end};
	}
	vec_sort(&diagnosis->victims, longer_delay_first);
}

/* Whether most of a thread's long waits for a CPU end one usual period apart. */
static bool waits_by_the_clock(const struct query *query, thread_id thread)
{
	uint64_t previous_end = 0, waits = 0, regular = 0;
	struct history_cursor cursor = query_seek(query, thread);
	for (struct time_slice slice; history_next(&cursor, &slice);) {
		if (!state_is_runnable(slice.interval->state) ||
		    slice.end - slice.start < 2 * PERIOD_TOLERANCE_NS)
			continue;
		waits++;
		regular += slice.end - previous_end + PERIOD_TOLERANCE_NS - USUAL_PERIOD_NS <=
		           2 * PERIOD_TOLERANCE_NS;
		previous_end = slice.end;
	}
	return regular >= LEAST_REGULAR_WAITS && regular > waits / 2;
}

static void add_details(struct examination *examination, const struct disk_use *disks,
                        struct diagnosis *diagnosis, struct arena *strings)
{
	const struct trace *trace = examination->delays->history->trace;
	struct cause *cause = &diagnosis->cause;
	struct short_text device = disk_use_device(disks, cause->culprit.thread);
	if (cause->kind == CAUSE_DISK && device.text[0])
		cause->subject = arena_string(strings, device.text);
	VEC_EACH (throttling, &trace->cpus->throttlings.list) {
		bool is_same = throttling->cgroup
		                       ? !strcmp(throttling->cgroup, cause->culprit.cgroup ?: "")
		                       : throttling->pid == cause->culprit.activity.actor.pid;
		if (cause->kind != CAUSE_THROTTLED || !is_same)
			continue;
		diagnosis->periods = MAX(diagnosis->periods, throttling->periods);
		diagnosis->period_ns = throttling->period_ns;
	}
	if (cause->kind == CAUSE_CPU_CONTENTION && cause->culprit.thread == NO_THREAD &&
	    trace->info->scope != SCOPE_SYSTEM)
		findings_need(trace->findings, "unknown-occupants", NEED_WHOLE_MACHINE,
		              "other programs were not recorded, so who had the CPU is not known");
	if (!cause->may_be_throttling)
		return;
	cpu_log_advise(trace->cpus, &(struct runnable_split){.maybe_throttled_ns = cause->delay_ns},
	               trace->findings);
	/* Regularity proves no throttling, but is reason enough not to blame whoever ran meanwhile.
	 */
	for (size_t i = 0; i < MIN(diagnosis->victims.count, LEAST_REGULAR_WAITS); i++) {
		if (!waits_by_the_clock(examination->delays->query,
		                        diagnosis->victims.items[i].thread))
			continue;
		cause->kind = CAUSE_CPU_CONTENTION;
		cause->evidence = KNOWN_FROM_REGULARITY;
		cause->culprit = (struct culprit){.activity.actor = thread_actor(trace, NO_THREAD),
		                                  .thread = NO_THREAD};
		cause->accomplices = NULL;
	}
}

/* Those of its victims that it does not list are marked as left out. */
static void add_diagnosis(struct examination *examination, uint32_t index,
                          const struct disk_use *disks, struct diagnosis_report *report)
{
	const struct tallied_cause *cause = &examination->tally.causes.items[index];
	if (is_idle_pool(&examination->yardstick, &examination->tally, index) ||
	    !keep_notable_victims(&examination->yardstick, &examination->tally, cause))
		return;
	struct diagnosis diagnosis = {
		.cause = cause_tally_judge(&examination->tally, index, &report->strings),
		.capture = report->captures.count};
	list_victims(examination, cause, &diagnosis, &report->strings);
	if (is_mild_crowding(&examination->yardstick, &diagnosis)) {
		vec_deinit(&diagnosis.victims);
		VEC_EACH (place, &cause->victims)
			examination->tally.victims.items[*place].is_left_out = true;
		return;
	}
	if (examination->yardstick.is_of_burst)
		diagnosis.burst = examination->delays->query->window;
	add_details(examination, disks, &diagnosis, &report->strings);
	vec_push(&report->diagnoses, diagnosis);
}

/* Looks again at the time in which a cause was worst for the victims that were left out. */
static void add_burst(struct examination *whole, uint32_t index, const struct disk_use *disks,
                      struct diagnosis_report *report)
{
	struct delays *delays = whole->delays;
	struct window burst = find_burst(&whole->losses, &whole->tally, index),
		      window = delays->query->window;
	if (burst.from == burst.to)
		return;
	delays->query->window = burst;
	SCOPED(examination)
	part = {.delays = delays,
	        .tally.delays = delays,
	        .yardstick = {.delays = delays, .is_of_burst = true}};
	examine_threads(&part);
	uint32_t same = cause_tally_same(&part.tally, &whole->tally, index);
	if (same < part.tally.causes.count) {
		VEC_EACH (place, &part.tally.causes.items[same].victims) {
			struct tallied_victim *victim = &part.tally.victims.items[*place];
			victim->is_left_out =
				cause_tally_lists(&whole->tally, index, victim->thread);
		}
		add_diagnosis(&part, same, disks, report);
	}
	delays->query->window = window;
}

static uint64_t left_out_ns(const struct cause_tally *tally, const struct tallied_cause *cause)
{
	uint64_t ns = 0;
	VEC_EACH (place, &cause->victims) {
		const struct tallied_victim *victim = &tally->victims.items[*place];
		ns += victim->is_left_out ? victim->ns : 0;
	}
	return ns;
}

static void add_diagnoses(struct examination *examination, const struct disk_use *disks,
                          struct diagnosis_report *report)
{
	const struct cause_tally *tally = &examination->tally;
	size_t earlier = report->diagnoses.count;
	AUTO_VEC VEC(struct weighed_id) unlisted = {0};
	for (uint32_t index = 0; index < tally->causes.count; index++) {
		const struct tallied_cause *cause = &tally->causes.items[index];
		if (!cause->is_of_children)
			add_diagnosis(examination, index, disks, report);
		uint64_t ns = left_out_ns(tally, cause);
		if (cause_is_stall(cause->kind) && ns >= LEAST_BURST_DELAY_NS)
			vec_push(&unlisted, (struct weighed_id){ns, index});
	}
	vec_sort(&unlisted, heavier_id_first);
	for (size_t i = 0; i < MIN(unlisted.count, MAX_BURSTS); i++)
		add_burst(examination, unlisted.items[i].id, disks, report);

	/* A supervisor waits for its children all day, so they are the answer of last resort. */
	for (size_t i = earlier; i < report->diagnoses.count; i++)
		if (!is_anonymous_crowding(&report->diagnoses.items[i].cause))
			return;
	for (uint32_t index = 0; index < tally->causes.count; index++)
		if (tally->causes.items[index].is_of_children)
			add_diagnosis(examination, index, disks, report);
}

static void add_limits(struct examination *examination, bool has_diagnoses)
{
	struct delays *delays = examination->delays;
	struct trace *trace = delays->history->trace;
	struct examined_capture *capture = &examination->capture;
	SCOPED(int_map) counted_roles = {0};
	for (thread_id id = 0; id < delays->history->threads.count; id++) {
		role_id role = delays->parties.of_thread[id].role;
		if (int_map_get(&counted_roles, role) ||
		    !is_notable_loss(&examination->yardstick, CAUSE_UNKNOWN,
		                     &examination->unexplained, id))
			continue;
		int_map_set(&counted_roles, role, 1);
		capture->unexplained_ns += int_map_get(&examination->unexplained.of_role, role);
	}
	uint64_t unexplained_ns = capture->unexplained_ns;
	if (examination->has_stacks && !examination->has_reasons)
		findings_add(trace->findings, "unresolved-symbols",
		             "give --kallsyms, a copy of that machine's /proc/kallsyms, or --pack",
		             "no kernel frame says why a thread waited, so disks, locks and "
		             "replies over sockets cannot be seen");
	if (unexplained_ns)
		findings_need(trace->findings, "unexplained-waits",
		              capture_has_stacks(trace->info, SWITCH_STACKS) ? 0 : NEED_STACKS,
		              "%s of uninterruptible waiting has no known reason: it may be for a "
		              "disk, memory or a kernel lock",
		              format_duration(unexplained_ns).text);
	size_t known = trace->findings->list.count;
	lock_index_add_limits(delays->locks, delays->query, trace->findings);
	report_unanswered_requests(delays, trace->findings);
	report_unread_output(delays, trace->findings);
	if (!has_diagnoses &&
	    examination->outside_ns >=
	            MAX(LEAST_DELAY_NS, examination->yardstick.window_ns / NOTABLE_PART_OF_WINDOW))
		findings_need(
			trace->findings, "unrecorded-peers", NEED_WHOLE_MACHINE,
			"%s of waiting counts as idle, but what ended it was not recorded: it "
			"may have been for a slow server, or for another process's lock",
			format_duration(examination->outside_ns).text);
	if (!capture->threads)
		findings_need(trace->findings, "silent-threads",
		              trace->info->scope == SCOPE_TASKS ? NEED_WHOLE_MACHINE : 0,
		              "none of the threads ran or woke: they are idle or hung, or other "
		              "processes do the work");
	capture->has_doubt =
		unexplained_ns || trace->findings->list.count > known ||
		capture->unknown_ns >
			(capture->running_ns + capture->runnable_ns + capture->waiting_ns) / 2;
	cpu_log_advise(trace->cpus, &(struct runnable_split){0}, trace->findings);
	capture->unchecked = unchecked_kinds(delays, examination->has_reasons);
}

void diagnose(struct delays *delays, const struct disk_use *disks, struct diagnosis_report *report)
{
	const struct trace *trace = delays->history->trace;
	SCOPED(examination)
	examination = {
		.delays = delays,
		.tally.delays = delays,
		.capture = {.name = arena_string(&report->strings, trace->info->name),
	                    .host = arena_string(&report->strings, trace->info->hostname),
	                    .start = MAX(scheduler_start_time(trace->scheduler),
	                                 delays->query->window.from),
	                    .end = MIN(scheduler_end_time(trace->scheduler),
	                               delays->query->window.to)},
		.yardstick.delays = delays,
	};
	examination.capture.end = MAX(examination.capture.end, examination.capture.start);
	examination.yardstick.window_ns = examination.capture.end - examination.capture.start;
	examination.losses.window =
		(struct window){examination.capture.start, examination.capture.end};
	examine_threads(&examination);
	size_t earlier = report->diagnoses.count;
	add_diagnoses(&examination, disks, report);
	add_limits(&examination, report->diagnoses.count > earlier);
	list_hottest(delays, &examination.capture, &report->strings);
	vec_push(&report->captures, examination.capture);
	diagnosis_report_sort(report);
}
