/*
 * Critical paths: each blocked interval is replaced with what its waker did meanwhile,
 * recursively. With `slowest` above 0, only that many waits are explained, the longest.
 */
#pragma once

#include "analyses/query.h"
#include "model/path_report.h"

/* Fills an empty report. The history needs HISTORY_CPUS. */
void paths_report(struct query *query, uint64_t slowest, struct path_report *report);

/* Adds a line for each path. */
void paths_fold(struct query *query, uint64_t slowest, struct path_builder *builder);
