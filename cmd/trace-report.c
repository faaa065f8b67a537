#include "analyses/what_if.h"
#include "common/analysis.h"
#include "common/html_job.h"
#include "common/next_command.h"
#include "render/report.h"
#include "trace/history_builder.h"

enum format { FORMAT_TEXT, FORMAT_JSON, FORMAT_HTML };

static struct settings {
	struct analysis_options analysis;
	enum format format;
	uint64_t limit, fail_above_ns;
	double html_megabytes;
} settings = {.html_megabytes = DEFAULT_HTML_MEGABYTES, .limit = 3, .fail_above_ns = UINT64_MAX};

#define AT(field) offsetof(struct settings, field)
static const struct option_spec report_options[] = {
	{0, "format", "text|json|html", option_choice, AT(format),
         "html is one page to explore and to send (default: text)"},
	{'n', "limit", "N", option_count, AT(limit),
         "how many diagnoses the text shows (3); 0 shows all"},
	{0, "fail-above", "TIME", option_duration, AT(fail_above_ns),
         "exit with status 3 unless no stall is larger, as in 500ms"},
	{0},
};

struct job {
	struct invocation *invocation;
	struct diagnosis_report report;
	struct html_job html;
};

static void job_deinit(struct job *job)
{
	diagnosis_report_deinit(&job->report);
	html_job_deinit(&job->html);
}

static void begin(void *context, struct trace *trace)
{
	struct job *job = context;
	html_job_begin(&job->html, trace);
}

static struct error *end(void *context, struct graph *graph)
{
	struct job *job = context;
	struct trace *trace = graph->history->trace;
	const char *path = job->invocation->operands.strings.items[job->report.captures.count];
	diagnose(graph, &job->report);
	add_gains(graph, &job->report);
	VEC_EACH (diagnosis, &job->report.diagnoses) {
		AUTO_FREE char *next =
			diagnosis->next ? NULL
					: next_command(diagnosis, trace, job->invocation, path);
		diagnosis->next = diagnosis->next ?: arena_string(&job->report.strings, next);
	}
	if (settings.format == FORMAT_HTML)
		html_job_add_diagnoses(&job->html, graph, &job->report);
	return NULL;
}

static void keep_findings(void *context, const struct trace *trace, const struct findings *findings)
{
	struct job *job = context;
	pass_findings_on(job->invocation, trace->info->name, findings, &job->report.findings);
}

/* It passes only what the captures show to have no larger stall. */
static void apply_gate(struct invocation *invocation, const struct diagnosis_report *report)
{
	if (settings.fail_above_ns == UINT64_MAX)
		return;
	VEC_EACH (diagnosis, &report->diagnoses) {
		const struct cause *cause = &diagnosis->cause;
		if (!cause_is_stall(cause->kind) || cause->delay_ns <= settings.fail_above_ns)
			continue;
		command_note(invocation, "--fail-above: a stall (%s) took %s",
		             cause_kind_name(cause->kind), format_duration(cause->delay_ns).text);
		invocation->gate_tripped = true;
		return;
	}
	VEC_EACH (capture, &report->captures) {
		if (!capture_has_doubt(capture) && capture->uncertain_ns <= settings.fail_above_ns)
			continue;
		command_note(invocation, "--fail-above: a capture cannot show that no stall is "
		                         "larger; see its limits");
		invocation->gate_tripped = true;
		return;
	}
}

static struct error *run(struct invocation *invocation)
{
	SCOPED(job)
	job = {.invocation = invocation,
	       .html = {.invocation = invocation, .megabytes = settings.html_megabytes}};
	struct analysis analysis = {
		.needs = EVIDENCE_STATES,
		.uses = EVIDENCE_SPLIT | EVIDENCE_STACKS | EVIDENCE_WAKERS | EVIDENCE_TIMES,
		.history = GRAPH_HISTORY,
		.observer.context = &job,
		.begin = settings.format == FORMAT_HTML ? begin : NULL,
		.end_with_graph = end,
		.report = keep_findings,
		.unreadable = &job.report.findings,
	};
	TRY(analyse_captures(invocation, &settings.analysis, &analysis));
	apply_gate(invocation, &job.report);
	if (settings.format == FORMAT_HTML)
		html_job_write(&job.html, (struct html_report){.diagnoses = &job.report,
		                                               .findings = &job.report.findings});
	else if (settings.format == FORMAT_JSON)
		diagnosis_report_write_json(invocation->out, &job.report);
	else
		diagnosis_report_write_text(invocation->out, &job.report,
		                            settings.limit ?: UINT64_MAX);
	return NULL;
}

static const struct command command = {
	.name = "trace-report",
	.operands = "[CAPTURE...]",
	.description = "Ranks what went wrong in a capture: who was delayed, by whom and in which "
		       "function,\n"
		       "and what usually cures it. Several captures give one ranked report.\n",
	.examples = "  trace-record -a -- sleep 10 && trace-report\n"
		    "  trace-report --cgroup nginx --time +2,+3 perf.data\n"
		    "  trace-report --format html -o report.html\n"
		    "  trace-report --format json --fail-above 500ms host-*.data\n",
	.groups =
		(const struct option_group[]){
			{"Report", report_options, &settings},
			{NULL, html_options, &settings.html_megabytes},
			REPORT_OPTION_GROUPS(&settings.analysis),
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
