/* The words of a `perf record` line that supply each need. */
#pragma once

#include "base/buffer.h"
#include "model/capture_info.h"
#include "model/needs.h"

struct perf_option {
	unsigned needs;        /* any of these asks for it */
	const char *events;    /* for -e, with commas between; NULL if it adds none */
	uint32_t kinds;        /* EVENT_BITs by which a capture shows that it has the events */
	const char *filter;    /* that trace-record gives its one event; may be NULL */
	const char *words;     /* other options; NULL if it adds none */
	const char *displaces; /* options that would defeat it, by long name; may be NULL */
	const char
		*cheaper_events; /* what trace-record takes for running programs, if that differs */
	bool is_bare;            /* no analysis reads the stacks of its events */
	float per_switch;        /* roughly how many events it adds for each context switch */
};

/* In the order in which a line gives them. The last has no `needs`. */
extern const struct perf_option perf_options[];

/* The option that records a system call's first two arguments; NULL for other architectures. */
const char *perf_argument_registers(enum architecture architecture);

/* Appends " -e EVENTS". Bare events are recorded without stacks. */
void perf_append_events(struct buffer *line, const char *events, bool are_bare);
