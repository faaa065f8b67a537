/* The `perf record` line that would show what a capture cannot. */
#pragma once

#include "model/capture_info.h"
#include "model/findings.h"

struct record_change {
	/* Words to add, with spaces between: "--switch-events", "-e sched:sched_waking". */
	const char *add;
	/* Options to take out with their values, by long name, with spaces between: "freq cpu". */
	const char *remove;
};

/*
 * The capture's own line, changed; for want of one, a line with its events. Adding a tracepoint
 * takes out -F and -c, which would thin it. The caller frees it.
 */
char *record_line(const struct capture_info *info, struct record_change change);

/*
 * The fix for a finding that is about to be added: the line with this change and all earlier ones.
 * It replaces the earlier findings' line, so that recording once more cures them all. It belongs to
 * `findings`, which are those of one capture, and lasts until the next call.
 */
const char *record_line_amend(struct findings *findings, const struct capture_info *info,
                              struct record_change change);

/* Whether the capture's own line has any of these options, named as in `remove`. */
bool record_line_has(const struct capture_info *info, const char *options);

/* The value that the capture's own line gives an option, or NULL. */
const char *record_line_value(const struct capture_info *info, const char *option);

/* Whether the capture's own line ends in a command to run. */
bool record_line_runs_command(const struct capture_info *info);

/* Whether --filter or --exclude-perf applies to events whose name contains `part`. */
bool record_line_filters(const struct capture_info *info, const char *part);
