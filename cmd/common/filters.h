/* The options with which the folded commands choose and rewrite stacks. */
#pragma once

#include "folded/filter.h"
#include "options.h"

/* For a struct filter. */
extern const struct option_spec filter_options[];

/* Fails if no stack is left. */
struct error *check_filtered(const struct profile *profile);
