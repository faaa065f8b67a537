#include "analyses/paths.h"
#include "common/analysis.h"
#include "render/blame.h"
#include "render/folded.h"

enum format { FORMAT_TEXT, FORMAT_JSON, FORMAT_FOLDED };

static struct settings {
	struct analysis_options analysis;
	enum format format;
	uint64_t slowest, limit;
	bool is_precise;
} settings = {.limit = 10};

static struct error *parse_slowest(const struct option_spec *spec, const char *value, void *target)
{
	TRY(option_count(spec, value, target));
	return *(uint64_t *)target ? NULL : error_usage("must be at least 1");
}

static const struct option_spec report_options[] = {
	{0, "format", "text|json|folded", option_choice, offsetof(struct settings, format),
         "folded joins the stacks along each path with [waiting for]"},
	{0, "slowest", "N", parse_slowest, offsetof(struct settings, slowest),
         "explain only the N longest waits, one by one"},
	{'n', "limit", "N", option_count, offsetof(struct settings, limit),
         "how many causes the text shows (10); 0 shows all"},
	{0, "precise", NULL, option_flag, offsetof(struct settings, is_precise),
         "give folded microseconds three decimals"},
	{0},
};

struct job {
	FILE *out;
	struct profile profile;
};

static void job_deinit(struct job *job)
{
	profile_deinit(&job->profile);
}

static struct error *end(void *context, struct graph *graph)
{
	struct job *job = context;
	struct trace *trace = graph->history->trace;
	if (settings.format == FORMAT_FOLDED) {
		SCOPED(line_builder)
		builder = {
			.profile = &job->profile, .trace = trace, .style = settings.analysis.style};
		paths_fold(graph, settings.slowest, &builder);
		return NULL;
	}
	SCOPED(path_report) report = {0};
	paths_report(graph, settings.slowest, &report);
	const struct explanation *first =
		report.waits.count ? &report.waits.items[0].explanation : &report.whole;
	if (states_runnable(first->state_ns) >= first->ns / 5)
		cpu_log_advise(trace->cpus, &first->runnable, trace->findings);
	if (settings.format == FORMAT_JSON)
		path_report_write_json(job->out, &report);
	else
		path_report_write_text(job->out, &report, settings.limit ?: UINT64_MAX);
	return NULL;
}

static struct error *run(struct invocation *invocation)
{
	const struct selection *selection = &settings.analysis.selection;
	if (!selection->tids.ids.count && !selection->pids.ids.count &&
	    !selection->comm.list.count && !selection->cgroup.list.count)
		return error_usage(
			"say whose path to follow, with -t, -p, --comm or --cgroup; thread-states "
			"lists the threads");

	if (settings.format != FORMAT_FOLDED && invocation->operands.strings.count > 1)
		return error_usage("only --format folded takes several captures");

	SCOPED(job) job = {.out = invocation->out};
	struct analysis analysis = {
		.needs = EVIDENCE_STATES | EVIDENCE_WAKERS,
		.uses = EVIDENCE_SPLIT | EVIDENCE_STACKS | EVIDENCE_TIMES,
		.history = GRAPH_HISTORY,
		.observer.context = &job,
		.end_with_graph = end,
	};
	TRY(analyse_captures(invocation, &settings.analysis, &analysis));
	if (settings.format == FORMAT_FOLDED)
		folded_write(invocation->out, &job.profile,
		             settings.is_precise ? FOLDED_THOUSANDTHS : FOLDED_WHOLE);
	return NULL;
}

static const struct command command = {
	.name = "critical-path",
	.operands = "-t TID | -p PID | --comm REGEX [CAPTURE...]",
	.description = "Shows what the chosen threads were ultimately waiting for, by\n"
		       "following their wakers across threads and processes. The paths\n"
		       "add up to the threads' span.\n",
	.examples = "  perf record -a -g -e sched:sched_switch,sched:sched_waking -e "
		    "cpu-clock/freq=999/ \\\n"
		    "      -- sleep 10\n"
		    "  critical-path --comm client perf.data\n"
		    "  critical-path -t 1234 --slowest 3 perf.data\n"
		    "  critical-path -p 1234 --format folded perf.data | flamesvg > path.svg\n",
	.groups =
		(const struct option_group[]){
			{"Report", report_options, &settings},
			{"Threads", thread_options, &settings.analysis},
			{"Time", time_options, &settings.analysis},
			{"Waits", wait_options, &settings.analysis},
			{"Stacks", stack_options, &settings.analysis},
			{NULL, site_options, &settings.analysis},
			{"Symbols", symbol_options, &settings.analysis},
			{"Input", capture_options, &settings.analysis},
			{0},
		},
	.reads_captures = true,
	.run = run,
};

int main(int argc, char **argv)
{
	return command_main(&command, argc, argv);
}
