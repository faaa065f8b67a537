/*
 * A runtime that waits for its lock with timeouts gives itself away by their lengths. Where stacks
 * end inside the C library, nothing else tells its waits from those for any other condition.
 */
#pragma once

#include "trace/lock_waits/lock_log.h"

enum { BACKOFF_LENGTH = 5 };

struct backoff {
	const char *module; /* part of the name of a file that the process maps */
	enum lock_kind kind;
	unsigned proof;                       /* timeouts that leave no doubt */
	unsigned timeouts_ms[BACKOFF_LENGTH]; /* the last repeats */
};

/* Of the runtime in the process where a stack was taken, or NULL. */
const struct backoff *backoff_of_process(const struct stacks *stacks, stack_id stack);

/* Whether a sleep that follows `timeouts` others timed out when it should have. */
bool backoff_ends(const struct backoff *backoff, unsigned timeouts, const struct lock_wait *sleep);

/* Whether it did so, or was cut short before. */
bool backoff_allows(const struct backoff *backoff, unsigned timeouts,
                    const struct lock_wait *sleep);
