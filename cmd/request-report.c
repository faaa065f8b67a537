#include "analyses/requests.h"
#include "base/parallel.h"
#include "common/analysis.h"
#include "common/html_job.h"
#include "parsers/request_log.h"
#include "render/folded.h"
#include "render/report.h"
#include "trace/history_builder.h"

enum format { FORMAT_TEXT, FORMAT_JSON, FORMAT_FOLDED, FORMAT_HTML };

static struct settings {
	struct analysis_options analysis;
	const char *log, *frame, *begin, *end, *marker;
	struct log_choices log_choices;
	enum format format;
	uint64_t slowest;
	double html_megabytes;
} settings = {.html_megabytes = DEFAULT_HTML_MEGABYTES, .slowest = 5};

#define AT(field) offsetof(struct settings, field)
static const struct option_spec request_options[] = {
	{0, "requests", "FILE", option_string, AT(log),
         "the program's log: PostgreSQL's, Envoy's, JSON or key=value lines, or a table"},
	{0, "columns", "NAME,...", option_string, AT(log_choices.columns),
         "a table's columns, as in pid,end,duration; or a log's names, as in duration_ms=took"},
	{0, "log-format", "PATTERN", option_string, AT(log_choices.pattern),
         "any other log's lines, as in '$pid [$msec] $request_time $uri'"},
	{0, "between", "FRAME", option_string, AT(frame),
         "from the wakeup of one wait under FRAME to the start of the next"},
	{0, "begin", "EVENT", option_string, AT(begin), "from this tracepoint or probe"},
	{0, "end", "EVENT", option_string, AT(end), "to this one, on the same thread"},
	{0, "marker", "NAME", option_string, AT(marker),
         "the spans of this name that the program wrote to trace_marker"},
	{0},
};
static const struct option_spec report_options[] = {
	{0, "format", "text|json|folded|html", option_choice, AT(format),
         "folded has microseconds per typical and per slow request"},
	{0, "slowest", "N", option_count, AT(slowest), "how many requests are slow (5)"},
	{0},
};

struct job {
	struct invocation *invocation;
	struct input *log_input;
	struct background log_reading;
	struct request_log log;
	struct request_marks marks;
	struct request_report report;
	struct profile profile;
	struct html_job html;
};

static void job_deinit(struct job *job)
{
	error_destroy(background_finish(&job->log_reading));
	input_destroy(job->log_input);
	request_log_deinit(&job->log);
	request_marks_deinit(&job->marks);
	request_report_deinit(&job->report);
	profile_deinit(&job->profile);
	html_job_deinit(&job->html);
}

static void *read_log(void *context)
{
	struct job *job = context;
	return request_log_read(job->log_input, settings.log_choices, &job->log);
}

/* A long log is read beside the capture. A short one comes first, so that its faults show at once.
 */
static struct error *start_reading_log(struct job *job)
{
	enum { LONG_LOG_BYTES = 4 << 20 };
	TRY(input_open(settings.log, NULL, &job->log_input));
	struct slice start;
	TRY(input_peek(job->log_input, LONG_LOG_BYTES, &start));
	if (start.length >= LONG_LOG_BYTES && background_start(&job->log_reading, read_log, job))
		return NULL;
	return read_log(job);
}

static void begin(void *context, struct trace *trace)
{
	struct job *job = context;
	job->marks = (struct request_marks){.trace = trace,
	                                    .begin = settings.begin,
	                                    .end = settings.end,
	                                    .marker = settings.marker};
	if (settings.begin || settings.marker)
		request_marks_observe(&job->marks);
	if (settings.format == FORMAT_HTML)
		html_job_begin(&job->html, trace);
}

static struct error *find_requests(struct job *job, struct graph *graph, struct requests *requests)
{
	TRY(background_finish(&job->log_reading));
	if (settings.log)
		return requests_from_log(graph->query, &job->log, requests);
	if (settings.frame)
		return requests_between(graph, settings.frame, requests);
	if (settings.begin || settings.marker)
		return requests_from_marks(graph->query, &job->marks, requests);
	SCOPED(buffer) suggestions = {0};
	suggest_request_frames(graph, &suggestions);
	return error_usage("say what a request is, with --requests, --between, --marker, or "
	                   "--begin and --end%s",
	                   buffer_string(&suggestions));
}

static struct error *end(void *context, struct graph *graph)
{
	struct job *job = context;
	struct trace *trace = graph->history->trace;
	SCOPED(requests) requests = {0};
	TRY(find_requests(job, graph, &requests));
	SCOPED(line_builder)
	builder = {.profile = &job->profile, .trace = trace, .style = settings.analysis.style};
	requests_explain(graph, &requests, settings.slowest, &job->report,
	                 settings.format == FORMAT_FOLDED ? &builder : NULL);
	if (settings.format == FORMAT_HTML)
		html_job_add_requests(&job->html, graph, &job->report);
	return NULL;
}

static void keep_findings(void *context, const struct trace *trace, const struct findings *findings)
{
	struct job *job = context;
	pass_findings_on(job->invocation, trace->info->name, findings,
	                 settings.format == FORMAT_FOLDED ? &job->invocation->findings
	                                                  : &job->report.findings);
}

static struct error *check_usage(const struct invocation *invocation)
{
	if (!settings.begin != !settings.end)
		return error_usage("--begin and --end go together");
	if (!!settings.log + !!settings.frame + !!settings.begin + !!settings.marker > 1)
		return error_usage(
			"--requests, --between, --marker and --begin exclude each other");
	if ((settings.log_choices.columns || settings.log_choices.pattern) && !settings.log)
		return error_usage("--columns and --log-format go with --requests");
	if (!settings.slowest)
		return error_usage("--slowest: must be at least 1");
	if (invocation->operands.strings.count > 1)
		return error_usage("requests come from one capture at a time");
	if (settings.log && !strcmp(settings.log, "-") &&
	    !strcmp(invocation->operands.strings.items[0], "-"))
		return error_usage("the log and the capture cannot both be standard input");
	return NULL;
}

static struct error *run(struct invocation *invocation)
{
	TRY(check_usage(invocation));
	SCOPED(job)
	job = {.invocation = invocation,
	       .log.name = settings.log,
	       .profile.is_differential = true,
	       .html = {.invocation = invocation, .megabytes = settings.html_megabytes}};
	if (settings.log)
		TRY(start_reading_log(&job));
	struct analysis analysis = {
		.needs = EVIDENCE_STATES,
		.uses = EVIDENCE_SPLIT | EVIDENCE_STACKS | EVIDENCE_WAKERS | EVIDENCE_TIMES,
		.history = GRAPH_HISTORY,
		.observer.context = &job,
		.begin = begin,
		.end_with_graph = end,
		.report = keep_findings,
	};
	TRY(analyse_captures(invocation, &settings.analysis, &analysis));
	if (settings.format == FORMAT_FOLDED)
		folded_write(invocation->out, &job.profile, FOLDED_WHOLE);
	else if (settings.format == FORMAT_HTML)
		html_job_write(&job.html, (struct html_report){.requests = &job.report,
		                                               .findings = &job.report.findings});
	else if (settings.format == FORMAT_JSON)
		request_report_write_json(invocation->out, &job.report);
	else
		request_report_write_text(invocation->out, &job.report);
	return NULL;
}

static const struct command command = {
	.name = "request-report",
	.operands = "[CAPTURE]",
	.description =
		"Says why the slowest requests were slow: each one's time by cause and culprit,\n"
		"and what they spend that typical requests do not.\n",
	.examples = "  request-report --between do_epoll_wait --comm redis perf.data\n"
		    "  request-report --requests access.log --columns pid,end,duration,label "
		    "perf.data\n"
		    "  request-report --requests log.csv --format folded perf.data | flamesvg > "
		    "tail.svg\n",
	.groups =
		(const struct option_group[]){
			{"Requests", request_options, &settings},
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
