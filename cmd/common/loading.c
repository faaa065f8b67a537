#include "loading.h"

#include "advice.h"
#include "base/text.h"
#include "snapshot_file.h"

void loading_deinit(struct loading *loading)
{
	if (loading->graph.history) {
		graph_deinit(&loading->graph);
		query_deinit(&loading->query);
	}
	if (loading->stage != LOADING_OPENED)
		history_builder_deinit(&loading->history);
	trace_deinit(&loading->trace);
	snapshot_deinit(&loading->snapshot);
	capture_destroy(loading->capture);
	findings_deinit(&loading->findings);
	error_destroy(loading->mismatch);
	error_destroy(loading->error);
}

static uint32_t stacks_wanted(const struct analysis *analysis)
{
	return analysis->observer.stacks_of |
	       (analysis->history & ~HISTORY_RECENT ? HISTORY_STACKS : 0);
}

void loading_open(struct loading *loading, struct progress *progress)
{
	const struct analysis_options *options = loading->options;
	struct capture_settings settings = {
		.formats_from = options->formats_from,
		.clock_hz = options->clock_hz,
		.stacks_of =
			trace_stacks_needed(&options->selection, stacks_wanted(loading->analysis)) |
			(loading->analysis->history ? EVENT_BIT(EVENT_SAMPLE) : 0),
		.findings = &loading->findings,
		.progress = progress,
	};
	loading->progress = progress;
	loading->error = capture_open(loading->path, &settings, &loading->capture);
}

static struct error *begin(struct loading *loading)
{
	const struct analysis *analysis = loading->analysis;
	struct capture_info *info = &loading->capture->info;
	struct trace *trace = &loading->trace;
	TRY(trace_init(trace, info, &loading->options->selection, &loading->symbols,
	               stacks_wanted(analysis)));
	trace->findings = &loading->findings;
	loading->snapshot.shows_command_lines = loading->options->shows_command_lines;
	if (snapshot_file_read(loading->path, loading->symbols.pack, info, &loading->snapshot,
	                       trace->findings))
		trace->snapshot = &loading->snapshot;
	if (analysis->history && cpu_log_wants_names(info))
		TRY(trace_open_stacks(trace, &loading->symbols));
	history_builder_init(&loading->history, trace, analysis->history);
	loading->stage = LOADING_BEGUN;
	trace_observe(trace, analysis->observer);
	if (analysis->begin)
		analysis->begin(analysis->observer.context, trace);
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

static struct error *conclude(struct loading *loading)
{
	struct trace *trace = &loading->trace;
	trace_finish(trace);
	loading->stage = LOADING_READ;
	loading->progress->is_analysing = true;
	TRY(check_total_time(trace, trace->total_ns));
	unsigned needs = loading->analysis->needs |
	                 (loading->options->style.root == ROOT_CGROUP ? EVIDENCE_CGROUPS : 0);
	TRY(advice_word_error(trace->info, trust_require(trace, needs)));
	loading->mismatch = advice_word_error(trace->info, check_match(trace));
	return NULL;
}

static struct error *feed(struct loading *loading, uint64_t most_events)
{
	struct capture *capture = loading->capture;
	for (; most_events; most_events--) {
		const struct event *event;
		TRY(capture->next(capture, &event));
		if (!event)
			return conclude(loading);
		if (capture->unread_end - capture->unread > TRACE_FORESIGHT)
			trace_expect(&loading->trace, capture->unread);
		trace_feed(&loading->trace, event);
	}
	return NULL;
}

bool loading_read(struct loading *loading, uint64_t most_events)
{
	if (!loading->error && loading->stage == LOADING_OPENED)
		loading->error = begin(loading);
	if (!loading->error && loading->stage == LOADING_BEGUN)
		loading->error = feed(loading, most_events);
	return !loading->error && loading->stage >= LOADING_READ;
}

void loading_finish(struct loading *loading)
{
	if (loading->error || loading->stage != LOADING_READ)
		return;
	loading->stage = LOADING_DONE;
	history_builder_finish(&loading->history);
	if (!loading->analysis->end_with_graph)
		return;
	query_init_from_trace(&loading->query, &loading->trace, loading->options->style);
	graph_init(&loading->graph, &loading->query);
}

struct error *check_total_time(const struct trace *trace, unsigned __int128 total_ns)
{
	if (total_ns <= UINT64_MAX)
		return NULL;
	return error_new("%s: the threads' total time does not fit in 64 bits of nanoseconds",
	                 trace->info->name);
}
