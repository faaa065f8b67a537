/* Runs from before and after a change, over one set of stacks. */
#pragma once

#include "model/changes.h"

struct run {
	enum profile_column side;
	VEC(weight) amounts; /* unscaled, by path id; those past the end are zero */
	weight total;
	weight numerator, denominator; /* of the scale */
};

/* A zeroed one is empty. Add the runs, scale them if need be, and then average them. */
struct comparison {
	struct profile profile; /* its weights are the scaled means, once they have been averaged */
	VEC(struct run) runs;
	size_t run_count[COLUMN_COUNT];
	bool has_equal_totals, is_per_operation;
};

void comparison_deinit(struct comparison *comparison);

/* Adds a run to `side`, or one to each side if `profile` is a differential. It may empty `profile`.
 */
void comparison_add(struct comparison *comparison, enum profile_column side,
                    struct profile *profile);

/* Spells all names as another tool's drawing would, so that its frames meet those of folded text.
 */
void comparison_respell(struct comparison *comparison);

/* Scales every run to the mean total of the runs after. */
struct error *comparison_equalize(struct comparison *comparison);

/* Takes a divisor for each run, or else one for each side. None is zero. */
struct error *comparison_divide(struct comparison *comparison, const weight *divisors,
                                size_t count);

void comparison_average(struct comparison *comparison);

/* Scales and sums up unscaled amounts, one for each run. */
struct change comparison_judge(const struct comparison *comparison, const weight *amounts);

/* The change of the whole. */
struct change comparison_total(const struct comparison *comparison);

/* Fills empty `changes`, which borrow from the averaged comparison. */
void comparison_list_changes(const struct comparison *comparison, struct changes *changes);

static inline weight run_amount(const struct run *run, uint32_t path)
{
	return path < run->amounts.count ? run->amounts.items[path] : 0;
}
