#include "analyses/work.h"
#include "common/analysis.h"
#include "common/next_command.h"
#include "common/profiles.h"
#include "folded/comparison.h"

#include "parsers/record_line.h"
#include "parsers/request_log.h"
#include "render/folded.h"
#include "render/html.h"
#include "render/profile_tables.h"
#include "render/report.h"

enum format { FORMAT_TEXT, FORMAT_JSON, FORMAT_FOLDED, FORMAT_HTML };

static struct settings {
	struct analysis_options analysis;
	struct string_list sides[COLUMN_COUNT], logs;
	struct log_choices log_choices;
	const char *frame;
	struct divisors per;
	weight allowed_percent;
	bool gates_noise;
	enum format format;
	uint64_t limit;
} settings = {.allowed_percent = NO_GATE, .limit = 5};

#define AT(field) offsetof(struct settings, field)
static const struct option_spec diff_options[] = {
	{0, "before", "FILE...", option_strings, AT(sides[COLUMN_BEFORE]),
         "captures from before the change; several give each change its spread"},
	{0, "after", "FILE...", option_strings, AT(sides[COLUMN_AFTER]), "likewise, from after it"},
	{0, "fail-above", "N%", option_percent, AT(allowed_percent),
         "exit with status 3 if the work takes more than this much longer"},
	{0, "with-noise", NULL, option_flag, AT(gates_noise),
         "let --fail-above count waiting for a CPU behind other programs"},
	{0, "format", "text|json|folded|html", option_choice, AT(format),
         "folded is for flamesvg; html is one page with that graph (default: text)"},
	{'n', "limit", "N", option_count, AT(limit),
         "how many changes the text shows (5); 0 shows all"},
	{0},
};
static const struct option_spec unit_options[] = {
	{0, "per", "A,B", option_divisors, AT(per),
         "how much work each side did; or a number for each capture"},
	{0, "requests", "FILE", option_strings, AT(logs),
         "compare the requests in this log; repeat it to give each capture its own"},
	{0, "columns", "NAME,...", option_string, AT(log_choices.columns),
         "the log's columns, as for request-report"},
	{0, "log-format", "PATTERN", option_string, AT(log_choices.pattern), "its lines, likewise"},
	{0, "between", "FRAME", option_string, AT(frame),
         "a request lasts from one wait under FRAME to the next"},
	{0},
};

struct job {
	struct invocation *invocation;
	size_t before_count;
	struct measurements measurements;
	struct work_diff diff;
};

static void job_deinit(struct job *job)
{
	work_diff_deinit(&job->diff);
	measurements_deinit(&job->measurements);
}

static bool options_name_input(void)
{
	return settings.sides[COLUMN_BEFORE].strings.count ||
	       settings.sides[COLUMN_AFTER].strings.count;
}

/* Makes all the captures operands, with those from before first. */
static struct error *list_captures(struct job *job)
{
	struct string_list *operands = &job->invocation->operands;
	job->before_count = options_name_input() ? settings.sides[COLUMN_BEFORE].strings.count : 1;
	if (options_name_input() ? job->invocation->has_operands || !job->before_count ||
	                                   !settings.sides[COLUMN_AFTER].strings.count
	                         : operands->strings.count != COLUMN_COUNT)
		return error_usage("give two captures, BEFORE and AFTER, or all of them after "
		                   "--before and --after");
	operands->strings.count *= !options_name_input();
	for (int side = 0; side < COLUMN_COUNT; side++)
		VEC_EACH (path, &settings.sides[side].strings)
			vec_push(&operands->strings, *path);
	return NULL;
}

static struct error *check_usage(size_t captures)
{
	size_t divisors = settings.per.list.count, logs = settings.logs.strings.count;
	if (!!divisors + !!logs + !!settings.frame > 1)
		return error_usage("--per, --requests and --between exclude each other");
	if (divisors && divisors != COLUMN_COUNT && divisors != captures)
		return error_usage("--per takes a number for each side, or one for each capture");
	if (logs > 1 && logs != captures)
		return error_usage("give --requests once for all the captures, or once for each");
	if ((settings.log_choices.columns || settings.log_choices.pattern) && !logs)
		return error_usage("--columns and --log-format go with --requests");
	if (settings.gates_noise && settings.allowed_percent == NO_GATE)
		return error_usage("--with-noise goes with --fail-above");
	return NULL;
}

static struct error *find_requests(struct graph *graph, size_t capture, struct requests *requests)
{
	if (settings.frame)
		return requests_between(graph, settings.frame, requests);
	SCOPED(request_log)
	log = {.name = settings.logs.strings.items[capture % settings.logs.strings.count]};
	OWNED(input) input = NULL;
	TRY(input_open(log.name, NULL, &input));
	TRY(request_log_read(input, settings.log_choices, &log));
	return requests_from_log(graph->query, &log, requests);
}

static void add_capture(struct job *job, const struct capture_info *info)
{
	struct measurements *all = &job->measurements;
	size_t index = all->captures.count, divisors = settings.per.list.count;
	enum profile_column side = index < job->before_count ? COLUMN_BEFORE : COLUMN_AFTER;
	SCOPED(buffer) command = {0};
	for (size_t i = record_line_command(info); i < info->command_line.count; i++)
		buffer_printf(&command, "%s ", info->command_line.items[i]);
	size_t divisor = divisors == COLUMN_COUNT ? side : index;
	double units = divisors ? weight_to_double(settings.per.list.items[divisor]) : 0;
	vec_push(&all->captures,
	         (struct measured_capture){arena_string(&all->causes.strings, info->name),
	                                   arena_copy(&all->causes.strings, buffer_slice(&command)),
	                                   side, .given_units = units});
}

static struct error *end(void *context, struct graph *graph)
{
	struct job *job = context;
	struct trace *trace = graph->history->trace;
	struct measurements *all = &job->measurements;
	size_t capture = all->captures.count, first = all->causes.diagnoses.count;
	SCOPED(requests) requests = {0};
	if (all->has_given_requests)
		TRY(find_requests(graph, capture, &requests));
	add_capture(job, trace->info);
	measure_work(graph, all->has_given_requests ? &requests : NULL, all);
	if (!all->captures.items[capture].works.count)
		return error_new(
			"%s: none of the selected threads ran, so there is nothing to compare",
			trace->info->name);
	for (size_t i = first; i < all->causes.diagnoses.count; i++) {
		struct diagnosis *diagnosis = &all->causes.diagnoses.items[i];
		/* What a server ran is best seen in its own profile, too. */
		struct diagnosis shown = *diagnosis;
		shown.cause.kind =
			shown.cause.rule == WAIT_RUNNING ? CAUSE_RUNNING : shown.cause.kind;
		AUTO_FREE char *next =
			next_command(&shown, trace, job->invocation,
		                     job->invocation->operands.strings.items[capture]);
		diagnosis->next = arena_string(&all->causes.strings, next);
	}
	return NULL;
}

static void keep_findings(void *context, const struct trace *trace, const struct findings *findings)
{
	struct job *job = context;
	/* The captures of a side mostly have the same limits, so each is said once. */
	size_t index = job->invocation->current_operand;
	struct findings *all = &job->measurements.causes.findings;
	SCOPED(findings) fresh = {0};
	VEC_EACH (finding, &findings->list) {
		bool is_known = false;
		VEC_EACH (known, &all->list)
			is_known |= !strcmp(known->id, finding->id);
		if (!is_known || index == job->before_count)
			findings_append(&fresh, finding);
	}
	pass_findings_on(job->invocation, trace->info->name, &fresh, all);
}

/* It passes only what the captures show to be within the limit. */
static void apply_gate(struct invocation *invocation, const struct work_diff *diff, double allowed)
{
	const struct change *total = settings.gates_noise ? &diff->all : &diff->own;
	if ((double)change_delta(total) > allowed * (double)total->mean[COLUMN_BEFORE])
		command_note(invocation, "--fail-above: the work takes longer (%s)%s",
		             format_growth(total).text,
		             change_is_real(total) ? "" : ", but within the spread of these runs");
	else if (diff->outcome == DIFF_UNKNOWN)
		command_note(invocation, "--fail-above: the captures cannot show that the work is "
		                         "no slower; see their limits");
	else
		return;
	invocation->gate_tripped = true;
}

static void write_page(FILE *out, struct work_diff *diff)
{
	SCOPED(comparison) comparison = {0};
	comparison_add(&comparison, COLUMN_AFTER, &diff->profile);
	comparison_average(&comparison);
	SCOPED(changes) frames = {0};
	comparison_list_changes(&comparison, &frames);
	html_write_diff(out, diff, &comparison.profile, &frames);
}

static struct error *run(struct invocation *invocation)
{
	SCOPED(job)
	job = {invocation, .measurements = {.wants_stacks = settings.format >= FORMAT_FOLDED,
	                                    .has_given_requests =
	                                            settings.frame || settings.logs.strings.count}};
	TRY(list_captures(&job));
	TRY(check_usage(invocation->operands.strings.count));
	struct analysis analysis = {
		.needs = EVIDENCE_STATES,
		.uses = EVIDENCE_SPLIT | EVIDENCE_STACKS | EVIDENCE_WAKERS | EVIDENCE_TIMES,
		.history = GRAPH_HISTORY,
		.observer.context = &job,
		.end_with_graph = end,
		.report = keep_findings,
	};
	TRY(analyse_captures(invocation, &settings.analysis, &analysis));
	double allowed = weight_to_double(settings.allowed_percent) / 100;
	struct work_diff *diff = &job.diff;
	TRY(compare_work(&job.measurements, allowed, diff));
	invocation->has_warned |= diff->findings.list.count > 0;
	VEC_EACH (finding, &job.measurements.causes.findings.list)
		findings_append(&diff->findings, finding);
	if (settings.allowed_percent != NO_GATE)
		apply_gate(invocation, diff, allowed);
	if (settings.format == FORMAT_FOLDED) {
		VEC_EACH (finding, &diff->findings.list)
			findings_append(&invocation->findings, finding);
		folded_write(invocation->out, &diff->profile, FOLDED_THOUSANDTHS);
	} else if (settings.format == FORMAT_HTML) {
		write_page(invocation->out, diff);
	} else if (settings.format == FORMAT_JSON) {
		work_diff_write_json(invocation->out, diff);
	} else {
		work_diff_write_text(invocation->out, diff, settings.limit);
	}
	return NULL;
}

static const struct command command = {
	.name = "trace-diff",
	.operands = "BEFORE AFTER",
	.description = "Says what changed between a good capture and a bad one: how much slower or "
		       "faster\n"
		       "the work is, and which waits and functions account for that.\n",
	.examples = "  trace-diff good.data bad.data\n"
		    "  trace-diff --fail-above 10% --before main-*.data --after branch-*.data\n"
		    "  trace-diff --between do_epoll_wait --comm redis good.data bad.data\n"
		    "  trace-diff --format html -o change.html good.data bad.data\n",
	.groups =
		(const struct option_group[]){
			{"Comparison", diff_options, &settings},
			{"Unit of work", unit_options, &settings},
			REPORT_OPTION_GROUPS(&settings.analysis),
			{0},
		},
	.options_name_input = options_name_input,
	.run = run,
};

int main(int argc, char **argv)
{
	int status = command_main(&command, argc, argv);
	for (int side = 0; side < COLUMN_COUNT; side++)
		vec_deinit(&settings.sides[side].strings);
	vec_deinit(&settings.logs.strings);
	vec_deinit(&settings.per.list);
	return status;
}
