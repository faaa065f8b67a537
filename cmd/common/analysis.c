#include "analysis.h"

#include "advice.h"
#include "base/text.h"
#include "diagnostics.h"
#include "parsers/capture.h"
#include "parsers/record_line.h"
#include "snapshot_file.h"

struct reading {
	struct invocation *invocation;
	const struct analysis_options *options;
	const struct analysis *analysis;
	bool has_matched;       /* the selection found something in one of the captures so far */
	struct error *mismatch; /* why it found nothing in the latest */
	bool is_readable;       /* the latest capture has all that the analysis needs */
	uint64_t off_cpu_ns, removed_ns;
	unsigned __int128 total_ns;
};

static struct error *check_options(const struct analysis_options *options)
{
	const struct selection *selection = &options->selection;
	if (selection->user_only && selection->kernel_only)
		return error_usage("-u and -k exclude each other");
	if (options->style.user_only && options->style.kernel_only)
		return error_usage("-U and -K exclude each other");
	if (selection->max_wait.is_set && selection->min_wait_ns > selection->max_wait.ns)
		return error_usage("-m is longer than -M");
	return NULL;
}

static struct error *feed_all(struct capture *capture, struct trace *trace)
{
	for (;;) {
		const struct event *event;
		TRY(capture->next(capture, &event));
		if (!event)
			break;
		if (capture->unread_end - capture->unread > TRACE_FORESIGHT)
			trace_expect(trace, capture->unread);
		trace_feed(trace, event);
	}
	trace_finish(trace);
	return NULL;
}

static struct error *check_match(const struct trace *trace)
{
	const struct selection *selection = trace->selection;
	const char *name = trace->info->name;
	uint64_t start = scheduler_start_time(trace->scheduler),
		 end = scheduler_end_time(trace->scheduler);
	if (selection_limits_time(selection) && !trace->has_started)
		return error_new("%s: --time needs timestamps, and the capture has none", name);
	if (trace->from > MIN(end, trace->to) || trace->to < start)
		return error_new("%s: --time lies outside the capture, which is %s,%s or +0,+%s",
		                 name, format_timestamp(start).text, format_timestamp(end).text,
		                 format_timestamp(end - start).text);

	if (selection->cgroup.list.count)
		TRY(trust_require(trace, EVIDENCE_CGROUPS));

	bool has_thread = !selection_limits_threads(selection);
	bool has_pids = false;
	for (thread_id id = 0; id < scheduler_thread_count(trace->scheduler); id++) {
		has_thread |= trace_selects_thread(trace, id);
		has_pids |= scheduler_thread(trace->scheduler, id)->pid != UNKNOWN_ID;
	}
	if (!has_thread && !has_pids && selection->pids.ids.count && trace->info->may_omit_fields)
		return error_needing(
			NEED_PIDS,
			error_new("%s: the text has no pids; select with -t or --comm, or", name));
	if (!has_thread)
		return error_new(
			"%s: no thread matches the selection; thread-states lists them all", name);

	struct thread_totals totals = trace_selected_totals(trace);
	if (totals.removed_ns && totals.removed_ns == totals_off_cpu(&totals))
		return error_new("%s: no wait matches the selection, out of %s off CPU", name,
		                 format_duration(totals.removed_ns).text);
	return NULL;
}

/* A selection fails only if it finds nothing in any of the captures. */
static struct error *require_match(struct reading *reading, const struct trace *trace, bool is_last)
{
	error_destroy(reading->mismatch);
	reading->mismatch = advice_word_error(trace->info, check_match(trace));
	reading->has_matched |= !reading->mismatch;
	return is_last && !reading->has_matched ? MOVE(reading->mismatch) : NULL;
}

void pass_findings_on(const struct invocation *invocation, const char *name,
                      const struct findings *findings, struct findings *all)
{
	bool is_one_of_several = invocation->operands.strings.count > 1;
	VEC_EACH (finding, &findings->list) {
		bool needs_name =
			is_one_of_several && !slice_starts_with(slice_of(finding->message), name);
		findings_add(all, finding->id, finding->fix, "%s%s%s", needs_name ? name : "",
		             needs_name ? ": " : "", finding->message);
	}
}

/* Call it once nothing more is to be learnt from them. */
static void hide_arguments(struct capture_info *info)
{
	size_t first = record_line_command(info) + 1;
	if (first < info->command_line.count) {
		info->command_line.count = first;
		vec_push(&info->command_line, "...");
	}
}

static void report(struct reading *reading, struct capture_info *info, struct trace *trace,
                   struct findings *findings)
{
	const struct analysis *analysis = reading->analysis;
	trust_report(trace, analysis->needs | analysis->uses, findings);
	if (trace->stacks)
		stacks_report(trace->stacks, stack_style_halves(&reading->options->style),
		              findings);
	advice_word_findings(trace->info, findings);
	if (!reading->options->shows_command_lines)
		hide_arguments(info);
	if (analysis->report)
		analysis->report(analysis->observer.context, trace, findings);
	else
		pass_findings_on(reading->invocation, trace->info->name, findings,
		                 &reading->invocation->findings);
	reading->invocation->has_warned |= findings->list.count > 0;

	struct thread_totals totals = trace_selected_totals(trace);
	reading->off_cpu_ns += totals_off_cpu(&totals);
	reading->removed_ns += totals.removed_ns;
}

static struct error *analyse_one(struct reading *reading, const char *path, bool is_last)
{
	const struct analysis_options *options = reading->options;
	const struct analysis *analysis = reading->analysis;
	SCOPED(findings) findings = {0};
	uint32_t stacks_of = analysis->observer.stacks_of |
	                     (analysis->history & ~HISTORY_RECENT ? HISTORY_STACKS : 0);
	struct capture_settings settings = {
		.formats_from = options->formats_from,
		.clock_hz = options->clock_hz,
		.stacks_of = trace_stacks_needed(&options->selection, stacks_of) |
	                     (analysis->history ? EVENT_BIT(EVENT_SAMPLE) : 0),
		.findings = &findings,
		.progress = &reading->invocation->progress,
	};
	OWNED(capture) capture = NULL;
	TRY(capture_open(path, &settings, &capture));

	SCOPED(snapshot) snapshot = {.shows_command_lines = options->shows_command_lines};
	SCOPED(trace) trace = {0};
	TRY(trace_init(&trace, &capture->info, &options->selection, &options->symbols, stacks_of));
	trace.findings = &findings;
	if (snapshot_file_read(path, options->symbols.pack, &capture->info, &snapshot, &findings))
		trace.snapshot = &snapshot;
	if (analysis->history && cpu_log_wants_names(trace.info))
		TRY(trace_open_stacks(&trace, &options->symbols));
	SCOPED(history_builder) history;
	history_builder_init(&history, &trace, analysis->history);
	trace_observe(&trace, analysis->observer);
	if (analysis->begin)
		analysis->begin(analysis->observer.context, &trace);
	TRY(feed_all(capture, &trace));
	reading->invocation->progress.is_analysing = true;
	reading->total_ns += trace.total_ns;
	if (reading->total_ns > UINT64_MAX)
		return error_new(
			"%s: the threads' total time does not fit in 64 bits of nanoseconds",
			trace.info->name);
	TRY(advice_word_error(
		trace.info,
		trust_require(&trace, analysis->needs |
	                                      (options->style.root == ROOT_CGROUP ? EVIDENCE_CGROUPS
	                                                                          : 0))));
	reading->is_readable = true;
	TRY(require_match(reading, &trace, is_last));
	history_builder_finish(&history);
	if (analysis->end)
		TRY(advice_word_error(trace.info,
		                      analysis->end(analysis->observer.context, &trace)));
	report(reading, &capture->info, &trace, &findings);
	return NULL;
}

/* Takes an unreadable capture off the operands, if the command can go on without it. */
static struct error *leave_out(struct reading *reading, size_t index, struct error *error)
{
	struct invocation *invocation = reading->invocation;
	const char **paths = invocation->operands.strings.items;
	size_t *count = &invocation->operands.strings.count;
	if (!reading->analysis->unreadable || reading->is_readable || error->is_usage ||
	    *count == 1)
		return error;
	print_error(error);
	findings_add(reading->analysis->unreadable, "unreadable", NULL,
	             "%s; that capture is left out", error->message);
	error_destroy(error);
	invocation->exit_status = EXIT_FAILURE;
	memmove(paths + index, paths + index + 1, (--*count - index) * sizeof *paths);
	return NULL;
}

static struct error *analyse_all(struct reading *reading)
{
	TRY(check_options(reading->options));
	const struct string_list *operands = &reading->invocation->operands;
	for (size_t *at = &reading->invocation->current_operand; *at < operands->strings.count;) {
		reading->is_readable = false;
		struct error *error = analyse_one(reading, operands->strings.items[*at],
		                                  *at + 1 == operands->strings.count);
		if (error)
			TRY(leave_out(reading, *at, error));
		else
			++*at;
	}
	if (!reading->has_matched)
		return MOVE(reading->mismatch);
	if (reading->removed_ns)
		command_note(reading->invocation,
		             "the selection of waits removed %s, %s of the off-CPU time",
		             format_duration(reading->removed_ns).text,
		             format_share((double)reading->removed_ns, (double)reading->off_cpu_ns)
		                     .text);
	return NULL;
}

struct error *analyse_captures(struct invocation *invocation, struct analysis_options *options,
                               const struct analysis *analysis)
{
	struct reading reading = {
		.invocation = invocation, .options = options, .analysis = analysis};
	SCOPED(symbol_cache) cache = {0};
	options->symbols.cache = &cache;
	struct error *error = analyse_all(&reading);
	options->symbols.cache = NULL;
	error_destroy(reading.mismatch);
	selection_deinit(&options->selection);
	return error;
}
