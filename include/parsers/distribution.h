/* Reads what `wait-hist --format json` wrote. */
#pragma once

#include "model/distribution.h"
#include "parsers/input.h"

/* Of one document. Each member and array item is a value, so a bucket takes four. */
enum { MAX_SAVED_BYTES = 256 << 20, MAX_SAVED_VALUES = 8 * 1000 * 1000 };

/*
 * Adds every document of `input`, which may hold several in a row. A distribution whose `of` is
 * QUANTITY_COUNT, or whose `by` is GROUPING_COUNT, takes the first document's; the rest must match.
 */
struct error *distribution_read(struct input *input, struct distribution *distribution);
