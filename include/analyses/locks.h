/* Finds the locks that threads waited for, and who held them. docs/blame.md gives the method. */
#pragma once

#include "analyses/path_builder.h"
#include "trace/history.h"
#include "trace/lock_waits/lock_log.h"
#include "trace/occupancy.h"
#include "trace/sites.h"

struct lock_analyser {
	struct history history;
	struct lock_log log;
	struct occupancy occupancy; /* only where wakers have to be deduced */
	struct sites sites;
	enum root_frame identity;
};

#define LOCK_ANALYSER_STACKS (HISTORY_STACKS | LOCK_LOG_STACKS)

void lock_analyser_init(struct lock_analyser *analyser, struct trace *trace,
                        const struct stack_style *style);
void lock_analyser_deinit(struct lock_analyser *analyser);

/* An observer's callbacks. Their context is the analyser. */
interval_fn lock_analyser_on_interval;
void lock_analyser_on_event(void *context, const struct event *event, thread_id current,
                            stack_id stack);

/* Fails, naming what to add, if the capture cannot show locks or who releases them. */
struct error *lock_analyser_require(const struct lock_analyser *analyser);

enum holder_detail {
	HOLDERS_BY_NAME,   /* and their activities by call site */
	HOLDERS_BY_THREAD, /* and their activities by stack */
};

/*
 * Call it once, after trace_finish(): it frees the history, to make room for the output. Unless
 * `builder` is NULL, it also gets a line per charge.
 */
void lock_analyser_report(struct lock_analyser *analyser, enum holder_detail detail,
                          struct lock_report *report, struct path_builder *builder);

/* Adds what would make `report` more certain. */
void lock_analyser_advise(const struct lock_analyser *analyser, const struct lock_report *report,
                          struct findings *findings);
