/* Requests as a program logged them, before they are matched with a capture. */
#pragma once

#include "base/interner.h"
#include "base/text.h"

struct logged_request {
	uint64_t start, end; /* on the capture's clock, or in ns since 1970 */
	int32_t id;          /* a tid or a pid, or UNKNOWN_ID */
	uint32_t label;      /* in the log's labels, or NO_ID */
};

/* A zeroed one is empty. */
struct request_log {
	VEC(struct logged_request) requests;
	struct interner labels;
	const char *name; /* of the file; borrowed */
	bool has_ids;
	bool has_pids;                    /* the ids are called pids */
	bool lacks_zone;                  /* some dates had no time zone, and were taken as UTC */
	struct short_text unitless_field; /* a duration that was taken as seconds, or empty */

	uint64_t skipped, first_skipped_line; /* of the lines that are no request */
	char *first_failure; /* "line 7: cause"; NULL if all of them were plainly something else */
};

static inline void request_log_deinit(struct request_log *log)
{
	vec_deinit(&log->requests);
	free(log->first_failure);
	interner_deinit(&log->labels);
}
