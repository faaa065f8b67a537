/* The one reader of profiles: folded text, the output of bcc and bpftrace, and flame graphs. */
#pragma once

#include "model/findings.h"
#include "model/profile.h"
#include "parsers/input.h"

enum { MAX_FOLDED_LINE = 32 << 20 };

/*
 * Fills an empty profile, which stays empty if the input holds only blanks and comments. `columns`
 * is 1 or 2, or 0 to let the input decide. State frames set the unit. No total passes WEIGHT_MAX.
 */
struct error *folded_read(struct input *input, unsigned columns, struct profile *profile,
                          struct findings *findings);
