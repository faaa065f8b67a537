#include "analyses/locks.h"
#include "common/analysis.h"
#include "render/blame.h"
#include "render/folded.h"

enum format { FORMAT_TEXT, FORMAT_TSV, FORMAT_JSON, FORMAT_FOLDED };

static struct settings {
	struct analysis_options analysis;
	enum format format;
	uint64_t limit;
	bool is_precise;
} settings = {.limit = 10};

static const struct option_spec report_options[] = {
	{0, "format", "text|tsv|json|folded", option_choice, offsetof(struct settings, format),
         "folded gives the lock, its holder, and what the holder was doing"},
	{'n', "limit", "N", option_count, offsetof(struct settings, limit),
         "how many locks the text shows (10); 0 shows all"},
	{0, "precise", NULL, option_flag, offsetof(struct settings, is_precise),
         "give folded microseconds three decimals"},
	{0},
};

struct job {
	struct invocation *invocation;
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
	TRY(locks_require(trace->history));
	SCOPED(line_builder)
	builder = {.profile = &job->profile, .trace = trace, .style = settings.analysis.style};
	SCOPED(lock_report) report = {0};
	if (settings.format == FORMAT_TEXT && settings.limit)
		report.most_listed = MAX(settings.limit, ENOUGH_LOCKS_TO_READ);
	bool is_table = settings.format == FORMAT_TSV || settings.format == FORMAT_JSON;
	locks_report(graph, is_table ? HOLDERS_BY_THREAD : HOLDERS_BY_NAME, &report,
	             settings.format == FORMAT_FOLDED ? &builder : NULL);
	locks_advise(graph->query, &report, trace->findings);

	FILE *out = job->invocation->out;
	if (settings.format == FORMAT_TEXT)
		lock_report_write_text(out, &report, settings.limit ?: UINT64_MAX);
	else if (settings.format == FORMAT_TSV)
		lock_report_write_tsv(out, &report);
	else if (settings.format == FORMAT_JSON)
		lock_report_write_json(out, &report);
	return NULL;
}

static struct error *run(struct invocation *invocation)
{
	if (settings.format != FORMAT_FOLDED && invocation->operands.strings.count > 1)
		return error_usage("only --format folded takes several captures");

	SCOPED(job) job = {.invocation = invocation};
	struct analysis analysis = {
		.uses = EVIDENCE_STATES | EVIDENCE_STACKS | EVIDENCE_WAKERS | EVIDENCE_TIMES,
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
	.name = "lock-report",
	.operands = "[CAPTURE...]",
	.description = "Ranks locks by the time that threads waited for them, and names\n"
		       "the holders and what they were doing meanwhile. The thread, time\n"
		       "and wait options choose the victims.\n",
	.examples = "  perf record -a -g --user-regs=di,si -e "
		    "sched:sched_switch,sched:sched_waking \\\n"
		    "      -e cpu-clock/freq=999/ -- sleep 10\n"
		    "  lock-report perf.data\n"
		    "  lock-report -p 1234 --format folded perf.data | flamesvg > holders.svg\n",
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
