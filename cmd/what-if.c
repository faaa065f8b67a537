#include "analyses/what_if.h"
#include "common/analysis.h"
#include "render/report.h"

enum format { FORMAT_TEXT, FORMAT_JSON };

/* Below this, the lengths of a replay would overflow. */
#define LEAST_FACTOR 0.001

static struct settings {
	struct analysis_options analysis;
	struct change_list changes;
	struct arena names;
	enum format format;
} settings;

static struct error *option_positive(const struct option_spec *spec, const char *value,
                                     void *target)
{
	TRY(option_count(spec, value, target));
	return *(uint64_t *)target ? NULL : error_usage("it must be 1 or more");
}

static struct error *option_removal(const struct option_spec *spec, const char *value, void *target)
{
	uint64_t rank = 0;
	TRY(option_positive(spec, value, &rank));
	vec_push(&((struct change_list *)target)->removed, rank);
	return NULL;
}

/* The last colon divides them, since C++ and Rust names have colons of their own. */
static struct error *option_speedup(const struct option_spec *spec, const char *value, void *target)
{
	const char *colon = strrchr(value, ':');
	if (!colon || colon == value || colon[-1] == ':')
		return error_usage("expected a function and a factor, as in parse:2");
	double factor = 0;
	TRY(option_number(spec, colon + 1, &factor));
	double slowing = MIN(factor, 1);
	VEC_EACH (earlier, &((struct change_list *)target)->speedups)
		slowing *= MIN(earlier->factor, 1);
	if (slowing < LEAST_FACTOR)
		return error_usage("the factors below 1 must multiply to %g or more", LEAST_FACTOR);
	vec_push(&((struct change_list *)target)->speedups,
	         (struct speedup){arena_copy(&settings.names, (struct slice){value, colon - value}),
	                          factor});
	return NULL;
}

#define AT(field) offsetof(struct settings, field)
static const struct option_spec change_options[] = {
	{0, "remove", "N", option_removal, AT(changes), "take away diagnosis N of trace-report"},
	{0, "faster", "FRAME:FACTOR", option_speedup, AT(changes),
         "make a function so many times faster, on CPU and asleep"},
	{0, "cpus", "N", option_positive, AT(changes.cpus), "give the work N CPUs"},
	{0, "format", "text|json", option_choice, AT(format), "the output (default: text)"},
	{0},
};

struct job {
	struct invocation *invocation;
	struct diagnosis_report report;
	struct forecast forecast;
};

static void job_deinit(struct job *job)
{
	diagnosis_report_deinit(&job->report);
	vec_deinit(&job->forecast.predictions);
}

static struct error *end(void *context, struct graph *graph)
{
	struct job *job = context;
	diagnose(graph, &job->report);
	return forecast_changes(graph, &job->report, &settings.changes, &job->forecast);
}

static void keep_findings(void *context, const struct trace *trace, const struct findings *findings)
{
	struct job *job = context;
	pass_findings_on(job->invocation, trace->info->name, findings, &job->report.findings);
}

static struct error *run(struct invocation *invocation)
{
	if (invocation->operands.strings.count > 1)
		return error_usage("it replays one capture at a time");
	SCOPED(job) job = {.invocation = invocation};
	struct analysis analysis = {
		.needs = EVIDENCE_STATES | EVIDENCE_WAKERS,
		.uses = EVIDENCE_SPLIT | EVIDENCE_STACKS | EVIDENCE_TIMES |
	                (settings.changes.speedups.count ? EVIDENCE_SAMPLES : 0),
		.history = GRAPH_HISTORY,
		.observer.context = &job,
		.end_with_graph = end,
		.report = keep_findings,
	};
	TRY(analyse_captures(invocation, &settings.analysis, &analysis));
	if (settings.format == FORMAT_JSON)
		forecast_write_json(invocation->out, &job.forecast, &job.report.findings);
	else
		forecast_write_text(invocation->out, &job.forecast, &job.report.findings);
	return NULL;
}

static const struct command command = {
	.name = "what-if",
	.operands = "[CAPTURE]",
	.description =
		"Predicts how long the work would take after a fix, by replaying the capture.\n"
		"With no change given, it ranks causes and heavy functions by their gain.\n",
	.examples = "  what-if perf.data\n"
		    "  what-if --remove 1 perf.data\n"
		    "  what-if --comm make --faster parse:2 --cpus 8 perf.data\n",
	.groups =
		(const struct option_group[]){
			{"Changes", change_options, &settings},
			{"Threads", thread_options, &settings.analysis},
			{"Time", time_options, &settings.analysis},
			{"Symbols", symbol_options, &settings.analysis},
			{"Input", capture_options, &settings.analysis},
			{0},
		},
	.reads_captures = true,
	.follows_recording = true,
	.run = run,
};

int main(int argc, char **argv)
{
	return command_main(&command, argc, argv);
}
