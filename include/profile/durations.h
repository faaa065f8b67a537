/* Measures one kind of duration in a trace, for a distribution. */
#pragma once

#include "base/distribution.h"
#include "profile/trace.h"

struct durations;

/* The EVENT_BITs for its observer's `stacks_of`, and the evidence that it cannot do without. */
uint32_t durations_stacks(enum grouping by, const struct selection *selection);
unsigned durations_evidence(enum quantity of);

struct durations *durations_create(struct trace *trace, enum quantity of, enum grouping by);
void durations_destroy(struct durations *durations);

void durations_add_interval(struct durations *durations, const struct interval *interval);
void durations_add_event(struct durations *durations, const struct event *event, thread_id current);

/* What the options on waits left out. */
struct removed_durations {
	uint64_t count, ns;
};

/*
 * Adds the selected threads' durations to `distribution`, and to `removed`. Call it after
 * trace_finish(). It fails, naming what to record, if the capture cannot show them.
 */
struct error *durations_finish(struct durations *durations, struct distribution *distribution,
                               struct removed_durations *removed);
