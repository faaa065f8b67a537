/* Finds the requests of a capture, and explains the slow ones. docs/diagnoses.md gives the method.
 */
#pragma once

#include "analyses/blame.h"
#include "model/request_log.h"
#include "model/request_report.h"

struct request {
	uint64_t start, end;
	thread_id thread;
	uint32_t label : 31; /* an index into the labels, plus one; or 0 */
	bool is_shared : 1;
};

/* A zeroed one is empty. */
struct requests {
	VEC(struct request) list;
	const struct interner *labels; /* borrowed; may be NULL */
	uint64_t outside, unmatched, skipped;
	uint64_t longest_cut_ns; /* of those outside that the capture has a part of */
	uint64_t rounding_ns;    /* by which two that follow each other may seem to overlap */
};

static inline void requests_deinit(struct requests *requests)
{
	vec_deinit(&requests->list);
}

/* Each way to find them keeps those of the query's threads and window, and fails if there is none.
 */

struct error *requests_from_log(const struct query *query, const struct request_log *log,
                                struct requests *requests);

/* From the wakeup of one wait under `frame` to the start of the next. */
struct error *requests_between(struct graph *graph, const char *frame, struct requests *requests);

/* Appends "; try --between FRAME (...), ..." for the commonest idle waits, if there are any. */
void suggest_request_frames(struct graph *graph, struct buffer *lines);

/*
 * Pairs two tracepoints of each thread, or the trace markers of one name. Zero it, set `trace` and
 * either the two events or the marker, and observe.
 */
struct request_marks {
	struct trace *trace;
	const char *begin, *end, *marker;
	VEC(struct open_marks { VEC(uint64_t) begins; }) threads; /* NO_TIME for another name's */
	struct interner cookies;      /* of asynchronous markers: "PID|NAME|COOKIE" */
	VEC(struct request) underway; /* by cookie; `end` is NO_TIME while it lasts */
	struct interner other_names;  /* the first few, to suggest */
	VEC(uint8_t) meanings;        /* by source */
	struct requests requests;
};

void request_marks_observe(struct request_marks *marks);
void request_marks_deinit(struct request_marks *marks);
struct error *requests_from_marks(const struct query *query, struct request_marks *marks,
                                  struct requests *requests);

/*
 * Fills an empty report, and reorders `requests`. Unless it is NULL, `builder` gets the stacks of
 * an average typical request in the first column, and those of an average slow one in the second.
 */
void requests_explain(struct graph *graph, struct requests *requests, uint64_t slowest,
                      struct request_report *report, struct line_builder *builder);
