/*
 * Finds the locks that threads waited for, and who held them. docs/blame.md gives the method.
 */
#pragma once

#include "analyses/graph/graph.h"
#include "model/lock_report.h"

/* Fails, naming what to add, if the capture cannot show locks or who releases them. */
struct error *locks_require(const struct history *history);

enum holder_detail {
	HOLDERS_BY_NAME,   /* and their activities by call site */
	HOLDERS_BY_THREAD, /* and their activities by stack */
};

/* Fills an empty report. Unless `builder` is NULL, it also gets a line per charge. */
void locks_report(const struct graph *graph, enum holder_detail detail, struct lock_report *report,
                  struct line_builder *builder);

/* Adds what would make `report` more certain. */
void locks_advise(const struct query *query, const struct lock_report *report,
                  struct findings *findings);
