/*
 * A running `perf record`. No signal from the terminal reaches it: it runs a `cat` of ours, whose
 * echo says that the events are on, and whose end of input ends the recording, even if we are
 * killed.
 */
#pragma once

#include "plan.h"

struct tracer {
	pid_t pid, marker_pid;
	/* Descriptors, or -1. */
	int echo, marker, orders, complaints;
	uint64_t cpu_ns; /* what perf itself took; known once it has stopped */
};

/*
 * Returns once the events are on. `command` is the process that is to become the user's command, or
 * 0. Buffers whose size the user did not choose shrink until they can be locked. Call tracer_stop()
 * even if it fails.
 */
struct error *tracer_start(struct tracer *tracer, struct recording_plan *plan,
                           const struct recording_request *request, pid_t command,
                           const char *draft);

/* Has a ring written out, and goes on. Gives the name of the file, which the caller frees. */
struct error *tracer_save_ring(struct tracer *tracer, const char *draft, char **saved);

/* Leaves all that was recorded in `draft`. Fails, with the cause, if perf did. */
struct error *tracer_stop(struct tracer *tracer, const char *draft);
