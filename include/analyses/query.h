/*
 * What an analysis is asked about: which threads and waits of a history, in which window, and how
 * to name them. One history serves any number of queries, and a query any number of analyses.
 */
#pragma once

#include "analyses/line_builder.h"
#include "trace/history.h"
#include "trace/sites.h"

struct query {
	struct history *history;
	const struct selection *selection; /* `window` stands for its time */
	struct window window;              /* may be changed between analyses */
	struct stack_style style;
	struct sites sites;

	/* Private. */
	bool *takes_thread; /* by thread_id */
	bool limits_waits;
};

/* Borrows `history` and `selection`. */
void query_init(struct query *query, struct history *history, const struct selection *selection,
                struct window window, struct stack_style style);

/* The same for the history, selection and time of a trace. */
void query_init_from_trace(struct query *query, struct trace *trace, struct stack_style style);

void query_deinit(struct query *query);

static inline bool query_takes_thread(const struct query *query, thread_id thread)
{
	return query->takes_thread[thread];
}

/* Whether it is part of a wait that all the options on waits keep. */
bool query_takes_wait(const struct query *query, const struct time_slice *slice);

static inline struct history_cursor query_seek(const struct query *query, thread_id thread)
{
	return history_seek(query->history, thread, query->window.from, query->window.to);
}
