#include "trace/trust.h"

#include "base/text.h"
#include "model/record_line.h"
#include "sched/coverage.h"

/*
 * Any capture has a few incomplete waits. Below these shares of the off-CPU time, they are no
 * finding. Unsplit time gets more room, since its total is right.
 */
#define NOTABLE_SHARE 0.01
#define NOTABLE_UNSPLIT_SHARE 0.05

/* The changes to the `perf record` line that findings ask for. */
enum cure {
	CURE_SWITCHES = 1 << 0,
	CURE_EVERY_SWITCH = 1 << 1,
	CURE_SWITCH_RECORDS = 1 << 2,
	CURE_WAKEUPS = 1 << 3,
	CURE_WAKERS = 1 << 4,
	CURE_STACKS = 1 << 5,
	CURE_SAMPLES = 1 << 6,
	CURE_WHOLE_MACHINE = 1 << 7,
	CURE_BUFFERS = 1 << 8,
};

struct diagnosis {
	const struct trace *trace;
	struct coverage coverage;
	struct thread_totals totals;
	uint64_t recorder_ns[STATE_COUNT]; /* perf's own part of the totals */
	struct findings curable;
	unsigned cures;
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

static void add_missing_event(struct buffer *words, const struct capture_info *info,
                              enum event_kind kind, const char *name)
{
	if (!capture_source(info, kind))
		buffer_printf(words, " -e %s", name);
}

/* -m takes pages, or a size with its unit. */
static double buffer_megabytes(const struct capture_info *info)
{
	char *unit;
	double size = strtod(record_line_value(info, "mmap-pages") ?: "0", &unit);
	switch (*unit) {
	case 'G':
		return size * 1024;
	case 'M':
		return size;
	case 'K':
		return size / 1024;
	case 'B':
		return size / 1024 / 1024;
	default:
		return size / 256;
	}
}

static const char *corrected_line(struct findings *findings, const struct capture_info *info,
                                  unsigned cures)
{
	SCOPED(buffer) add = {0};
	SCOPED(buffer) remove = {0};
	if (cures & CURE_SWITCHES)
		add_missing_event(&add, info, EVENT_SWITCH, "sched:sched_switch");
	if (cures & (CURE_SWITCHES | CURE_WAKEUPS))
		add_missing_event(&add, info, EVENT_WAKEUP, "sched:sched_wakeup");
	if (cures & CURE_WAKERS)
		add_missing_event(&add, info, EVENT_WAKING, "sched:sched_waking");
	if (cures & CURE_SAMPLES)
		buffer_puts(&add, " -e cpu-clock/freq=999/");
	if (cures & CURE_STACKS)
		buffer_puts(&add, " -g");
	if (cures & CURE_EVERY_SWITCH)
		buffer_puts(&remove, " freq count");
	if (cures & CURE_BUFFERS) {
		buffer_printf(&add, " -m %.0fM", MAX(64, 2 * buffer_megabytes(info)));
		buffer_puts(&remove, " mmap-pages");
	}

	bool needs_switch_ins = cures & (CURE_SWITCHES | CURE_EVERY_SWITCH | CURE_SWITCH_RECORDS);
	if (cures & CURE_WHOLE_MACHINE || (needs_switch_ins && info->scope == SCOPE_SOME_CPUS)) {
		buffer_puts(&add, " -a");
		buffer_puts(&remove, " all-cpus cpu pid tid uid cgroup per-thread");
	} else if (cures & CURE_SWITCH_RECORDS ||
	           (needs_switch_ins && info->scope == SCOPE_TASKS)) {
		if (!info->has_switch_records && !record_line_has(info, "switch-events"))
			buffer_puts(&add, " --switch-events");
	}

	return record_line_amend(
		findings, info,
		(struct record_change){add.length ? add.data + 1 : NULL, remove.data});
}

static PRINTF(4, 5) void diagnose(struct diagnosis *diagnosis, const char *id, unsigned cures,
                                  const char *format, ...)
{
	SCOPED(buffer) message = {0};
	BUFFER_APPEND_ARGUMENTS(&message, format);
	findings_add(&diagnosis->curable, id, NULL, "%s", message.data);
	diagnosis->cures |= cures;
}

static void diagnosis_deinit(struct diagnosis *diagnosis)
{
	findings_deinit(&diagnosis->curable);
}

static struct diagnosis begin_diagnosis(const struct trace *trace)
{
	struct diagnosis diagnosis = {.trace = trace,
	                              .coverage = coverage_of(trace->info),
	                              .totals = trace_selected_totals(trace)};
	for (thread_id id = 0; id < scheduler_thread_count(trace->scheduler); id++) {
		comm_id comm = scheduler_thread(trace->scheduler, id)->comm;
		if (!trace_selects_thread(trace, id) ||
		    strcmp(scheduler_comm(trace->scheduler, comm), "perf") != 0)
			continue;
		for (int state = 0; state < STATE_COUNT; state++)
			diagnosis.recorder_ns[state] += trace_thread_totals(trace, id).ns[state];
	}
	return diagnosis;
}

/* Returns whether the capture gives intervals at all. */
static bool check_switches(struct diagnosis *diagnosis)
{
	const struct capture_info *info = diagnosis->trace->info;
	const struct event_source *thinned = diagnosis->coverage.subsampled;
	if (thinned && thinned->kind == EVENT_SWITCH_SAMPLE)
		diagnose(diagnosis, "subsampled", CURE_SWITCHES | CURE_EVERY_SWITCH,
		         "%s was subsampled, so most switches are missing and no wait can be "
		         "measured",
		         thinned->name);
	else if (thinned)
		diagnose(diagnosis, "subsampled", CURE_EVERY_SWITCH,
		         "%s was subsampled (-F and -c apply to every event), so most switches are "
		         "missing and no wait can be measured",
		         thinned->name);
	else if (!diagnosis->coverage.switch_outs && !capture_source(info, EVENT_OFFCPU_SAMPLE))
		diagnose(diagnosis, "no-switches", CURE_SWITCHES,
		         "no scheduler events were recorded, so time off CPU cannot be seen");
	else
		return true;
	return false;
}

static bool lacks_timestamps(const struct trace *trace)
{
	return trace->info->is_text && !trace->has_started && coverage_of(trace->info).switch_outs;
}

static void check_presence(struct diagnosis *diagnosis, unsigned needed)
{
	const struct capture_info *info = diagnosis->trace->info;
	if (needed & (EVIDENCE_SPLIT | EVIDENCE_WAKERS) && !diagnosis->coverage.wakeups)
		diagnose(diagnosis, "no-wakeups",
		         needed & EVIDENCE_WAKERS ? CURE_WAKEUPS | CURE_WAKERS : CURE_WAKEUPS,
		         "no wakeups were recorded");
	if (needed & EVIDENCE_STACKS && !capture_has_stacks(info, SWITCH_STACKS))
		diagnose(diagnosis, "no-stacks", CURE_STACKS, "no stacks were recorded");
	if (needed & EVIDENCE_SAMPLES && !has_samples_of(info, EVENT_SAMPLE))
		diagnose(diagnosis, "no-samples", CURE_SAMPLES, "no CPU samples were recorded");
}

struct error *trust_require(const struct trace *trace, unsigned needed)
{
	if (needed & EVIDENCE_STATES && lacks_timestamps(trace))
		return error_new("%s: the text has no timestamps; print it with: perf script --ns",
		                 trace->info->name);

	SCOPED(diagnosis) diagnosis = begin_diagnosis(trace);
	if (needed & EVIDENCE_STATES)
		check_switches(&diagnosis);
	check_presence(&diagnosis, needed);
	if (!diagnosis.curable.list.count)
		return NULL;
	const char *line = corrected_line(&diagnosis.curable, trace->info, diagnosis.cures);
	return error_new("%s: %s; record with: %s", trace->info->name,
	                 diagnosis.curable.list.items[0].message, line);
}

static bool is_notable(const struct diagnosis *diagnosis, uint64_t ns, double share)
{
	return ns && (double)ns >= share * (double)totals_off_cpu(&diagnosis->totals);
}

/*
 * perf nodes between CPUs to turn events on and off, and the wakeup that tells it of a full buffer
 * is never traced. No way of recording cures its own gaps.
 */
static bool is_state_notable(const struct diagnosis *diagnosis, enum thread_state state)
{
	return is_notable(diagnosis, diagnosis->totals.ns[state] - diagnosis->recorder_ns[state],
	                  state == STATE_UNSPLIT ? NOTABLE_UNSPLIT_SHARE : NOTABLE_SHARE);
}

static struct short_text share_of_off_cpu(const struct diagnosis *diagnosis, uint64_t ns)
{
	return format_share((double)ns, (double)totals_off_cpu(&diagnosis->totals));
}

static void check_losses(struct diagnosis *diagnosis, bool uses_states)
{
	uint64_t lost = diagnosis->trace->info->lost_records;
	uint64_t uncertain = diagnosis->totals.ns[STATE_UNCERTAIN];
	if (lost && uses_states)
		diagnose(diagnosis, "lost-records", CURE_BUFFERS,
		         "perf lost %s records, and %s of the off-CPU time is uncertain",
		         format_count(lost).text, share_of_off_cpu(diagnosis, uncertain).text);
	else if (lost)
		diagnose(diagnosis, "lost-records", CURE_BUFFERS,
		         "perf lost %s records, so the busiest moments are undercounted",
		         format_count(lost).text);
}

/* Each kind of hole has a finding of its own, which explains the switches and wakeups it hid. */
static bool has_holes(const struct trace *trace)
{
	return trace->info->lost_records || trace->info->is_cut_short ||
	       scheduler_saw_hole(trace->scheduler);
}

static void check_switch_ins(struct diagnosis *diagnosis)
{
	const struct capture_info *info = diagnosis->trace->info;
	uint64_t uncertain = diagnosis->totals.ns[STATE_UNCERTAIN];
	struct short_text share = share_of_off_cpu(diagnosis, uncertain);
	if (!uncertain)
		return;
	if (info->scope == SCOPE_SOME_CPUS)
		diagnose(diagnosis, "no-switch-ins", CURE_WHOLE_MACHINE,
		         "only some CPUs were recorded, so %s of the off-CPU time is uncertain: "
		         "threads may have run on the others",
		         share.text);
	else if (!diagnosis->coverage.switch_ins)
		diagnose(diagnosis, "no-switch-ins", CURE_SWITCH_RECORDS,
		         "switch-ins were not recorded, so %s of the off-CPU time is uncertain (an "
		         "upper bound)",
		         share.text);
	else if (!has_holes(diagnosis->trace) && is_state_notable(diagnosis, STATE_UNCERTAIN))
		diagnose(diagnosis, "no-switch-ins", CURE_SWITCH_RECORDS,
		         "some switches are missing, so %s of the off-CPU time is uncertain (an "
		         "upper bound)",
		         share.text);
}

static void check_wakeups(struct diagnosis *diagnosis)
{
	const struct coverage *coverage = &diagnosis->coverage;
	const struct capture_info *info = diagnosis->trace->info;
	uint64_t unsplit = diagnosis->totals.ns[STATE_UNSPLIT];
	bool has_other_cause = (!coverage->switch_ins && diagnosis->totals.ns[STATE_UNCERTAIN]) ||
	                       (info->scope != SCOPE_TASKS && has_holes(diagnosis->trace));
	if (!unsplit ||
	    (coverage->wakeups && (has_other_cause || !is_state_notable(diagnosis, STATE_UNSPLIT))))
		return;

	const char *cause = "some wakeups are missing";
	unsigned cures = coverage->all_wakeups ? CURE_WAKEUPS | CURE_WAKERS : CURE_EVERY_SWITCH;
	if (!coverage->wakeups) {
		cause = "wakeups were not recorded";
		cures = coverage->switch_outs ? CURE_WAKEUPS : CURE_SWITCHES;
		if (info->scope == SCOPE_TASKS && coverage->switch_ins)
			cures |= CURE_WHOLE_MACHINE;
	} else if (info->scope == SCOPE_TASKS) {
		cause = "wakeups by timers, devices, exiting children and other processes were not "
			"recorded";
		cures = CURE_WHOLE_MACHINE;
	}
	diagnose(diagnosis, "no-wakeups", cures,
	         "%s, so %s of the off-CPU time cannot be split into blocked and runnable", cause,
	         share_of_off_cpu(diagnosis, unsplit).text);
}

static void check_wakers(struct diagnosis *diagnosis)
{
	uint64_t unknown = diagnosis->totals.unknown_waker_ns;
	if (!is_notable(diagnosis, unknown, NOTABLE_SHARE))
		return;
	bool has_waking = capture_source(diagnosis->trace->info, EVENT_WAKING);
	if (!has_waking || diagnosis->trace->info->scope != SCOPE_SYSTEM)
		diagnose(diagnosis, "unknown-wakers", has_waking ? CURE_WHOLE_MACHINE : CURE_WAKERS,
		         "the waker is unknown for %s of the off-CPU time: it acted on another CPU",
		         share_of_off_cpu(diagnosis, unknown).text);
}

static void check_stacks(struct diagnosis *diagnosis, unsigned used, bool uses_states)
{
	const struct capture_info *info = diagnosis->trace->info;
	bool uses_wait_stacks = used & EVIDENCE_STACKS && uses_states;
	bool has_event_for_them =
		diagnosis->coverage.switch_tracepoint || capture_source(info, EVENT_SWITCH_SAMPLE);
	unsigned cures =
		capture_has_stacks(info, ANY_KIND) && !has_event_for_them ? 0 : CURE_STACKS;
	if (uses_wait_stacks && !capture_has_stacks(info, SWITCH_STACKS))
		diagnose(diagnosis, "no-stacks", has_event_for_them ? cures : cures | CURE_SWITCHES,
		         "waits were recorded without stacks, so they show by thread and state "
		         "only");
	else if (uses_wait_stacks && !has_stacks_of_every_wait(info))
		diagnose(diagnosis, "no-stacks", CURE_SWITCHES,
		         "context-switches was subsampled, so most waits have no stack");
	else if (used & EVIDENCE_SAMPLES && has_samples_of(info, EVENT_SAMPLE) &&
	         !capture_has_stacks(info, EVENT_BIT(EVENT_SAMPLE)))
		diagnose(diagnosis, "no-stacks", CURE_STACKS,
		         "samples were recorded without stacks, so they show the running function "
		         "but not its callers");
}

/* The findings that no change to the recorded events would cure. */
static void report_others(const struct diagnosis *diagnosis, unsigned used, bool uses_states,
                          struct findings *findings)
{
	const struct trace *trace = diagnosis->trace;
	const struct capture_info *info = trace->info;
	if (used & EVIDENCE_SAMPLES && info->throttles)
		findings_add(findings, "throttled",
		             "sample less often, as with -e cpu-clock/freq=999/",
		             "the kernel paused sampling %s times, so some running time has too "
		             "few samples",
		             format_count(info->throttles).text);
	if (uses_states && info->late_events)
		findings_add(
			findings, "out-of-order",
			info->is_text
				? "print one capture, without --deltatime or --show-round-events"
				: "record to a file, without --overwrite",
			"%s events came too late to be put in order, so the intervals next to "
			"them are inexact",
			format_count(info->late_events).text);
	if (uses_states && diagnosis->totals.undated_ns &&
	    (used & EVIDENCE_TIMES || selection_limits_time(trace->selection)))
		findings_add(findings, "undated-waits",
		             "record sched:sched_switch in place of --off-cpu",
		             "%s of waiting is left out: perf recorded it as totals, without times",
		             format_duration(diagnosis->totals.undated_ns).text);
	if (uses_states && lacks_timestamps(trace))
		findings_add(findings, "no-timestamps", "perf script --ns",
		             "the text has no timestamps, so no wait can be measured");
}

void trust_report(const struct trace *trace, unsigned used, struct findings *findings)
{
	SCOPED(diagnosis) diagnosis = begin_diagnosis(trace);
	bool uses_states = used & EVIDENCE_STATES && check_switches(&diagnosis);
	uses_states |= used & EVIDENCE_RUNNING && diagnosis.coverage.switch_outs;
	check_losses(&diagnosis, uses_states);
	if (uses_states)
		check_switch_ins(&diagnosis);
	if (uses_states && used & EVIDENCE_SPLIT)
		check_wakeups(&diagnosis);
	if (uses_states && used & EVIDENCE_WAKERS)
		check_wakers(&diagnosis);
	check_stacks(&diagnosis, used, uses_states);

	const char *line = corrected_line(findings, trace->info, diagnosis.cures);
	VEC_EACH (finding, &diagnosis.curable.list)
		findings_add(findings, finding->id, line, "%s", finding->message);
	report_others(&diagnosis, used, uses_states, findings);
}
