#include "analyses/delays/cause_tally.h"
#include "model/needs.h"
#include "overall.h"

/* A larger history is read in part: each short interval that is read stands for those skipped. */
enum { INTERVALS_READ = 1 << 17 };

/* Any machine makes a thread wait this long for a CPU. */
#define ORDINARY_QUEUEING_NS NS_PER_MS

/* Waiting for a CPU is ordinary enough to need larger parts than other causes. */
#define CPU_SHARE_OF_WORK 0.3
#define OWN_CROWD_SHARE_OF_WORK 0.45
enum { CPU_PART_OF_WINDOW = NOTABLE_PART_OF_WINDOW / 2 };

/* The kernel's default period for quotas, and how far a wait's end may stray from it. */
#define USUAL_PERIOD_NS (100 * NS_PER_MS)
#define PERIOD_TOLERANCE_NS (8 * NS_PER_MS)
enum { LEAST_REGULAR_WAITS = 4 };

enum { NICE_ZERO = 120 };

struct examination {
	struct delays *delays;
	struct cause_tally tally;
	struct examined_capture capture;
	uint64_t *working_ns, *unexplained_ns; /* by role */
	bool has_reasons;
	struct time_slice slice; /* being explained */
};

static void examination_deinit(struct examination *examination)
{
	cause_tally_deinit(&examination->tally);
	free(examination->working_ns);
	free(examination->unexplained_ns);
}

/* A thread has no complaint if it waits briefly, or behind its own server, or was made to yield. */
static bool is_ordinary_queueing(const struct delays *delays, const struct root *root)
{
	const struct thread_history *past = &delays->history->threads.items[root->slice.thread];
	if (root->slice.interval->end - interval_start(past, root->slice.interval) <
	    ORDINARY_QUEUEING_NS)
		return true;
	if (root->culprit != NO_THREAD &&
	    parties_is_client(&delays->parties, root->slice.thread, root->culprit))
		return true;
	const struct cpu_log *cpus = delays->history->trace->cpus;
	int32_t own = cpu_log_priority(cpus, root->slice.thread, root->slice.start);
	bool yields = own != UNKNOWN_PRIORITY && (own > NICE_ZERO || own < FIRST_NORMAL_PRIORITY);
	return yields && root->lock == NO_ID && root->culprit != NO_THREAD &&
	       cpu_log_priority(cpus, root->culprit, root->slice.start) < own;
}

static void add_root(void *context, const struct root *root)
{
	struct examination *examination = context;
	struct examined_capture *capture = &examination->capture;
	role_id role = examination->delays->parties.of_thread[examination->slice.thread].role;
	bool is_lock = root->lock != NO_ID || root->kind == CAUSE_LOCK;
	if (root->sense == SENSE_IDLE && !is_lock) {
		capture->idle_ns += root->ns;
		return;
	}
	*(root->sense == SENSE_RUNNING     ? &capture->running_ns
	  : root->sense == SENSE_RUNNABLE  ? &capture->runnable_ns
	  : root->sense == SENSE_UNCERTAIN ? &capture->unknown_ns
	                                   : &capture->waiting_ns) += root->ns;
	examination->working_ns[role] += root->ns;
	examination->unexplained_ns[role] +=
		root->sense == SENSE_UNEXPLAINED && !is_lock ? root->ns : 0;

	/* A child's stalls are its own, and a socket's silence may be idleness. */
	if (root->kind > CAUSE_DEPENDENCY ||
	    (root->sense == SENSE_CHILD && root->kind != CAUSE_DEPENDENCY) ||
	    root->sense == SENSE_REMOTE)
		return;
	if (root->kind != CAUSE_CPU_CONTENTION || !is_ordinary_queueing(examination->delays, root))
		cause_tally_add(&examination->tally, &examination->slice, root);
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
}

static void examine_threads(struct examination *examination)
{
	struct delays *delays = examination->delays;
	struct history *history = delays->history;
	uint64_t intervals = 0, span_ns = 0;
	for (thread_id id = 0; id < history->threads.count; id++) {
		const struct thread_history *past = &history->threads.items[id];
		if (!counts_as_victim(delays, id))
			continue;
		*(past->intervals.count ? &examination->capture.threads
		                        : &examination->capture.silent_threads) += 1;
		intervals += past->intervals.count;
		span_ns += window_clip(delays->query->window, past->start, past->end);
	}
	uint64_t shortest_ns =
		intervals > INTERVALS_READ ? MIN(span_ns / INTERVALS_READ, NOTABLE_WAIT_NS) : 0;
	for (thread_id id = 0; id < history->threads.count; id++)
		if (counts_as_victim(delays, id))
			examine_thread(examination, id, shortest_ns);
}

static bool is_notable(const struct examination *examination, enum cause_kind kind, role_id role,
                       uint64_t ns)
{
	uint64_t window_ns = examination->capture.end - examination->capture.start;
	/* A limit that is reached is a fault however much else the threads did. */
	uint64_t least_ns =
		kind == CAUSE_THROTTLED ? 0 : examination->working_ns[role] / NOTABLE_PART_OF_WORK;
	if (kind == CAUSE_CPU_CONTENTION)
		least_ns = (uint64_t)(CPU_SHARE_OF_WORK * (double)examination->working_ns[role]);
	least_ns = MAX(least_ns, kind == CAUSE_CPU_CONTENTION
	                                 ? window_ns / CPU_PART_OF_WINDOW
	                                 : MIN(window_ns / NOTABLE_PART_OF_WINDOW, NOTABLE_SUM_NS));
	return ns >= MAX(least_ns, LEAST_DELAY_NS);
}

static bool is_real_time(const struct delays *delays, const struct tallied_victim *victim)
{
	return cpu_log_priority(delays->history->trace->cpus, victim->thread, victim->worst_start) <
	       FIRST_NORMAL_PRIORITY;
}

/* Whether its worst wait, or its urgency, makes it a victim however little it lost in all. */
static bool suffered_acutely(const struct examination *examination, enum cause_kind kind,
                             const struct tallied_victim *victim)
{
	struct delays *delays = examination->delays;
	if (is_real_time(delays, victim) &&
	    victim->ns >=
	            MAX(LEAST_DELAY_NS,
	                examination->working_ns[delays->parties.of_thread[victim->thread].role] /
	                        NOTABLE_PART_OF_WORK))
		return true;
	/* The index of locks has already judged that the wait is too long. */
	if (kind == CAUSE_HANG)
		return victim->worst_ns >= LEAST_DELAY_NS;
	if (kind != CAUSE_CPU_CONTENTION || victim->worst_ns < NOTABLE_WAIT_NS)
		return victim->worst_ns >= NOTABLE_WAIT_NS;

	/* Equals take turns, so one that seems to keep the CPU this long was frozen by a
	 * hypervisor. */
	uint64_t middle = victim->worst_start + (victim->worst_end - victim->worst_start) / 2;
	struct history_cursor cursor =
		history_seek(delays->history, victim->thread, middle, middle + 1);
	struct time_slice slice;
	if (!history_next(&cursor, &slice) || !state_is_runnable(slice.interval->state))
		return false;
	thread_id front = history_runnable_at(delays->history, &slice, middle).occupant;
	const struct cpu_log *cpus = delays->history->trace->cpus;
	return front != NO_THREAD && cpu_log_priority(cpus, front, middle) <
	                                     cpu_log_priority(cpus, victim->thread, middle);
}

/* Leaves out the victims of roles that lost little. Returns whether any is left. */
static bool keep_notable_victims(struct examination *examination, const struct tallied_cause *cause)
{
	const struct party *parties = examination->delays->parties.of_thread;
	SCOPED(int_map) lost_ns = {0}, has_long_wait = {0};
	VEC_EACH (place, &cause->victims) {
		const struct tallied_victim *victim = &examination->tally.victims.items[*place];
		role_id role = parties[victim->thread].role;
		int_map_set(&lost_ns, role, int_map_get(&lost_ns, role) + victim->ns);
		if (suffered_acutely(examination, cause->kind, victim))
			int_map_set(&has_long_wait, role, 1);
	}
	bool has_victim = false;
	VEC_EACH (place, &cause->victims) {
		struct tallied_victim *victim = &examination->tally.victims.items[*place];
		role_id role = parties[victim->thread].role;
		victim->is_left_out =
			!int_map_get(&has_long_wait, role) &&
			!is_notable(examination, cause->kind, role, int_map_get(&lost_ns, role));
		has_victim |= !victim->is_left_out;
	}
	return has_victim;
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

/* A program with more threads than CPUs queues behind itself whenever it is busy. */
static bool is_mild_crowding(const struct examination *examination,
                             const struct diagnosis *diagnosis)
{
	const struct cause *cause = &diagnosis->cause;
	if (cause->kind != CAUSE_CPU_CONTENTION || cause->culprit.thread == NO_THREAD)
		return false;
	const struct party *parties = examination->delays->parties.of_thread;
	role_id role = parties[cause->culprit.thread].role;
	VEC_EACH (victim, &diagnosis->victims)
		if (parties[victim->thread].role != role)
			return false;
	return (double)cause->delay_ns <
	       OWN_CROWD_SHARE_OF_WORK * (double)examination->working_ns[role];
}

/* A supervisor waits for its children all day, so they are listed only where nothing else is
 * awaited. */
static void add_diagnoses(struct examination *examination, const struct disk_use *disks,
                          struct diagnosis_report *report)
{
	bool has_other_answer = false;
	for (int of_children = 0; of_children <= !has_other_answer; of_children++) {
		for (uint32_t index = 0; index < examination->tally.causes.count; index++) {
			const struct tallied_cause *cause = &examination->tally.causes.items[index];
			if (cause->is_of_children != of_children ||
			    !keep_notable_victims(examination, cause))
				continue;
			struct diagnosis diagnosis = {
				.cause = cause_tally_judge(&examination->tally, index,
			                                   &report->strings),
				.capture = report->captures.count};
			list_victims(examination, cause, &diagnosis, &report->strings);
			if (is_mild_crowding(examination, &diagnosis)) {
				vec_deinit(&diagnosis.victims);
				continue;
			}
			add_details(examination, disks, &diagnosis, &report->strings);
			vec_push(&report->diagnoses, diagnosis);
			has_other_answer = true;
		}
	}
}

static void add_limits(struct examination *examination)
{
	struct delays *delays = examination->delays;
	struct trace *trace = delays->history->trace;
	struct examined_capture *capture = &examination->capture;
	uint64_t unexplained_ns = 0;
	for (role_id role = 0; role < interner_count(&delays->parties.roles); role++)
		if (is_notable(examination, CAUSE_UNKNOWN, role, examination->unexplained_ns[role]))
			unexplained_ns += examination->unexplained_ns[role];
	if (unexplained_ns)
		findings_need(trace->findings, "unexplained-waits",
		              capture_has_stacks(trace->info, SWITCH_STACKS) ? 0 : NEED_STACKS,
		              "%s of uninterruptible waiting has no known reason: it may be for a "
		              "disk, memory or a kernel lock",
		              format_duration(unexplained_ns).text);
	size_t known = trace->findings->list.count;
	lock_index_add_limits(delays->locks, delays->query, trace->findings);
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
	size_t role_count = interner_count(&delays->parties.roles);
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
		.working_ns = NEW_ARRAY(uint64_t, role_count),
		.unexplained_ns = NEW_ARRAY(uint64_t, role_count),
	};
	examination.capture.end = MAX(examination.capture.end, examination.capture.start);
	examine_threads(&examination);
	add_diagnoses(&examination, disks, report);
	add_limits(&examination);
	list_hottest(delays, &examination.capture, &report->strings);
	vec_push(&report->captures, examination.capture);
	diagnosis_report_sort(report);
}
