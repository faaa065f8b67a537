/*
 * What a trace leaves out without saying so, as its switches and wakeups betray it: CPUs outside
 * tracing_cpumask, buffers that filled up and stopped, and threads outside a pid filter.
 */
#pragma once

#include "base/int_map.h"
#include "model/findings.h"
#include "outline.h"

struct omissions {
	struct int_map untraced; /* a set: threads seen only where they met a traced one */
	bool has_shifted_states; /* see STATES_SHIFTED */
};

void omissions_deinit(struct omissions *omissions);

/*
 * Sets the capture's scope. Adds a hole, and a finding, for a CPU that is missing at either end.
 * False, with nothing done, if something is amiss and the outline was only skimmed.
 */
bool omissions_find(struct omissions *omissions, struct ftrace_entries entries,
                    struct ftrace_sources *sources, struct outline *outline,
                    struct capture_info *info, struct findings *findings);
