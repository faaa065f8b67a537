/* What the user and a command ask of each capture. */
#pragma once

#include "analyses/graph/graph.h"
#include "analyses/line_builder.h"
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
