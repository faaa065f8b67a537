/*
 * A first pass over the text. ftrace reports a loss where it ends and never says what was
 * recorded, but the events must come with both known in advance.
 */
#pragma once

#include "entries.h"
#include "sources.h"

/* Events of one CPU are missing. */
struct hole {
	uint64_t after_line; /* 0 if it is open from the start */
	int32_t cpu;
	uint64_t until; /* NO_TIME if it lasts to the end */
	uint64_t count;
};

struct cpu_outline {
	uint64_t first_time, last_time;
	uint64_t last_line; /* 0 if it has no events */
	uint32_t last_source;
	size_t open_hole; /* one more than the index of the hole that its next event ends, or 0 */
	bool starts_with_hole;
};

struct outline {
	VEC(struct cpu_outline) cpus;
	VEC(struct hole) holes; /* in no order */
	uint64_t events, first_time, last_time;
	uint64_t overwritten; /* events that the header says are gone */
	bool has_stacks;
	bool is_skimmed; /* so it may lack sources and CPUs, and its line numbers are wrong */
};

void outline_deinit(struct outline *outline);

/*
 * Also finds the sources, and fills in what the header says. With `may_skim`, it passes over the
 * middle of a large trace in which nothing was lost.
 */
struct error *outline_read(struct outline *outline, struct ftrace_entries entries, bool may_skim,
                           struct ftrace_sources *sources, struct capture_info *info);
