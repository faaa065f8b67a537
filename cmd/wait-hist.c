#include "analyses/durations.h"
#include "base/text.h"
#include "common/analysis.h"
#include "common/tail_gate.h"
#include "parsers/distribution.h"
#include "render/distribution.h"

enum format { FORMAT_TEXT, FORMAT_TSV, FORMAT_JSON, FORMAT_SVG };

static struct settings {
	struct analysis_options analysis;
	enum quantity of; /* QUANTITY_COUNT unless given */
	enum grouping by; /* GROUPING_COUNT unless given */
	enum format format;
	uint64_t limit;
	bool merge;
	const char *baseline;
	struct tail_gate gate;
} settings = {
	.analysis.style.kernel_only = true, /* reasons are all that stacks are read for */
	.of = QUANTITY_COUNT,
	.by = GROUPING_COUNT,
	.limit = 8,
};

#define AT(field) offsetof(struct settings, field)
static const struct option_spec histogram_options[] = {
	{0, "of", QUANTITY_NAMES, option_choice, AT(of),
         "what to measure (default: woken, the wake-up latency)"},
	{0, "by", GROUPING_NAMES, option_choice, AT(by), "a histogram for each (default: none)"},
	{0, "format", "text|tsv|json|svg", option_choice, AT(format), "(default: text)"},
	{'n', "limit", "GROUPS", option_count, AT(limit),
         "draw bars for this many, in text and SVG; 0 for all (default: 8)"},
	{0, "merge", NULL, option_flag, AT(merge),
         "add up files written by --format json, instead of reading captures"},
	{0, "baseline", "FILE", option_string, AT(baseline),
         "compare with a file written by --format json"},
	{0, "fail-above", "PERCENTILE:GROWTH,...", option_tail_gate, AT(gate),
         "exit with status 3 if it grew by more, as in p99:20%"},
	{0},
};

struct job {
	struct distribution *distribution;
	struct durations *durations; /* of the current capture */
};

static void job_deinit(struct job *job)
{
	durations_destroy(job->durations);
}

static void begin(void *context, struct trace *trace)
{
	struct job *job = context;
	durations_destroy(job->durations);
	job->durations = durations_create(trace, job->distribution->of, job->distribution->by);
}

static void on_interval(void *context, const struct interval *interval)
{
	durations_add_interval(((struct job *)context)->durations, interval);
}

static void on_event(void *context, const struct event *event, thread_id current, stack_id stack)
{
	durations_add_event(((struct job *)context)->durations, event, current);
}

static struct error *end(void *context, struct trace *trace)
{
	struct job *job = context;
	return durations_finish(job->durations, job->distribution);
}

static struct error *check_combination(enum quantity of, enum grouping by)
{
	const struct selection *selection = &settings.analysis.selection;
	bool is_wait = of != OF_RUNNING && of != OF_BLOCK_IO;
	if (by == BY_DEVICE && of != OF_BLOCK_IO)
		return error_usage("--by device needs --of block-io");
	if (!is_wait && (by == BY_REASON || selection_limits_waits(selection)))
		return error_usage(
			"--by reason, --state, --reason, -m and -M are for waits, not for --of %s",
			quantity_names[of]);
	return NULL;
}

static struct error *measure(struct invocation *invocation, struct distribution *distribution)
{
	if (distribution->by == GROUPING_COUNT)
		distribution->by = BY_NONE;
	if (distribution->of == QUANTITY_COUNT)
		distribution->of = OF_WOKEN;
	TRY(check_combination(distribution->of, distribution->by));

	SCOPED(job) job = {.distribution = distribution};
	bool is_block_io = distribution->of == OF_BLOCK_IO;
	struct analysis analysis = {
		.needs = durations_evidence(distribution->of) |
	                 (distribution->by == BY_CGROUP ? EVIDENCE_CGROUPS : 0),
		.uses = distribution->by == BY_REASON ? EVIDENCE_STACKS : 0,
		.observer = {.stacks_of = distribution->by == BY_REASON ? SWITCH_STACKS : 0,
	                     .on_interval = is_block_io ? NULL : on_interval,
	                     .on_event = is_block_io ? on_event : NULL,
	                     .context = &job},
		.begin = begin,
		.end = end,
	};
	return analyse_captures(invocation, &settings.analysis, &analysis);
}

static struct error *read_saved(struct invocation *invocation, const char *path,
                                struct distribution *distribution)
{
	OWNED(input) input = NULL;
	TRY(input_open(path, invocation->progress.of, &input));
	return distribution_read(input, distribution);
}

static struct error *merge(struct invocation *invocation, struct distribution *distribution)
{
	if (selection_limits_anything(&settings.analysis.selection))
		return error_usage("--merge cannot select threads, times or waits; select them "
		                   "when the files are written");
	VEC_EACH (path, &invocation->operands.strings)
		TRY(read_saved(invocation, *path, distribution));
	return NULL;
}

static void write_svg(const struct invocation *invocation, const struct distribution *distribution,
                      size_t limit)
{
	SCOPED(buffer) filters = {0};
	options_repeat(&filters, &invocation->options, thread_options);
	options_repeat(&filters, &invocation->options, time_options);
	options_repeat(&filters, &invocation->options, wait_options);
	distribution_write_svg(invocation->out, distribution, limit, buffer_string(&filters));
}

static struct error *run(struct invocation *invocation)
{
	if (settings.gate.is_set && !settings.baseline)
		return error_usage("--fail-above needs --baseline");
	if (settings.baseline && settings.format == FORMAT_SVG)
		return error_usage("--baseline gives text, TSV or JSON");
	SCOPED(distribution) baseline = {.of = settings.of, .by = settings.by};
	if (settings.baseline)
		TRY(read_saved(invocation, settings.baseline, &baseline));
	distribution_sort(&baseline);

	SCOPED(distribution) distribution = {.of = baseline.of, .by = baseline.by};
	TRY(settings.merge ? merge(invocation, &distribution) : measure(invocation, &distribution));
	distribution_sort(&distribution);

	size_t limit = settings.limit ?: SIZE_MAX;
	TRY(tail_gate_check(&settings.gate, &baseline, &distribution, invocation));
	if (settings.baseline && settings.format == FORMAT_TEXT)
		baseline_write_text(invocation->out, &baseline, &distribution, limit);
	else if (settings.baseline && settings.format == FORMAT_TSV)
		baseline_write_tsv(invocation->out, &baseline, &distribution);
	else if (settings.format == FORMAT_TEXT)
		distribution_write_text(invocation->out, &distribution, limit);
	else if (settings.format == FORMAT_TSV)
		distribution_write_tsv(invocation->out, &distribution);
	else if (settings.format == FORMAT_JSON)
		distribution_write_json(invocation->out, &distribution,
		                        settings.baseline ? &baseline : NULL);
	else
		write_svg(invocation, &distribution, limit);
	return NULL;
}

int main(int argc, char **argv)
{
	const struct command command = {
		.name = "wait-hist",
		.operands = "[CAPTURE...]",
		.description = "Show percentiles, the worst case and a histogram of scheduler or\n"
			       "block I/O latency. Intervals whose start or end was not recorded\n"
			       "are counted apart, as censored. Several captures are added up.\n",
		.examples =
			"  wait-hist perf.data\n"
			"  wait-hist --of blocked --by reason -p 1234 perf.data\n"
			"  wait-hist --of block-io --by device --format svg perf.data > io.svg\n"
			"  wait-hist --format json a.data > a.json\n"
			"  wait-hist --merge a.json b.json\n"
			"  wait-hist --baseline a.json --fail-above p99:20% perf.data\n",
		.groups =
			(const struct option_group[]){
				{"Histogram", histogram_options, &settings},
				{"Threads", thread_options, &settings.analysis},
				{"Time", time_options, &settings.analysis},
				{"Waits", wait_options, &settings.analysis},
				{"Symbols", symbol_options, &settings.analysis},
				{"Input", capture_options, &settings.analysis},
				{0}},
		.reads_captures = true,
		.run = run,
	};
	int status = command_main(&command, argc, argv);
	selection_deinit(&settings.analysis.selection);
	return status;
}
