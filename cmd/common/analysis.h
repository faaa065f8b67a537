/* What all capture commands share: their option groups, and the run from a file to a trace. */
#pragma once

#include "analyses/graph/graph.h"
#include "analyses/line_builder.h"
#include "command.h"
#include "trace/history_builder.h"
#include "trace/trust.h"

struct analysis_options {
	struct selection selection;
	struct stack_style style;
	struct symbol_settings symbols;
	const char *formats_from;
	uint64_t clock_hz;
	bool shows_command_lines;
	bool folded; /* bcc's -f, which changes nothing */
};

/* Each of these fills a struct analysis_options. */
extern const struct option_spec thread_options[];  /* -p -t --comm -u -k */
extern const struct option_spec time_options[];    /* --time */
extern const struct option_spec wait_options[];    /* --state --reason --exclude-reason -m -M */
extern const struct option_spec stack_options[];   /* -U -K -d --root --inline --lines --addrs */
extern const struct option_spec site_options[];    /* --depth */
extern const struct option_spec symbol_options[];  /* --symfs ... --debuginfod */
extern const struct option_spec capture_options[]; /* --formats-from -f */

/* What every command takes that follows waits to their causes. */
#define REPORT_OPTION_GROUPS(options)                                                              \
	{"Threads", thread_options, options}, {"Time", time_options, options},                     \
		{"Stacks", stack_options, options}, {NULL, site_options, options},                 \
		{"Symbols", symbol_options, options},                                              \
	{                                                                                          \
		"Input", capture_options, options                                                  \
	}

/* A command's part in reading one capture. */
struct analysis {
	unsigned needs;   /* evidence without which it fails */
	unsigned uses;    /* evidence whose findings it prints; `needs` is implied */
	unsigned history; /* the history_parts to keep, for `trace->history` */
	/* `begin` may add more with trace_observe(), whose `stacks_of` this one must include. */
	struct observer observer;
	/* Before the first event, and after trace_finish(). These get the observer's context, and
	 * may be NULL. */
	void (*begin)(void *context, struct trace *trace);
	struct error *(*end)(void *context, struct trace *trace);
	/* In place of `end`, with GRAPH_HISTORY. */
	struct error *(*end_with_graph)(void *context, struct graph *graph);
	/* Receives the capture's findings in place of standard error. */
	void (*report)(void *context, const struct trace *trace, const struct findings *findings);
	/* If set, a capture that cannot be read is noted here, and the others are still analysed.
	 */
	struct findings *unreadable;
};

/*
 * Runs `analysis` over each operand in turn, and frees the selection. It fails if the selection
 * matches nothing, and reports on whatever `end` passed to stacks_account().
 */
struct error *analyse_captures(struct invocation *invocation, struct analysis_options *options,
                               const struct analysis *analysis);

/* Adds one capture's findings to those of all, under its name if there are several. */
void pass_findings_on(const struct invocation *invocation, const char *name,
                      const struct findings *findings, struct findings *all);
