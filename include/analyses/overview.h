/* Looks at a whole trace, to say what it holds and which commands can use it. */
#pragma once

#include "model/capture_summary.h"
#include "trace/trust.h"

#define OVERVIEW_EVIDENCE (EVIDENCE_STATES | EVIDENCE_SPLIT | EVIDENCE_STACKS | EVIDENCE_SAMPLES)
#define OVERVIEW_STACKS (SWITCH_STACKS | EVENT_BIT(EVENT_SAMPLE))

/* These account for the stacks, so that findings about names have their weight. */
void overview_interval(const struct trace *trace, const struct interval *interval);
void overview_event(const struct trace *trace, const struct event *event, stack_id stack);

/* The evidence that a report on locks needs, beside the events that this capture has of them. */
unsigned evidence_for_locks(const struct capture_info *info);

/* The caller frees `commands`. */
struct capture_summary overview_summarize(const struct trace *trace,
                                          const struct findings *findings);
