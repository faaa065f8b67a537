/* Replaces each blocked interval with what its waker did meanwhile, recursively. */
#pragma once

#include "analyses/path_builder.h"
#include "trace/occupancy.h"
#include "trace/sites.h"

struct path_finder {
	struct history history;
	struct occupancy occupancy;
	struct sites sites;
	enum root_frame identity;
	uint64_t slowest;    /* explain only this many waits, the longest; 0 for all time */
	bool is_for_folding; /* set it before the first event, to keep nothing that only reports
	                        need */
};

void path_finder_init(struct path_finder *finder, struct trace *trace,
                      const struct stack_style *style, uint64_t slowest);
void path_finder_deinit(struct path_finder *finder);

/* An observer's callbacks. Their context is the finder, and they want HISTORY_STACKS. */
interval_fn path_finder_on_interval;
void path_finder_on_event(void *context, const struct event *event, thread_id current,
                          stack_id stack);

/* Call either after trace_finish(). */
void path_finder_report(struct path_finder *finder, struct path_report *report);
void path_finder_fold(struct path_finder *finder, struct path_builder *builder);
