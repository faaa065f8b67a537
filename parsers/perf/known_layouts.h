/*
 * For captures that have lost their tracepoint formats: recognises the scheduler's events by their
 * samples, and checks borrowed formats against them.
 */
#pragma once

#include "record.h"

struct probe {
	uint64_t time;
	struct cursor payload;
};

struct probe_list {
	VEC(struct probe) samples;
};

/* The first samples of each tracepoint that has no format. A zeroed set is empty. */
struct probes {
	const struct formats *formats;
	VEC(struct probe_list) by_attr;
	struct arena payloads;
	struct int_map forks, exits; /* from tid to the time of the first */
};

void probes_deinit(struct probes *probes);

/* Takes a record of any type. */
void probes_add(struct probes *probes, struct record record);

/* Whether more samples would help. */
bool probes_want_more(const struct probes *probes, const struct attrs *attrs);

/* Whether the samples of `attr` could have been written in `format`. */
bool probes_fit(const struct probes *probes, const struct attr *attr, const struct format *format);

/* Adds a format to `found` for each event whose samples confirm a well-known layout. */
void probes_recognise(const struct probes *probes, const struct attrs *attrs, struct formats *found,
                      enum state_quirk *quirk);
