/* Divides a finished wait into states, claiming no more than the capture shows. */
#pragma once

#include "sched/coverage.h"
#include "task.h"

enum wait_ending {
	ENDED_BY_SWITCH_IN,
	ENDED_BY_SIGHTING, /* the thread turned up on a CPU with no switch-in */
	ENDED_BY_CAPTURE,
};

struct wait_end {
	enum wait_ending how;
	uint64_t time;
	int32_t cpu;
	uint64_t lost_until; /* the end of the latest hole that has begun, on any CPU */
	/* Only some CPUs were recorded, and the thread may have run on another meanwhile. */
	bool may_have_strayed, may_have_strayed_after_wake;
};

enum { MAX_WAIT_PARTS = 2 };

/* Returns how many parts it filled. */
size_t wait_divide(const struct task *task, const struct wait_end *end,
                   const struct coverage *coverage, struct interval parts[MAX_WAIT_PARTS]);
