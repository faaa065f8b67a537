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
	lock_id lock;                    /* of its first root */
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

/* `slice` is the victim's, and all its roots come in a row. Returns its place in `victims`. */
uint32_t cause_tally_add(struct cause_tally *tally, const struct time_slice *slice,
                         const struct root *root);

/* Sums up a cause for the victims that are not left out. Its strings are copied to `strings`. */
struct cause cause_tally_judge(struct cause_tally *tally, uint32_t index, struct arena *strings);

/* The index in `tally` of the cause that has this one in `other`, or NO_ID. */
uint32_t cause_tally_same(const struct cause_tally *tally, const struct cause_tally *other,
                          uint32_t index);

/* Whether the thread is a victim of the cause, and not left out. */
bool cause_tally_lists(const struct cause_tally *tally, uint32_t index, thread_id thread);

/* What all victims lost to a cause; 0 for NO_ID. */
uint64_t cause_tally_ns(const struct cause_tally *tally, uint32_t index);

/* Adds a line for each victim, cause, culprit and stack, with its time divided by `divisor`. */
void cause_tally_fold(const struct cause_tally *tally, uint64_t divisor, enum profile_column column,
                      struct path_builder *builder);
