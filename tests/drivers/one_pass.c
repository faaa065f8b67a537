/*
 * Runs several analyses on one pass over a capture, and writes each result to a file in the current
 * folder: waits.folded, locks.json, and path-1.json, path-2.json, ... for the windows.
 *
 * usage: one_pass CAPTURE KALLSYMS SYMFS COMM [FROM_NS TO_NS]...
 */
#include <assert.h>

#include "analyses/fold.h"
#include "analyses/locks.h"
#include "analyses/paths.h"
#include "base/text.h"
#include "parsers/capture.h"
#include "render/blame.h"
#include "render/folded.h"
#include "trace/history_builder.h"

enum { CAPTURE = 1, KALLSYMS, SYMFS, COMM, FIRST_WINDOW };

static FILE *create(const char *name)
{
	FILE *out = fopen(name, "w");
	assert(out);
	return out;
}

static struct error *write_waits(struct wait_fold *fold)
{
	SCOPED(profile) profile = {0};
	SCOPED(line_builder) builder = {.profile = &profile, .trace = fold->trace};
	TRY(wait_fold_finish(fold, &builder));
	FILE *out = create("waits.folded");
	folded_write(out, &profile, FOLDED_WHOLE);
	fclose(out);
	return NULL;
}

static void write_locks(struct trace *trace)
{
	SCOPED(query) query;
	query_init_from_trace(&query, trace, (struct stack_style){0});
	SCOPED(lock_report) report = {0};
	SCOPED(graph) graph;
	graph_init(&graph, &query);
	locks_report(&graph, HOLDERS_BY_THREAD, &report, NULL);
	FILE *out = create("locks.json");
	lock_report_write_json(out, &report);
	fclose(out);
}

static struct error *write_paths(struct history *history, int argc, char **argv)
{
	SCOPED(selection) selection = {0};
	TRY(regex_create(argv[COMM], vec_slot(&selection.comm.list, 0)));
	SCOPED(query) query;
	query_init(&query, history, &selection, ALL_TIME, (struct stack_style){0});
	for (int at = FIRST_WINDOW, number = 1; at + 1 < argc; at += 2, number++) {
		query.window = (struct window){strtoull(argv[at], NULL, 10),
		                               strtoull(argv[at + 1], NULL, 10)};
		SCOPED(path_report) report = {0};
		SCOPED(graph) graph;
		graph_init(&graph, &query);
		paths_report(&graph, 0, &report);
		FILE *out = create(format_short("path-%d.json", number).text);
		path_report_write_json(out, &report);
		fclose(out);
	}
	return NULL;
}

static struct error *analyse(int argc, char **argv)
{
	SCOPED(findings) findings = {0};
	struct capture_settings settings = {.stacks_of = HISTORY_STACKS, .findings = &findings};
	OWNED(capture) capture = NULL;
	TRY(capture_open(argv[CAPTURE], &settings, &capture));

	struct selection everything = {0};
	struct symbol_settings symbols = {.kallsyms = argv[KALLSYMS], .symfs = argv[SYMFS]};
	SCOPED(trace) trace = {0};
	TRY(trace_init(&trace, &capture->info, &everything, &symbols, HISTORY_STACKS));
	trace.findings = &findings;
	SCOPED(history_builder) history;
	history_builder_init(&history, &trace, HISTORY_CPUS | HISTORY_LOCK_WAITS);
	struct fold_settings by_time = {.weight = FOLD_TIME};
	SCOPED(wait_fold) fold = {.settings = &by_time, .trace = &trace};
	wait_fold_observe(&fold);

	for (const struct event *event;;) {
		TRY(capture->next(capture, &event));
		if (!event)
			break;
		trace_feed(&trace, event);
	}
	trace_finish(&trace);
	history_builder_finish(&history);

	TRY(write_waits(&fold));
	write_locks(&trace);
	return write_paths(trace.history, argc, argv);
}

int main(int argc, char **argv)
{
	text_init();
	struct error *error = analyse(argc, argv);
	int status = error != NULL;
	if (error)
		fprintf(stderr, "%s\n", error->message);
	error_destroy(error);
	return status;
}
