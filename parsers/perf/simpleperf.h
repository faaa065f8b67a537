/* What Android's simpleperf adds to perf.data: sections and records of its own. */
#pragma once

#include "recording.h"

enum {
	FIRST_SIMPLEPERF_FEATURE = 128,
	FIRST_SIMPLEPERF_RECORD = 32768,
	SIMPLEPERF_JIT_PROTECTION = 0x4000, /* marks a mapping of code that ART compiled */
	MAX_JOINED_RECORD = 256 << 20,
};

/* Unknown ones are ignored. */
struct error *simpleperf_read_feature(struct recording *recording, uint64_t feature,
                                      struct cursor section);
struct error *simpleperf_read_record(struct recording *recording, uint32_t type,
                                     struct cursor body);

/* If simpleperf made the capture, says so, and corrects what was inferred by perf's rules. */
void simpleperf_describe(struct recording *recording);
