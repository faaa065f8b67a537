/* Fills the HTML report's page. */
#pragma once

#include "analyses/blame.h"
#include "analyses/durations.h"
#include "model/page.h"

/* Gathers what a history does not keep. Zero it and set `page`. */
struct page_observer {
	struct page *page;
	struct durations *durations[PAGE_DISTRIBUTIONS];
};

void page_observer_deinit(struct page_observer *observer);

/* Call it before the first event. */
void page_observe(struct page_observer *observer, struct trace *trace);

/* Gives the page its distributions. Call it after trace_finish(). */
void page_observer_finish(struct page_observer *observer);

/* The threads that a report names. */
struct featured_threads {
	VEC(struct featured_thread {
		thread_id id; /* NO_THREAD is ignored */
		/* A request of its or its worst delay, in which no wait looks idle; may be empty.
		 */
		struct window work;
	}) list;
};

/*
 * Fills in the tracks and the stacks of the query's threads, and of the `featured` ones even if
 * they are not selected. The page will take about `bytes` once it is written.
 */
void page_build(struct graph *graph, const struct featured_threads *featured, size_t bytes,
                struct page *page);
