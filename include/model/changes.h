/* How the frames of a profile changed between two sets of runs. */
#pragma once

#include "model/frame_name.h"

enum change_verdict {
	VERDICT_SAME,
	VERDICT_NOISE, /* the runs of a side differ too much to tell */
	VERDICT_GREW,
	VERDICT_SHRANK,
	VERDICT_NEW,
	VERDICT_GONE,
};

struct change {
	weight mean[COLUMN_COUNT];
	weight spread[COLUMN_COUNT]; /* the standard deviation of the side's runs */
	weight standard_error;       /* of the difference of the means */
	enum change_verdict verdict;
};

/* After minus before. */
static inline signed_weight change_delta(const struct change *change)
{
	return (signed_weight)change->mean[COLUMN_AFTER] -
	       (signed_weight)change->mean[COLUMN_BEFORE];
}

static inline weight change_size(const struct change *change)
{
	return weight_magnitude(change_delta(change));
}

static inline bool change_is_real(const struct change *change)
{
	return change->verdict != VERDICT_SAME && change->verdict != VERDICT_NOISE;
}

enum { CALLERS_KEPT = 2 };

/* Names are borrowed from the profile. */
struct frame_change {
	struct slice name;
	struct change total; /* of the stacks that hold the frame, each counted once */
	struct change
		explained; /* of the stacks charged to it; each stack is charged to one frame */
	enum thread_state state; /* in which the charged stacks changed most, or NO_STATE */
	struct slice
		callers[CALLERS_KEPT]; /* in the charged stack that changed most; nearest first */
	size_t caller_count;
	bool is_idle; /* its charged stacks changed mostly where a kernel thread waited for work */
	bool gathers_changes; /* its callees' changes add up in it, and stand out most there */
};

struct changes {
	VEC(struct frame_change) frames; /* by the size of the total's change, largest first */
	struct change all, by_state[STATE_COUNT];
	size_t run_count[COLUMN_COUNT];
	const char *unit;
	bool has_equal_totals, is_per_operation; /* how the runs were scaled */
};

static inline void changes_deinit(struct changes *changes)
{
	vec_deinit(&changes->frames);
}
