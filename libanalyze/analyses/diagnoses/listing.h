/* What diagnoses.c lists with: victims.c completes a diagnosis, and hogs.c groups waits for CPUs.
 */
#pragma once

#include "examination.h"

struct culprit nobody(const struct examination *examination);

void add_diagnosis(struct examination *examination, struct diagnosis diagnosis,
                   const struct loss_list *notable, struct diagnosis_report *report);

/* Gives each diagnosis from `first` on the threads that its delay mostly came through. */
void add_via(const struct examination *examination, struct diagnosis_report *report, size_t first);

/* A hog may be one program in many cgroups, of which none is enough to be a culprit. */
void add_scattered_hog(struct examination *examination, struct diagnosis_report *report);

/* Threads may be short of CPU behind many programs, of which none is enough to be a culprit. */
void add_crowd(struct examination *examination, struct diagnosis_report *report);

/* Takes a hog's own waits for a CPU out of the diagnoses from `first` on. */
void drop_hogs_complaints(const struct graph *graph, struct diagnosis_report *report, size_t first);
