/* What a capture's events let the scheduler model see. */
#pragma once

#include "model/capture_info.h"

struct coverage {
	bool switch_tracepoint;
	bool switch_outs; /* from the tracepoint, SWITCH records or a `context-switches` counter */
	bool switch_ins;  /* all of them, for the traced threads */
	bool wakeups;     /* some */
	bool all_wakeups; /* so that a wait without one has not been woken */
	/* The source of the switches, if it kept only some. Then nothing above is set. */
	const struct event_source *subsampled;
};

struct coverage coverage_of(const struct capture_info *info);

/*
 * Whether perf may have written records of forks, mappings and switches before it enabled the
 * events. Such records say what exists, but nothing about time.
 */
bool coverage_records_start_early(const struct capture_info *info);
