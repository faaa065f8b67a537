/* Ranks what went wrong in a capture. docs/diagnoses.md gives the method. */
#pragma once

#include "analyses/blame.h"
#include "model/diagnosis.h"

/* By thread_id: the selected threads, without the kernel's and the recorder unless named. Free it.
 */
bool *list_victims(const struct graph *graph);

/* Adds the query's capture to a report, and what limits the answer to its trace's findings. */
void diagnose(struct graph *graph, struct diagnosis_report *report);
