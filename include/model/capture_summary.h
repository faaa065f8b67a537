/* What a capture holds, and how far to trust it. It borrows all that it points at. */
#pragma once

#include "model/capture_info.h"
#include "model/findings.h"
#include "model/interval.h"

struct capture_summary {
	const struct capture_info *info;
	const struct findings *findings;
	uint64_t start, end;
	uint32_t threads, silent_threads;
	uint64_t ns[STATE_COUNT];   /* of all threads */
	VEC(const char *) commands; /* those that can read it */
};
