/*
 * What perf prints of a tracepoint: the kernel's own format, or that of a libtraceevent plugin.
 * Any payload may be followed by further columns.
 */
#pragma once

#include "model/capture_info.h"

/* sched_switch's prev_state as printed. What it means depends on the kernel. */
struct printed_state {
	uint16_t bits; /* by today's table of letters */
	bool is_preempted;
};

struct payload {
	struct slice text;
	const struct capture_info *info;
	struct printed_state state; /* set for a sched_switch */
};

/* May lower `event->kind` to EVENT_TRACEPOINT. False if the text is not what it should be. */
typedef bool payload_fn(struct payload *payload, struct event *event);

struct printed_tracepoint {
	const char *name; /* without its system, which old versions of perf leave out */
	enum event_kind kind;
	payload_fn *read;
};

/* NULL for a tracepoint whose payload is of no use to us. */
const struct printed_tracepoint *printed_tracepoint_named(struct slice name);
