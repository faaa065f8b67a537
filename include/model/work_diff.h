/* How the same work differs between captures from before a change and from after it. */
#pragma once

#include "model/changes.h"
#include "model/diagnosis.h"
#include "model/profile.h"

enum work_unit {
	PER_RUN,
	PER_REQUEST,
	PER_WAKEUP, /* of a server whose clients were not recorded */
	PER_SECOND,
	PER_CPU_SECOND,
	PER_GIVEN,
};

enum diff_outcome { DIFF_SAME, DIFF_SLOWER, DIFF_FASTER, DIFF_UNKNOWN };

struct work_change {
	struct cause cause;         /* as the side that has more of it shows it */
	const char *next;           /* a command that shows it there; may be NULL */
	struct change time;         /* per unit of work, in microseconds */
	double waits[COLUMN_COUNT]; /* per unit of work; 0 where they are not counted */
	bool is_noise;              /* it is the machine's doing */
	bool is_diffuse;            /* no one function stands out in it */
};

/* It borrows its strings from the measurements. */
struct work_diff {
	enum diff_outcome outcome;
	const char *program; /* whose work it is */
	enum work_unit unit;
	struct diff_side {
		const char *name; /* of the first capture */
		size_t captures;
		double units, elapsed_ns; /* of the mean capture */
	} sides[COLUMN_COUNT];
	struct change all, own;          /* with the noise, and without it */
	bool is_due_to_noise;            /* the outcome rests on it */
	VEC(struct work_change) changes; /* largest first; they add up to `all` */
	struct profile profile;          /* of the same time */
	struct findings findings;
};

static inline void work_diff_deinit(struct work_diff *diff)
{
	vec_deinit(&diff->changes);
	profile_deinit(&diff->profile);
	findings_deinit(&diff->findings);
}

static inline uint64_t ns_of_weight(weight microseconds)
{
	return (uint64_t)(weight_round(microseconds, weight_of_ns(1)) / weight_of_ns(1));
}
