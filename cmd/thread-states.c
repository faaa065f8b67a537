#include "analyses/graph/graph.h"
#include "analyses/thread_times.h"
#include "analyses/timeline.h"
#include "common/analysis.h"
#include "render/state_tables.h"
#include "render/timeline.h"

/* These follow the table formats. */
enum timeline_format { FORMAT_TRACE = TABLE_JSON + 1, FORMAT_SVG };

static struct settings {
	unsigned format; /* a table_format or a timeline_format */
	enum summing by;
	bool intervals, throttling;
} settings;
static struct analysis_options options;

#define AT(field) offsetof(struct settings, field)
static const struct option_spec own_options[] = {
	{0, "format", "text|tsv|json|trace|svg", option_choice, AT(format),
         "a table, trace-event JSON for Perfetto, or a timeline (default: text)"},
	{0, "by", SUMMING_NAMES, option_choice, AT(by), "a row for each of these (default: tid)"},
	{0, "throttling", NULL, option_flag, AT(throttling),
         "list only the throttling, by cgroup and CPU"},
	{0, "intervals", NULL, option_flag, AT(intervals),
         "list every interval, with its waker, cause and culprit"},
	{0},
};

struct job {
	struct thread_times times; /* of the current capture */
	struct thread_summaries summaries;
};

static void job_deinit(struct job *job)
{
	thread_times_deinit(&job->times);
	thread_summaries_deinit(&job->summaries);
}

static void begin(void *context, struct trace *trace)
{
	struct job *job = context;
	thread_times_deinit(&job->times);
	job->times = (struct thread_times){.trace = trace};
	thread_times_observe(&job->times);
}

static struct error *end(void *context, struct trace *trace)
{
	struct job *job = context;
	thread_times_finish(&job->times, &job->summaries);
	return NULL;
}

static struct error *write_totals(struct invocation *invocation)
{
	SCOPED(job) job = {0};
	struct analysis analysis = {.needs = EVIDENCE_STATES |
	                                     (settings.by == SUM_BY_CGROUP ? EVIDENCE_CGROUPS : 0),
	                            .uses = EVIDENCE_SPLIT,
	                            .history = HISTORY_RECENT_CPUS,
	                            .observer.context = &job,
	                            .begin = begin,
	                            .end = end};
	TRY(analyse_captures(invocation, &options, &analysis));
	thread_summaries_sort(&job.summaries);
	if (settings.throttling)
		throttling_table_write(invocation->out, &job.summaries.throttlings,
		                       settings.format);
	else
		thread_table_write(invocation->out, &job.summaries, settings.by, settings.format);
	return NULL;
}

static struct error *draw_timeline(void *out, struct trace *trace)
{
	SCOPED(query) query;
	query_init_from_trace(&query, trace, options.style);
	SCOPED(timeline) timeline = {0};
	bool is_svg = settings.format == FORMAT_SVG;
	timeline_build(&query, is_svg ? TIMELINE_CAUSES : TIMELINE_STACKS, &timeline);
	(is_svg ? timeline_write_svg : timeline_write_trace)(out, &timeline);
	return NULL;
}

static struct error *list_intervals(void *out, struct graph *graph)
{
	SCOPED(timeline) timeline = {0};
	timeline_build(graph->query, TIMELINE_STACKS, &timeline);
	timeline_add_blame(graph, &timeline);
	interval_table_write(out, &timeline, settings.format);
	return NULL;
}

static struct error *write_intervals(struct invocation *invocation)
{
	if (invocation->operands.strings.count > 1)
		return error_usage("intervals and timelines come from one capture at a time");
	bool is_table = settings.format < FORMAT_TRACE;
	struct analysis analysis = {
		.needs = EVIDENCE_STATES,
		.uses = EVIDENCE_SPLIT | EVIDENCE_TIMES,
		.history = is_table ? GRAPH_HISTORY : HISTORY_CPUS,
		.observer.context = invocation->out,
		.end = is_table ? NULL : draw_timeline,
		.end_with_graph = is_table ? list_intervals : NULL,
	};
	return analyse_captures(invocation, &options, &analysis);
}

static struct error *run(struct invocation *invocation)
{
	bool needs_intervals = settings.intervals || settings.format >= FORMAT_TRACE;
	if (needs_intervals + (settings.by != SUM_NOTHING) + settings.throttling > 1)
		return error_usage(
			"--by, --throttling and intervals or timelines exclude each other");
	return needs_intervals ? write_intervals(invocation) : write_totals(invocation);
}

static const struct command command = {
	.name = "thread-states",
	.operands = "[CAPTURE...]",
	.description =
		"Shows how each thread's wall time divides into running, runnable and blocked.\n",
	.examples = "  perf record -a -e sched:sched_switch,sched:sched_wakeup -- sleep 10\n"
		    "  thread-states -u perf.data\n"
		    "  thread-states --by cgroup perf.data\n"
		    "  thread-states --intervals -t 4021 --time +2,+2.5 --format tsv perf.data\n"
		    "  thread-states -p 4020 --format svg perf.data > timeline.svg\n",
	.groups =
		(const struct option_group[]){
			{"Output", own_options, &settings},
			{"Threads", thread_options, &options},
			{"Time", time_options, &options},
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
