/* Measures one kind of duration in a trace, for a distribution. */
#pragma once

#include "model/distribution.h"
#include "trace/trace.h"

struct durations;

/* The evidence that it cannot do without. */
unsigned durations_evidence(enum quantity of);

/* BY_REASON needs a trace with SWITCH_STACKS. */
struct durations *durations_create(struct trace *trace, enum quantity of, enum grouping by);
void durations_destroy(struct durations *durations);

void durations_add_interval(struct durations *durations, const struct interval *interval);
void durations_add_event(struct durations *durations, const struct event *event, thread_id current);

/*
 * Adds the selected threads' durations to `distribution`. Call it after trace_finish().
 * It fails, naming what to record, if the capture cannot show them.
 */
struct error *durations_finish(struct durations *durations, struct distribution *distribution);
