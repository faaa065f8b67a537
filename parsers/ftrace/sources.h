/* The recorded events, which the text names on every line. */
#pragma once

#include "../tracepoints/tracepoint.h"
#include "base/interner.h"

enum { MAX_FTRACE_SOURCES = 1 << 16 };

struct ftrace_source {
	const struct tracepoint_type *type; /* NULL where no payload is read */
	enum event_kind kind;               /* EVENT_FORK and EVENT_EXIT stand for perf's records */
};

struct ftrace_sources {
	struct interner names; /* ids index `list` */
	VEC(struct ftrace_source) list;
};

void ftrace_sources_deinit(struct ftrace_sources *sources);

/* Adds it if it is new. NO_ID if there are too many. */
uint32_t ftrace_sources_find(struct ftrace_sources *sources, struct slice name);

/* Gives the capture a source, and returns its index there. */
uint32_t ftrace_source_describe(struct capture_info *info, struct slice name,
                                struct ftrace_source source);

/* Reads a payload in any of the forms that the kernel and trace-cmd print. */
bool ftrace_parse_payload(const struct tracepoint_type *type, struct slice text,
                          struct field_values *values);
