#include "html_job.h"

#include "analyses/locks.h"
#include "next_command.h"

/* The script, the style sheet and the diagnoses take about this much. */
enum { FIXED_BYTES = 300 * 1000 };
#define MOST_MEGABYTES 400 /* a browser takes no longer string */

static struct error *parse_size(const struct option_spec *spec, const char *value, void *target)
{
	TRY(option_number(spec, value, target));
	double megabytes = *(double *)target;
	if (megabytes < 0.5 || megabytes > MOST_MEGABYTES)
		return error_usage("'%s' is not between 0.5 and %d", value, MOST_MEGABYTES);
	return NULL;
}

const struct option_spec html_options[] = {
	{0, "html-size", "MB", parse_size, 0,
         "sum up short waits until the page is this small (default: 10)"},
	{0},
};

static void forget_capture(struct html_job *job)
{
	page_observer_deinit(&job->observer);
	page_deinit(&job->page);
	job->page = (struct page){0};
}

void html_job_deinit(struct html_job *job)
{
	forget_capture(job);
	buffer_deinit(&job->capture_data);
}

void html_job_begin(struct html_job *job, struct trace *trace)
{
	forget_capture(job);
	job->observer.page = &job->page;
	page_observe(&job->observer, trace);
}

static void explore(struct html_job *job, struct graph *graph,
                    const struct featured_threads *featured)
{
	const struct trace *trace = graph->history->trace;
	size_t bytes = (size_t)(job->megabytes * 1e6) - FIXED_BYTES;
	page_observer_finish(&job->observer);
	page_build(graph, featured, bytes, &job->page);

	SCOPED(lock_report) locks = {.most_listed = ENOUGH_LOCKS_TO_READ};
	struct error *lack = locks_require(graph->history);
	bool shows_locks = !lack;
	error_destroy(lack);
	if (shows_locks)
		locks_report(graph, HOLDERS_BY_NAME, &locks, NULL);

	/* How long its numbers are is known only once the page is written. */
	struct buffer *data = &job->capture_data;
	do {
		buffer_truncate(data, 0);
		html_append_capture(data, trace->info, &job->page, shows_locks ? &locks : NULL);
	} while (data->length > bytes &&
	         page_shrink(&job->page, 0.9 * (double)bytes / (double)data->length));
	job->explored = job->invocation->current_operand;
	job->limits_time = selection_limits_time(trace->selection);
}

void html_job_add_diagnoses(struct html_job *job, struct graph *graph,
                            const struct diagnosis_report *report)
{
	uint32_t current = job->invocation->current_operand;
	if (current && !(report->diagnoses.count && report->diagnoses.items[0].capture == current))
		return;
	struct featured_threads featured = {0};
	for (size_t rank = 0; rank < MIN(report->diagnoses.count, HTML_MAX_TOPICS); rank++) {
		const struct diagnosis *diagnosis = &report->diagnoses.items[rank];
		if (diagnosis->capture != current)
			continue;
		vec_push(&featured.list,
		         (struct featured_thread){.id = diagnosis->cause.culprit.thread});
		vec_push(&featured.list,
		         (struct featured_thread){diagnosis->worst.victim.thread,
		                                  {diagnosis->worst.start, diagnosis->worst.end}});
		if (diagnosis->cause.origin.activity.actor.comm)
			vec_push(&featured.list,
			         (struct featured_thread){.id = diagnosis->cause.origin.thread});
		for (size_t i = 0; i < MIN(diagnosis->via.count, HTML_MAX_VICTIMS); i++)
			vec_push(&featured.list,
			         (struct featured_thread){.id = diagnosis->via.items[i].thread});
		for (size_t i = 0; i < MIN(diagnosis->victims.count, HTML_MAX_VICTIMS); i++)
			vec_push(&featured.list, (struct featured_thread){
							 .id = diagnosis->victims.items[i].thread});
	}
	explore(job, graph, &featured);
	vec_deinit(&featured.list);
}

void html_job_add_requests(struct html_job *job, struct graph *graph,
                           const struct request_report *report)
{
	struct featured_threads featured = {0};
	for (size_t rank = 0; rank < MIN(report->slow.count, HTML_MAX_TOPICS); rank++) {
		const struct slow_request *request = &report->slow.items[rank];
		vec_push(&featured.list,
		         (struct featured_thread){request->thread,
		                                  {request->start, request->start + request->ns}});
		for (size_t i = 0; i < MIN(request->causes.count, HTML_MAX_VICTIMS); i++)
			vec_push(&featured.list,
			         (struct featured_thread){
					 .id = request->causes.items[i].culprit.thread});
	}
	explore(job, graph, &featured);
	vec_deinit(&featured.list);
}

/* Without the space before its first word. */
static const char *words_of(const struct buffer *line)
{
	return buffer_string(line) + (line->length > 0);
}

void html_job_write(const struct html_job *job, struct html_report report)
{
	const struct invocation *invocation = job->invocation;
	SCOPED(buffer) threads = {0};
	SCOPED(buffer) stacks = {0};
	SCOPED(buffer) input = {0};
	options_repeat(&threads, &invocation->options, thread_options);
	options_repeat(&stacks, &invocation->options, stack_options);
	append_capture_arguments(&input, invocation,
	                         invocation->operands.strings.items[job->explored]);
	report.capture_data = buffer_slice(&job->capture_data);
	report.explored = job->explored;
	report.thread_options = words_of(&threads);
	report.stack_options = words_of(&stacks);
	report.input_arguments = words_of(&input);
	report.limits_time = job->limits_time;
	html_write(invocation->out, &report);
}
