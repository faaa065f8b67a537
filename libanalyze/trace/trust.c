#include "trace/trust.h"

#include "base/text.h"
#include "model/snapshot.h"
#include "sched/coverage.h"

/*
 * Any capture has a few incomplete waits. Below these shares of the off-CPU time, they are no
 * finding. Unsplit time gets more room, since its total is right.
 */
#define NOTABLE_SHARE 0.01
#define NOTABLE_UNSPLIT_SHARE 0.05

/* Steal time is counted in ticks of 10 ms, and a virtual machine always has a little. */
#define NOTABLE_STEAL_SHARE 0.1
#define NOTABLE_STEAL_NS (100 * NS_PER_MS)

struct review {
	const struct trace *trace;
	struct coverage coverage;
	struct thread_totals totals;
	uint64_t recorder_ns[STATE_COUNT]; /* the recorder's own part of the totals */
	struct findings *findings;
};

static bool has_samples_of(const struct capture_info *info, enum event_kind kind)
{
	VEC_EACH (source, &info->sources)
		if (source->kind == kind && source->samples)
			return true;
	return false;
}

/* perf samples a bare `-e context-switches` by frequency, so that few waits get a stack. */
static bool has_stacks_of_every_wait(const struct capture_info *info)
{
	VEC_EACH (source, &info->sources)
		if (EVENT_BIT(source->kind) & SWITCH_STACKS && source->has_stacks &&
		    !source->is_subsampled)
			return true;
	return false;
}

static struct review begin_review(const struct trace *trace, struct findings *findings)
{
	struct review review = {.trace = trace,
	                        .findings = findings,
	                        .coverage = coverage_of(trace->info),
	                        .totals = trace_selected_totals(trace)};
	for (thread_id id = 0; id < scheduler_thread_count(trace->scheduler); id++) {
		comm_id comm = scheduler_thread(trace->scheduler, id)->comm;
		if (!trace_selects_thread(trace, id) ||
		    strcmp(scheduler_comm(trace->scheduler, comm), trace->info->recorder) != 0)
			continue;
		for (int state = 0; state < STATE_COUNT; state++)
			review.recorder_ns[state] += trace_thread_totals(trace, id).ns[state];
	}
	return review;
}

/* Returns whether the capture gives intervals at all. */
static bool check_switches(struct review *review)
{
	const struct capture_info *info = review->trace->info;
	const struct event_source *thinned = review->coverage.subsampled;
	if (thinned && thinned->kind == EVENT_SWITCH_SAMPLE)
		findings_need(review->findings, "subsampled", NEED_SWITCHES | NEED_EVERY_EVENT,
		              "%s was subsampled, so most switches are missing and no wait can be "
		              "measured",
		              thinned->name);
	else if (thinned)
		findings_need(
			review->findings, "subsampled", NEED_EVERY_EVENT,
			"%s was subsampled (-F and -c apply to every event), so most switches are "
			"missing and no wait can be measured",
			thinned->name);
	else if (!review->coverage.switch_outs && !capture_source(info, EVENT_OFFCPU_SAMPLE))
		findings_need(review->findings, "no-switches", NEED_SWITCHES,
		              "no scheduler events were recorded, so time off CPU cannot be seen");
	else
		return true;
	return false;
}

static bool lacks_timestamps(const struct trace *trace)
{
	return trace->info->may_omit_fields && !trace->has_started &&
	       coverage_of(trace->info).switch_outs;
}

static void check_presence(struct review *review, unsigned needed)
{
	const struct capture_info *info = review->trace->info;
	if (needed & (EVIDENCE_SPLIT | EVIDENCE_WAKERS) && !review->coverage.wakeups)
		findings_need(review->findings, "no-wakeups",
		              needed & EVIDENCE_WAKERS ? NEED_WAKEUPS | NEED_WAKERS : NEED_WAKEUPS,
		              "no wakeups were recorded");
	if (needed & EVIDENCE_STACKS && !capture_has_stacks(info, SWITCH_STACKS))
		findings_need(review->findings, "no-stacks", NEED_STACKS,
		              "no stacks were recorded");
	if (needed & EVIDENCE_CGROUPS && !info->cgroups.count)
		findings_need(review->findings, "no-cgroups", NEED_CGROUPS,
		              "no cgroups were recorded");
	if (needed & EVIDENCE_SAMPLES && !has_samples_of(info, EVENT_SAMPLE))
		findings_need(review->findings, "no-samples", NEED_CPU_SAMPLES,
		              "no CPU samples were recorded");
}

struct error *trust_require(const struct trace *trace, unsigned needed)
{
	if (needed & EVIDENCE_STATES && lacks_timestamps(trace))
		return error_needing(NEED_TIMESTAMPS, error_new("%s: the text has no timestamps",
		                                                trace->info->name));

	SCOPED(findings) lacks = {0};
	struct review review = begin_review(trace, &lacks);
	if (needed & EVIDENCE_STATES)
		check_switches(&review);
	check_presence(&review, needed);
	if (!lacks.list.count)
		return NULL;
	unsigned needs = 0;
	VEC_EACH (lack, &lacks.list)
		needs |= lack->needs;
	return error_needing(needs,
	                     error_new("%s: %s", trace->info->name, lacks.list.items[0].message));
}

static bool is_notable(const struct review *review, uint64_t ns, double share)
{
	return ns && (double)ns >= share * (double)totals_off_cpu(&review->totals);
}

/*
 * The recorder moves between CPUs to turn events on and off, and the wakeup that tells it of a full
 * buffer is never traced. No way of recording cures its own gaps.
 */
static bool is_state_notable(const struct review *review, enum thread_state state)
{
	uint64_t excused_ns = review->recorder_ns[state] +
	                      (state == STATE_UNSPLIT ? review->totals.until_exit_ns : 0);
	return is_notable(review,
	                  review->totals.ns[state] - MIN(excused_ns, review->totals.ns[state]),
	                  state == STATE_UNSPLIT ? NOTABLE_UNSPLIT_SHARE : NOTABLE_SHARE);
}

static struct short_text share_of_off_cpu(const struct review *review, uint64_t ns)
{
	return format_share((double)ns, (double)totals_off_cpu(&review->totals));
}

static void check_losses(struct review *review, bool uses_states)
{
	const char *recorder = review->trace->info->recorder;
	uint64_t lost = review->trace->info->lost_records;
	uint64_t uncertain = review->totals.ns[STATE_UNCERTAIN];
	if (lost && uses_states)
		findings_need(review->findings, "lost-records", NEED_LARGER_BUFFERS,
		              "%s lost %s records, and %s of the off-CPU time is uncertain",
		              recorder, format_count(lost).text,
		              share_of_off_cpu(review, uncertain).text);
	else if (lost)
		findings_need(review->findings, "lost-records", NEED_LARGER_BUFFERS,
		              "%s lost %s records, so the busiest moments are undercounted",
		              recorder, format_count(lost).text);
}

/* Each kind of hole has a finding of its own, which explains the switches and wakeups it hid. */
static bool has_holes(const struct trace *trace)
{
	return trace->info->lost_records || trace->info->is_cut_short ||
	       scheduler_saw_hole(trace->scheduler);
}

static void check_switch_ins(struct review *review)
{
	const struct capture_info *info = review->trace->info;
	uint64_t uncertain = review->totals.ns[STATE_UNCERTAIN];
	struct short_text share = share_of_off_cpu(review, uncertain);
	if (!uncertain)
		return;
	if (info->scope == SCOPE_SOME_CPUS)
		findings_need(
			review->findings, "no-switch-ins", NEED_WHOLE_MACHINE,
			"only some CPUs were recorded, so %s of the off-CPU time is uncertain: "
			"threads may have run on the others",
			share.text);
	else if (!review->coverage.switch_ins)
		findings_need(
			review->findings, "no-switch-ins", NEED_SWITCH_INS,
			"switch-ins were not recorded, so %s of the off-CPU time is uncertain (an "
			"upper bound)",
			share.text);
	else if (!has_holes(review->trace) && is_state_notable(review, STATE_UNCERTAIN))
		findings_need(
			review->findings, "no-switch-ins", NEED_SWITCH_INS,
			"some switches are missing, so %s of the off-CPU time is uncertain (an "
			"upper bound)",
			share.text);
}

static void check_wakeups(struct review *review)
{
	const struct coverage *coverage = &review->coverage;
	const struct capture_info *info = review->trace->info;
	uint64_t unsplit = review->totals.ns[STATE_UNSPLIT];
	bool has_other_cause = (!coverage->switch_ins && review->totals.ns[STATE_UNCERTAIN]) ||
	                       (info->scope != SCOPE_TASKS && has_holes(review->trace));
	if (!unsplit ||
	    (coverage->wakeups && (has_other_cause || !is_state_notable(review, STATE_UNSPLIT))))
		return;

	const char *cause = "some wakeups are missing";
	unsigned needs = coverage->all_wakeups ? NEED_WAKEUPS | NEED_WAKERS : NEED_EVERY_EVENT;
	if (!coverage->wakeups) {
		cause = "wakeups were not recorded";
		needs = coverage->switch_outs ? NEED_WAKEUPS : NEED_SWITCHES;
		if (info->scope == SCOPE_TASKS && coverage->switch_ins)
			needs |= NEED_WHOLE_MACHINE;
	} else if (info->scope == SCOPE_TASKS) {
		cause = "wakeups by timers, devices, exiting children and other processes were not "
			"recorded";
		needs = NEED_WHOLE_MACHINE;
	}
	findings_need(review->findings, "no-wakeups", needs,
	              "%s, so %s of the off-CPU time cannot be split into blocked and runnable",
	              cause, share_of_off_cpu(review, unsplit).text);
}

static void check_wakers(struct review *review)
{
	uint64_t unknown = review->totals.unknown_waker_ns;
	if (review->trace->info->lacks_contexts && review->coverage.wakeups &&
	    !capture_has_stacks(review->trace->info, WAKER_STACKS))
		findings_need(review->findings, "unknown-wakers", NEED_CONTEXTS,
		              "the text has no interrupt flags, so a wakeup by a timer or a device "
		              "is credited to whichever thread was interrupted");
	if (!is_notable(review, unknown, NOTABLE_SHARE))
		return;
	bool has_waking = capture_source(review->trace->info, EVENT_WAKING);
	if (!has_waking || review->trace->info->scope != SCOPE_SYSTEM)
		findings_need(
			review->findings, "unknown-wakers",
			has_waking ? NEED_WHOLE_MACHINE : NEED_WAKERS,
			"the waker is unknown for %s of the off-CPU time: it acted on another CPU",
			share_of_off_cpu(review, unknown).text);
}

static void check_stacks(struct review *review, unsigned used, bool uses_states)
{
	const struct capture_info *info = review->trace->info;
	bool uses_wait_stacks = used & EVIDENCE_STACKS && uses_states;
	bool has_event_for_them =
		review->coverage.switch_tracepoint || capture_source(info, EVENT_SWITCH_SAMPLE);
	unsigned needs =
		capture_has_stacks(info, ANY_KIND) && !has_event_for_them ? 0 : NEED_STACKS;
	if (uses_wait_stacks && !capture_has_stacks(info, SWITCH_STACKS))
		findings_need(
			review->findings, "no-stacks",
			has_event_for_them ? needs : needs | NEED_SWITCHES,
			"waits were recorded without stacks, so they show by thread and state "
			"only");
	else if (uses_wait_stacks && !has_stacks_of_every_wait(info))
		findings_need(review->findings, "no-stacks", NEED_SWITCHES,
		              "context-switches was subsampled, so most waits have no stack");
	else if (used & EVIDENCE_SAMPLES && has_samples_of(info, EVENT_SAMPLE) &&
	         !capture_has_stacks(info, EVENT_BIT(EVENT_SAMPLE)))
		findings_need(
			review->findings, "no-stacks", NEED_STACKS,
			"samples were recorded without stacks, so they show the running function "
			"but not its callers");
}

/* The findings that no change to the recorded events would cure. */
static void report_others(const struct review *review, unsigned used, bool uses_states)
{
	struct findings *findings = review->findings;
	const struct trace *trace = review->trace;
	const struct capture_info *info = trace->info;
	if (used & EVIDENCE_SAMPLES && info->throttles)
		findings_need(findings, "throttled", NEED_FEWER_SAMPLES,
		              "the kernel paused sampling %s times, so some running time has too "
		              "few samples",
		              format_count(info->throttles).text);
	if (uses_states && info->late_events)
		findings_need(
			findings, "out-of-order", NEED_TIME_ORDER,
			"%s events came too late to be put in order, so the intervals next to "
			"them are inexact",
			format_count(info->late_events).text);
	if (uses_states && review->totals.undated_ns &&
	    (used & EVIDENCE_TIMES || selection_limits_time(trace->selection)))
		findings_need(findings, "undated-waits", NEED_DATED_WAITS,
		              "%s of waiting is left out: %s recorded it as totals, without times",
		              format_duration(review->totals.undated_ns).text, info->recorder);
	const struct snapshot *snapshot = trace->snapshot;
	double taken = snapshot ? (double)snapshot->busy_ns + (double)snapshot->steal_ns : 0;
	if (uses_states && snapshot && snapshot->steal_ns >= NOTABLE_STEAL_NS &&
	    (double)snapshot->steal_ns >= NOTABLE_STEAL_SHARE * taken)
		findings_add(findings, "steal",
		             "give this machine CPUs of its own, or move it to a quieter host",
		             "the hypervisor took %s, %s of the CPUs' busy time, which shows here "
		             "as running",
		             format_duration(snapshot->steal_ns).text,
		             format_share((double)snapshot->steal_ns, taken).text);
	if (uses_states && lacks_timestamps(trace))
		findings_need(findings, "no-timestamps", NEED_TIMESTAMPS,
		              "the text has no timestamps, so no wait can be measured");
}

void trust_report(const struct trace *trace, unsigned used, struct findings *findings)
{
	struct review review = begin_review(trace, findings);
	bool uses_states = used & EVIDENCE_STATES && check_switches(&review);
	uses_states |= used & EVIDENCE_RUNNING && review.coverage.switch_outs;
	check_losses(&review, uses_states);
	if (uses_states)
		check_switch_ins(&review);
	if (uses_states && used & EVIDENCE_SPLIT)
		check_wakeups(&review);
	if (uses_states && used & EVIDENCE_WAKERS)
		check_wakers(&review);
	check_stacks(&review, used, uses_states);
	report_others(&review, used, uses_states);
}
