#pragma once

#include <stdio.h>

#include "model/profile.h"

enum folded_precision {
	FOLDED_WHOLE,       /* rounded half up */
	FOLDED_THOUSANDTHS, /* always three decimals */
	FOLDED_EXACT,       /* as many decimals as the weight has */
};

/* One line per stack, sorted bytewise, without those that are empty or round to zero. */
void folded_write(FILE *out, const struct profile *profile, enum folded_precision precision);
