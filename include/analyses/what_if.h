/* Replays the wait graph with something changed. docs/what-if.md gives the method. */
#pragma once

#include "analyses/diagnoses.h"

struct speedup {
	const char *function;
	double factor;
};

struct change_list {
	VEC(uint64_t) removed; /* ranks of diagnoses, from 1 */
	VEC(struct speedup) speedups;
	uint64_t cpus; /* 0 for as many as there were */
};

/*
 * Predicts all the changes together, or if there are none ranks some of its own. `report` has the
 * diagnoses of this graph alone, and keeps the forecast's strings.
 */
struct error *forecast_changes(struct graph *graph, struct diagnosis_report *report,
                               const struct change_list *changes, struct forecast *forecast);

/* Sets the gains of the report's latest capture, as far as that takes little time. */
void add_gains(struct graph *graph, struct diagnosis_report *report);
