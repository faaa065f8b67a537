/* The bars of a histogram: its buckets, gathered between round bounds on a logarithmic scale. */
#pragma once

#include "base/histogram.h"

/* Bin 0 holds all that lies below `first_ns`, a power of ten. */
struct bin_scale {
	uint64_t first_ns;
	unsigned per_decade;
	uint8_t steps[10]; /* the bounds within a decade, in tenths: 10, 20, 50 */
};

/* Ten bins to a decade, as nearly equal on the axis as round bounds allow. */
extern const struct bin_scale fine_scale;

enum { MAX_BINS = 192 };

struct bins {
	uint64_t counts[MAX_BINS], tallest;
	unsigned first, end; /* the range in use */
};

/* A bin's upper bound is the next one's lower bound. */
uint64_t bin_low(const struct bin_scale *scale, unsigned bin);

struct bins bins_of(const struct histogram *histogram, const struct bin_scale *scale);
