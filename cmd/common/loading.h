/* One capture, from its file to its graph. Several can be loaded at once, each by one thread. */
#pragma once

#include "analysis_plan.h"
#include "base/parallel.h"
#include "model/snapshot.h"
#include "parsers/capture.h"

/* Zero it, and set the first five members. */
struct loading {
	const char *path;
	const struct analysis_options *options;
	const struct analysis *analysis;
	struct symbol_settings symbols; /* with a cache that no other loading uses meanwhile */
	bool is_ahead;                  /* of its turn */

	struct error *error;    /* why the capture cannot be analysed */
	struct error *mismatch; /* why the selection finds nothing in it */
	struct findings findings;
	struct capture *capture;
	struct trace trace;
	struct graph graph;

	/* Private. */
	enum { LOADING_OPENED, LOADING_BEGUN, LOADING_READ, LOADING_DONE } stage;
	struct progress *progress;
	struct snapshot snapshot;
	struct history_builder history;
	struct query query;
} UNSHARED;

void loading_deinit(struct loading *loading);

/* These steps come in this order, and do nothing once there is an `error` or if they are done. */

/* Only one thread at a time may call it. */
void loading_open(struct loading *loading, struct progress *progress);
/* False if it failed, or stopped after `most_events`; it can then be called again. */
bool loading_read(struct loading *loading, uint64_t most_events);
/* Completes the history, and builds the graph if the analysis takes one. */
void loading_finish(struct loading *loading);

/* Fails, in the name of `trace`, if sums of that much time would overflow. */
struct error *check_total_time(const struct trace *trace, unsigned __int128 total_ns);
