/*
 * A runtime that waits for its lock with timeouts gives itself away by their lengths. Where stacks
 * end inside the C library, nothing else tells its waits from those for any other condition.
 */
#pragma once

#include "blame/lock_log.h"

enum { RHYTHM_BEATS = 5 };

struct rhythm {
	const char *module; /* part of the name of a file that the process maps */
	enum lock_kind kind;
	unsigned proof;                     /* beats that leave no doubt */
	unsigned timeouts_ms[RHYTHM_BEATS]; /* the last repeats */
};

/* Of the runtime in the process where a stack was taken, or NULL. */
const struct rhythm *rhythm_of_process(const struct stacks *stacks, stack_id stack);

/* Whether a sleep that follows `beats` others timed out when it should have. */
bool rhythm_ends(const struct rhythm *rhythm, unsigned beats, const struct lock_wait *sleep);

/* Whether it did so, or was cut short before. */
bool rhythm_allows(const struct rhythm *rhythm, unsigned beats, const struct lock_wait *sleep);
