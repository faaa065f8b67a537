/* Requests as a program logged them, before they are matched with a capture. */
#pragma once

#include "base/interner.h"

struct logged_request {
	uint64_t start, end; /* on the capture's clock, or in ns since 1970 */
	int32_t id;          /* a tid or a pid */
	uint32_t label;      /* in the log's labels, or NO_ID */
};

/* A zeroed one is empty. */
struct request_log {
	VEC(struct logged_request) requests;
	struct interner labels;
	const char *name; /* of the file; borrowed */
	bool has_pids;    /* the ids are called pids */
	bool lacks_zone;  /* some dates had no time zone, and were taken as UTC */
};

static inline void request_log_deinit(struct request_log *log)
{
	vec_deinit(&log->requests);
	interner_deinit(&log->labels);
}
