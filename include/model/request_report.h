/* Why the slow requests of a capture were slow. A report owns its strings. */
#pragma once

#include "base/arena.h"
#include "base/vec.h"
#include "model/cause.h"
#include "model/findings.h"

/* By nearest rank. */
struct request_figures {
	const char *label; /* NULL for all requests, and for those without one */
	uint64_t count, p50_ns, p90_ns, p99_ns, max_ns;
};

struct slow_request {
	const char *label; /* may be NULL */
	struct actor actor;
	thread_id thread; /* in the capture's history */
	uint64_t start, ns;
	bool is_shared;           /* its thread served others at the same time */
	VEC(struct cause) causes; /* they add up to `ns`; largest first */
};

/* What an average slow request spent on one cause, and an average typical one. */
struct request_excess {
	struct cause cause;
	uint64_t slow_ns, typical_ns;
};

/* A zeroed report is empty. */
struct request_report {
	struct request_figures all;
	VEC(struct request_figures) labels; /* by falling maximum; empty if nothing has a label */
	uint64_t outside, unmatched; /* requests left out for their time, and for their thread */
	uint64_t skipped;            /* lines of the log that are no request */
	uint64_t shared, typical;    /* counts; the typical ones are a sample of the middle half */
	VEC(struct request_excess) excesses; /* by falling difference, which is above zero */
	VEC(struct slow_request) slow;       /* slowest first */
	struct findings findings;
	struct arena strings;
};

void request_report_deinit(struct request_report *report);
