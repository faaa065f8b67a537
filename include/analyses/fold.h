/* Adds up a trace's waits and CPU samples by stack. */
#pragma once

#include "analyses/blame.h"
#include "analyses/line_builder.h"

enum fold_weight { FOLD_COUNT, FOLD_TIME, FOLD_PERIOD };

struct fold_settings {
	enum fold_weight weight;
	bool omits_state, shows_wakers, shows_causes, omits_idle;
	const char *event; /* whose samples count; NULL picks one */
};

enum { LATE_AMOUNTS = 8 };

/* Zero it and set the first three members. */
struct wait_fold {
	const struct fold_settings *settings;
	struct trace *trace;
	bool keeps_threads_apart;

	struct interner sites;
	VEC(struct wait_amounts) amounts; /* by site */
	struct late_amount {
		uint32_t site;
		enum thread_state state;
		uint64_t amount;
	} late[LATE_AMOUNTS];
	size_t late_count;
	VEC(struct recent_sites) recent; /* by thread */
	uint32_t merged_count;
	uint32_t site; /* of the wait being delivered; NO_ID until it counts */
	struct runnable_split runnable;
	struct graph *graph;        /* with `omits_idle`, set it before finishing */
	uint64_t total_ns, idle_ns; /* without `omits_idle`, the latter is a guess */
};

void wait_fold_deinit(struct wait_fold *fold);

/* Call it before the first event. Wakers need HISTORY_WAKERS, causes HISTORY_RECENT_OCCUPANTS, and
 * idleness GRAPH_HISTORY.
 */
void wait_fold_observe(struct wait_fold *fold);
struct error *wait_fold_finish(struct wait_fold *fold, struct line_builder *builder);

/* Zero it and set the first three members. */
struct sample_fold {
	const struct fold_settings *settings;
	struct trace *trace;
	bool keeps_threads_apart; /* FOLD_TIME needs it */

	struct interner sites, stranger_names;
	VEC(struct sample_amounts) amounts; /* by site */
	VEC(uint64_t) periods;              /* by source; UINT64_MAX once they overflow */
	uint32_t merged_count;

	/* Set by sample_fold_finish(). Each may be NULL. */
	char *choice;      /* tells the user which events were left out */
	char *period_unit; /* "ns", "cycles" */
};

void sample_fold_deinit(struct sample_fold *fold);

/* The EVENT_BITs of the samples that it may count. */
uint32_t sample_fold_kinds(const struct fold_settings *settings);

/* Call it before the first event. */
void sample_fold_observe(struct sample_fold *fold);

/*
 * FOLD_TIME shares each thread's running time among its samples. In a capture without switches it
 * takes a clock's periods for time.
 */
struct error *sample_fold_finish(struct sample_fold *fold, struct line_builder *builder);

/* Whether a fold's output depends on which thread each stack came from. */
static inline bool fold_needs_threads(const struct trace *trace, const struct stack_style *style)
{
	return selection_limits_threads(trace->selection) || style->root == ROOT_PID ||
	       style->root == ROOT_TID || style->root == ROOT_CGROUP;
}
