#include "analysis.h"

#include "advice.h"
#include "base/text.h"
#include "diagnostics.h"
#include "loading.h"
#include "parsers/record_line.h"

/* Captures after the one in hand are loaded beside it, a step at a time while memory is to spare.
 */
enum { EVENTS_PER_STEP = 100000 };

struct reading {
	struct invocation *invocation;
	const struct analysis_options *options;
	const struct analysis *analysis;
	bool has_matched;       /* the selection found something in one of the captures so far */
	struct error *mismatch; /* why it found nothing in the latest */
	struct symbol_cache caches[MOST_LOADINGS];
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

static struct error *analyse_one(struct reading *reading, struct loading *loading, bool is_last)
{
	const struct analysis *analysis = reading->analysis;
	struct trace *trace = &loading->trace;
	reading->total_ns += trace->total_ns;
	TRY(check_total_time(trace, reading->total_ns));
	/* A selection fails only if it finds nothing in any of the captures. */
	error_destroy(reading->mismatch);
	reading->mismatch = MOVE(loading->mismatch);
	reading->has_matched |= !reading->mismatch;
	if (is_last && !reading->has_matched)
		return MOVE(reading->mismatch);
	loading_finish(loading);
	void *context = analysis->observer.context;
	if (analysis->end)
		TRY(advice_word_error(trace->info, analysis->end(context, trace)));
	if (analysis->end_with_graph)
		TRY(advice_word_error(trace->info,
		                      analysis->end_with_graph(context, &loading->graph)));
	report(reading, &loading->capture->info, trace, &loading->findings);
	return NULL;
}

/* Takes the capture in hand off the operands, if the command can go on without it. */
static struct error *leave_out(struct reading *reading, struct error *error)
{
	struct invocation *invocation = reading->invocation;
	const char **paths = invocation->operands.strings.items;
	size_t index = invocation->current_operand, *count = &invocation->operands.strings.count;
	if (!reading->analysis->unreadable || error->is_usage || *count == 1)
		return error;
	print_error(error);
	findings_add(reading->analysis->unreadable, "unreadable", NULL,
	             "%s; that capture is left out", error->message);
	error_destroy(error);
	invocation->exit_status = EXIT_FAILURE;
	memmove(paths + index, paths + index + 1, (--*count - index) * sizeof *paths);
	return NULL;
}

static struct error *take_turn(struct reading *reading, struct loading *loading)
{
	struct invocation *invocation = reading->invocation;
	invocation->progress.current = invocation->current_operand;
	if (!loading_read(loading, UINT64_MAX))
		return leave_out(reading, MOVE(loading->error));
	TRY(analyse_one(reading, loading,
	                invocation->current_operand + 1 == invocation->operands.strings.count));
	invocation->current_operand++;
	return NULL;
}

static bool is_regular_file(const char *path)
{
	struct stat file;
	return strcmp(path, "-") != 0 && stat(path, &file) == 0 && S_ISREG(file.st_mode);
}

/*
 * An observer sees one capture after another, a pipe of symbols can be read once, and libtracecmd
 * and libdebuginfod keep global state.
 */
static bool can_load_ahead(const struct reading *reading, const struct loading *previous,
                           const char *path)
{
	const struct symbol_settings *symbols = &reading->options->symbols;
	return !reading->analysis->begin && reading->analysis->end_with_graph &&
	       !symbols->debuginfod && (!symbols->kallsyms || is_regular_file(symbols->kallsyms)) &&
	       !addresses_are_limited() && !previous->error &&
	       previous->capture->info.format != CAPTURE_TRACE_CMD && is_regular_file(path);
}

static void *load(void *argument)
{
	struct loading *loading = argument;
	while (!loading_read(loading, EVENTS_PER_STEP))
		if (loading->error || (loading->is_ahead && !memory_is_to_spare()))
			return NULL;
	if (!loading->mismatch)
		loading_finish(loading);
	return NULL;
}

/* Loads the next few captures together, and analyses them in their order. */
static struct error *analyse_next(struct reading *reading)
{
	struct invocation *invocation = reading->invocation;
	const char **paths = invocation->operands.strings.items + invocation->current_operand;
	size_t most = MIN(invocation->operands.strings.count - invocation->current_operand,
	                  MIN(thread_limit(), MOST_LOADINGS));
	struct loading loadings[MOST_LOADINGS];
	void *begun[MOST_LOADINGS];
	size_t count = 0;
	struct work_progress *progress = &invocation->progress;
	progress->current = invocation->current_operand;
	progress->captures = invocation->operands.strings.count;
	do {
		struct loading *loading = begun[count] = &loadings[count];
		*loading = (struct loading){paths[count], reading->options, reading->analysis,
		                            reading->options->symbols, .is_ahead = count > 0};
		loading->symbols.cache = &reading->caches[count];
		loading_open(loading, &progress->of[(progress->current + count) % MOST_LOADINGS]);
	} while (++count < most && can_load_ahead(reading, &loadings[count - 1], paths[count]));
	run_in_parallel(load, begun, count);
	struct error *error = NULL;
	for (size_t i = 0; i < count; i++) {
		error = error ?: take_turn(reading, &loadings[i]);
		loading_deinit(&loadings[i]);
	}
	return error;
}

static struct error *analyse_all(struct reading *reading)
{
	TRY(check_options(reading->options));
	while (reading->invocation->current_operand < reading->invocation->operands.strings.count)
		TRY(analyse_next(reading));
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
	struct error *error = analyse_all(&reading);
	for (size_t i = 0; i < MOST_LOADINGS; i++)
		symbol_cache_deinit(&reading.caches[i]);
	error_destroy(reading.mismatch);
	selection_deinit(&options->selection);
	return error;
}
