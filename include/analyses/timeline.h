/* Collects a trace's intervals in a timeline. */
#pragma once

#include "model/timeline.h"
#include "trace/trace.h"

void timeline_add(struct timeline *timeline, const struct trace *trace,
                  const struct interval *interval);

/* Names and selects the tracks. Call it after trace_finish(); the names belong to the trace. */
void timeline_finish(struct timeline *timeline, const struct trace *trace);
