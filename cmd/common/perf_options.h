/* The words of a `perf record` line that supply each need. */
#pragma once

#include "model/capture_info.h"
#include "model/needs.h"

struct perf_option {
	unsigned needs;        /* any of these asks for it */
	const char *events;    /* for -e, with commas between; NULL if it adds none */
	uint32_t kinds;        /* EVENT_BITs by which a capture shows that it has the events */
	const char *words;     /* other options; NULL if it adds none */
	const char *displaces; /* options that would defeat it, by long name; may be NULL */
};

/* In the order in which a line gives them. The last has no `needs`. */
extern const struct perf_option perf_options[];

/* The option that records a system call's first two arguments; NULL for other architectures. */
const char *perf_argument_registers(enum architecture architecture);
