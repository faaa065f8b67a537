/* What all capture commands share: their option groups, and the run from a file to a trace. */
#pragma once

#include "analysis_plan.h"
#include "command.h"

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

/*
 * Runs `analysis` over each operand in turn, and frees the selection. It fails if the selection
 * matches nothing, and reports on whatever `end` passed to stacks_account().
 */
struct error *analyse_captures(struct invocation *invocation, struct analysis_options *options,
                               const struct analysis *analysis);

/* Adds one capture's findings to those of all, under its name if there are several. */
void pass_findings_on(const struct invocation *invocation, const char *name,
                      const struct findings *findings, struct findings *all);
