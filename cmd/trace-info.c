#include "analyses/overview.h"
#include "common/analysis.h"
#include "render/capture_report.h"

static enum table_format format;
static struct analysis_options options;

static const struct option_spec own_options[] = {
	{0, "format", "text|tsv|json", option_choice, 0,
         "the form of the output; TSV has the events only"},
	{0},
};

struct reports {
	FILE *out;
	const struct trace *trace;
	size_t count;
	struct json_object *documents; /* an array */
};

static void reports_deinit(struct reports *reports)
{
	json_object_put(reports->documents);
}

static void begin(void *context, struct trace *trace)
{
	((struct reports *)context)->trace = trace;
}

static void on_interval(void *context, const struct interval *interval)
{
	overview_interval(((struct reports *)context)->trace, interval);
}

static void on_event(void *context, const struct event *event, thread_id current, stack_id stack)
{
	overview_event(((struct reports *)context)->trace, event, stack);
}

static void report(void *context, const struct trace *trace, const struct findings *findings)
{
	struct reports *reports = context;
	struct capture_summary summary = overview_summarize(trace, findings);
	if (reports->count++ && format != TABLE_JSON)
		fputc('\n', reports->out);
	if (format == TABLE_TEXT)
		capture_report_write_text(reports->out, &summary);
	else if (format == TABLE_TSV)
		capture_report_write_tsv(reports->out, &summary);
	else
		json_append(reports->documents, capture_report_json(&summary));
	vec_deinit(&summary.commands);
}

static struct error *run(struct invocation *invocation)
{
	SCOPED(reports) reports = {.out = invocation->out, .documents = json_object_new_array()};
	struct analysis analysis = {
		.uses = OVERVIEW_EVIDENCE,
		.observer = {OVERVIEW_STACKS, on_interval, on_event, &reports},
		.begin = begin,
		.report = report,
	};
	TRY(analyse_captures(invocation, &options, &analysis));
	if (format == TABLE_JSON)
		json_write_document(
			invocation->out,
			json_object_get(reports.count == 1
		                                ? json_object_array_get_idx(reports.documents, 0)
		                                : reports.documents));
	return NULL;
}

static const struct command command = {
	.name = "trace-info",
	.operands = "[CAPTURE...]",
	.description =
		"Says what a capture holds, how far to trust it, and how to record a better one.\n",
	.examples = "  trace-info perf.data\n"
		    "  trace-info --strict --format json perf.data > info.json\n",
	.groups =
		(const struct option_group[]){
			{"Output", own_options, &format},
			{"Symbols", symbol_options, &options},
			{"Input", capture_options, &options},
			{0},
		},
	.reads_captures = true,
	.run = run,
};

int main(int argc, char **argv)
{
	return command_main(&command, argc, argv);
}
