/*
 * The start of a line of ftrace text, in the usual layout and in the latency layout:
 *
 *     COMM-TID (TGID) [CPU] FLAGS SECONDS: REST
 *     COMM-TID CPUFLAGS SECONDS: REST
 *
 * TGID and FLAGS may be missing, and COMM may hold anything.
 */
#pragma once

#include "model/event.h"

struct ftrace_heading {
	struct slice comm; /* with its padding; the name when the text was printed, not earlier */
	int32_t pid, tid, cpu; /* `pid` may be UNKNOWN_ID */
	enum event_context context;
	bool interrupts_are_off;
	uint64_t time;  /* NO_TIME if the trace's clock counts something else */
	uint64_t ticks; /* what it counted instead */
	struct slice rest;
};

bool ftrace_heading_parse(struct slice line, struct ftrace_heading *heading);
