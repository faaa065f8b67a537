/* Looks at a whole trace, to say what it holds and which commands can use it. */
#pragma once

#include "base/capture_summary.h"
#include "profile/trust.h"

#define SURVEY_EVIDENCE (EVIDENCE_STATES | EVIDENCE_SPLIT | EVIDENCE_STACKS | EVIDENCE_SAMPLES)
#define SURVEY_STACKS (SWITCH_STACKS | EVENT_BIT(EVENT_SAMPLE))

/* These account for the stacks, so that findings about names have their weight. */
void survey_interval(const struct trace *trace, const struct interval *interval);
void survey_event(const struct trace *trace, const struct event *event, stack_id stack);

/* The evidence that a report on locks needs, beside the events that this capture has of them. */
unsigned evidence_for_locks(const struct capture_info *info);

/* The caller frees `commands`. */
struct capture_summary survey_summarize(const struct trace *trace, const struct findings *findings);
