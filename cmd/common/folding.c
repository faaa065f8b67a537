#include "folding.h"

#include "render/folded.h"
#include "sched/coverage.h"

#define AT(field) offsetof(struct folding_options, field)

const struct option_spec folded_time_options[] = {
	{0, "precise", NULL, option_flag, AT(precise), "give microseconds with three decimals"},
	{0, "no-state", NULL, option_flag, AT(fold.omits_state), "leave out the state frame"},
	{0},
};

const struct option_spec wait_fold_options[] = {
	{0, "causes", NULL, option_flag, AT(fold.shows_causes),
         "add a frame that says why a thread was runnable"},
	{0, "no-idle", NULL, option_flag, AT(fold.omits_idle),
         "leave out waits with nothing to do, as trace-report judges them"},
	{0},
};

const struct option_spec event_options[] = {
	{0, "event", "NAME", option_string, AT(fold.event),
         "use the samples of this event (default: a clock, else cycles, else the most sampled)"},
	{0},
};

struct folding {
	struct invocation *invocation;
	const struct folding_options *options;
	unsigned parts;
	struct profile profile;
	struct wait_fold waits;
	struct sample_fold samples;
	uint64_t off_cpu_ns, idle_ns;
	bool has_sampled_time; /* as opposed to time measured between switches */
};

static void forget_capture(struct folding *folding)
{
	wait_fold_deinit(&folding->waits);
	sample_fold_deinit(&folding->samples);
}

static void folding_deinit(struct folding *folding)
{
	forget_capture(folding);
	profile_deinit(&folding->profile);
}

static void begin(void *context, struct trace *trace)
{
	struct folding *folding = context;
	const struct fold_settings *settings = &folding->options->fold;
	bool needs_threads = fold_needs_threads(trace, &folding->options->analysis.style);
	forget_capture(folding);
	folding->waits = (struct wait_fold){
		.settings = settings, .trace = trace, .keeps_threads_apart = needs_threads};
	folding->samples = (struct sample_fold){
		.settings = settings,
		.trace = trace,
		.keeps_threads_apart = needs_threads || settings->weight == FOLD_TIME};
	if (folding->parts & FOLD_WAITS)
		wait_fold_observe(&folding->waits);
	if (folding->parts & FOLD_SAMPLES)
		sample_fold_observe(&folding->samples);
}

static struct error *end(void *context, struct trace *trace)
{
	struct folding *folding = context;
	SCOPED(line_builder)
	builder = {.profile = &folding->profile,
	           .trace = trace,
	           .style = folding->options->analysis.style};
	if (folding->parts & FOLD_WAITS)
		TRY(wait_fold_finish(&folding->waits, &builder));
	folding->off_cpu_ns += folding->waits.total_ns;
	folding->idle_ns += folding->waits.idle_ns;
	if (folding->parts & FOLD_SAMPLES) {
		TRY(sample_fold_finish(&folding->samples, &builder));
		if (folding->samples.choice)
			command_note(folding->invocation, "%s", folding->samples.choice);
		folding->has_sampled_time |= folding->options->fold.weight == FOLD_TIME &&
		                             !coverage_of(trace->info).switch_outs;
	}
	if (profile_total(&folding->profile).of[COLUMN_AFTER] > WEIGHT_MAX)
		return error_new("%s: the total does not fit in 64 bits", trace->info->name);
	return NULL;
}

static struct error *end_without_idleness(void *context, struct graph *graph)
{
	struct folding *folding = context;
	blame_mark_awaited(graph);
	folding->waits.graph = graph;
	return end(folding, graph->history->trace);
}

static struct analysis plan(struct folding *folding)
{
	const struct fold_settings *settings = &folding->options->fold;
	struct analysis analysis = {.observer.context = folding, .begin = begin};
	if (settings->omits_idle)
		analysis.end_with_graph = end_without_idleness;
	else
		analysis.end = end;
	if (folding->parts & FOLD_WAITS) {
		analysis.needs = EVIDENCE_STATES | (settings->shows_wakers ? EVIDENCE_WAKERS : 0);
		analysis.uses = EVIDENCE_STACKS;
		analysis.observer.stacks_of =
			SWITCH_STACKS | (settings->shows_wakers ? WAKER_STACKS : 0);
		analysis.history = (settings->shows_wakers ? HISTORY_WAKERS : 0) |
		                   (settings->shows_causes ? HISTORY_RECENT_OCCUPANTS : 0) |
		                   (settings->omits_idle ? GRAPH_HISTORY : 0);
		analysis.uses |= settings->omits_idle ? EVIDENCE_TIMES : 0;
		bool shows_states = settings->weight == FOLD_TIME && !settings->omits_state;
		if (shows_states || settings->shows_wakers ||
		    folding->options->analysis.selection.states)
			analysis.uses |= EVIDENCE_SPLIT;
	}
	if (folding->parts & FOLD_SAMPLES) {
		analysis.uses |=
			EVIDENCE_SAMPLES | (settings->weight == FOLD_TIME ? EVIDENCE_RUNNING : 0);
		analysis.observer.stacks_of |= sample_fold_kinds(settings);
	}
	return analysis;
}

struct error *fold_captures(struct invocation *invocation, struct folding_options *options,
                            unsigned parts)
{
	if (options->fold.shows_causes &&
	    (options->fold.weight != FOLD_TIME || options->fold.omits_state))
		return error_usage("--causes divides the time of states, so it excludes --weight "
		                   "count and --no-state");
	bool is_selective = selection_limits_anything(&options->analysis.selection);
	SCOPED(folding) folding = {.invocation = invocation, .options = options, .parts = parts};
	struct analysis analysis = plan(&folding);
	TRY(analyse_captures(invocation, &options->analysis, &analysis));

	if (options->fold.omits_idle)
		command_note(
			invocation, "--no-idle dropped %s, %s of the off-CPU time",
			format_duration(folding.idle_ns).text,
			format_share((double)folding.idle_ns, (double)folding.off_cpu_ns).text);
	else if (parts == FOLD_WAITS && folding.idle_ns > folding.off_cpu_ns / 2)
		command_note(
			invocation,
			"most of this is threads with nothing to do; --no-idle leaves them out");
	if (!profile_total(&folding.profile).of[COLUMN_AFTER] && !folding.idle_ns) {
		const char *lacking = parts == FOLD_WAITS     ? "time off CPU"
		                      : parts == FOLD_SAMPLES ? "samples"
		                                              : "time";
		if (is_selective)
			return error_new("the selection holds no %s", lacking);
		findings_add(&invocation->findings, "silent-threads", NULL,
		             "the capture holds no %s: a thread that sleeps from start to end "
		             "leaves no event",
		             lacking);
	}
	if (folding.has_sampled_time)
		command_note(
			invocation,
			"no switches were recorded, so running time is estimated from the samples");
	if (options->fold.weight == FOLD_PERIOD && folding.samples.period_unit)
		command_note(invocation,
		             "the counts are periods, not samples: give flamesvg --countname %s",
		             folding.samples.period_unit);
	bool has_decimals = options->precise && options->fold.weight == FOLD_TIME;
	folded_write(invocation->out, &folding.profile,
	             has_decimals ? FOLDED_THOUSANDTHS : FOLDED_WHOLE);
	return NULL;
}
