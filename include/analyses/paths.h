/*
 * Critical paths: each wait is replaced with what the thread at the end of its edge did meanwhile,
 * recursively. With `slowest` above 0, only that many waits are explained, the longest.
 */
#pragma once

#include "analyses/graph/graph.h"
#include "analyses/query.h"
#include "model/path_report.h"

/* Fills an empty report. */
void paths_report(struct graph *graph, uint64_t slowest, struct path_report *report);

/* Adds a line for each path. */
void paths_fold(struct graph *graph, uint64_t slowest, struct line_builder *builder);
