/* wait-hist's --fail-above: how much each percentile may grow. */
#pragma once

#include "command.h"
#include "model/distribution.h"

/* A zeroed one lets everything pass. */
struct tail_gate {
	struct tail_limit {
		bool is_set;
		uint64_t millionths, ns; /* of the baseline, and besides */
	} limits[PERCENTILE_COUNT];
	bool is_set;
};

/* "p99:20%", "p50:2ms,p99.9:50%" */
option_parser option_tail_gate;

/* Trips the invocation's gate, and says why. Fails if either side has too few durations. */
struct error *tail_gate_check(const struct tail_gate *gate, const struct distribution *baseline,
                              const struct distribution *current, struct invocation *invocation);
