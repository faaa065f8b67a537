/* The one reader of profiles: folded text, the output of bcc and bpftrace, pprof, and flame graphs.
 */
#pragma once

#include "model/findings.h"
#include "model/profile.h"
#include "parsers/input.h"

enum { MAX_FOLDED_LINE = 32 << 20 };

/* What is 0 or NULL, the input decides. */
struct folded_choices {
	unsigned columns;        /* of text: 1 or 2 */
	const char *sample_type; /* of pprof */
};

/*
 * Fills an empty profile, which stays empty if the input holds only blanks and comments. State
 * frames set the unit. No total passes WEIGHT_MAX.
 */
struct error *folded_read(struct input *input, struct folded_choices choices,
                          struct profile *profile, struct findings *findings);
