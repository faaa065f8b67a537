/* Adds up roots by cause, and finds the culprit of each. */
#pragma once

#include "analyses/delays/delays.h"

/* What one victim lost to one cause. */
struct tallied_victim {
	uint32_t cause;
	thread_id thread;
	uint64_t ns, count;
	uint64_t worst_ns, worst_start, worst_end; /* in one wait or run */
	bool is_left_out; /* set it to keep the victim out of the verdict */

	/* Private. */
	uint64_t latest_ns, latest_start;
};

struct tallied_cause {
	enum cause_kind kind;
	bool is_of_children;             /* the victims waited for children, and not for replies */
	VEC(uint32_t) victims, suspects; /* indexes */
};

/* Zero it and set `delays`. */
struct cause_tally {
	struct delays *delays;
	VEC(struct tallied_cause) causes;
	VEC(struct tallied_victim) victims;

	/* Private. */
	struct interner cause_keys, suspect_keys;
	struct int_map victim_places;
	VEC(struct suspect) suspects;
};

void cause_tally_deinit(struct cause_tally *tally);

/* `slice` is the victim's, and all the roots of one come in a row. */
void cause_tally_add(struct cause_tally *tally, const struct time_slice *slice,
                     const struct root *root);

/* Sums up a cause for the victims that are not left out. Its strings are copied to `strings`. */
struct cause cause_tally_judge(struct cause_tally *tally, uint32_t index, struct arena *strings);
