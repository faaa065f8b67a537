/* What a recording left behind. */
#pragma once

#include "model/findings.h"
#include "parsers/input.h"

struct outcome {
	uint64_t bytes, duration_ns, events, lost_records;
	uint64_t busiest_cpu_events;
	uint64_t cost_ns; /* an estimate of the CPU time that the kernel spent on these events */
	bool was_overwritten;
};

/* Reads the capture through. Damage goes to `findings`. */
struct error *outcome_read(const char *path, struct findings *findings, struct progress *progress,
                           struct outcome *outcome);
