/* One recording, from perf's start to the files that it leaves. */
#pragma once

#include "../command.h"
#include "plan.h"

struct session_result {
	bool has_capture;  /* even after a failure, if perf had recorded something */
	bool is_set_aside; /* under another name, to spare an earlier capture */
	int exit_status;   /* of the command; 0 without one */
	uint64_t duration_ns, perf_cpu_ns;
};

/* Records until the command or the processes end, a signal comes, or the awaited pressure does. */
struct error *session_run(const struct invocation *invocation, struct recording_plan *plan,
                          struct recording_request *request, struct session_result *result);

/* Sizes a ring that is to hold a given time, by recording for a moment. */
struct error *session_size_ring(struct recording_plan *plan,
                                const struct recording_request *request);
