/*
 * Durations counted in fixed buckets, so that histograms add up exactly. A bucket is at most 1% as
 * wide as its lower bound. Bounds are decimal, and include 1, 2 and 5 times each power of ten.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/vec.h"

/* Longer durations, which only a damaged capture has, are cut to this: about 31 years. */
#define HISTOGRAM_MAX_NS UINT64_C(999999999999999999)

struct bucket {
	uint64_t low_ns, count;
};

/* A zeroed histogram is empty. */
struct histogram {
	VEC(struct bucket) buckets; /* ascending; none is empty */
	uint64_t count, min_ns, max_ns;
	uint64_t total_ns; /* stops at UINT64_MAX */
};

void histogram_deinit(struct histogram *histogram);
void histogram_add(struct histogram *histogram, uint64_t ns);

/* The counts together must fit 64 bits. */
void histogram_merge(struct histogram *into, const struct histogram *from);

/* A bucket holds [low, high). Both take any duration in it, up to HISTOGRAM_MAX_NS. */
uint64_t bucket_low(uint64_t ns);
uint64_t bucket_high(uint64_t ns);

/* The value that all but one in `one_in` reach or stay under. */
struct percentile {
	const char *key, *label; /* "p999_ns", "p99.9" */
	uint64_t one_in;
};

enum { PERCENTILE_COUNT = 4 };
extern const struct percentile percentiles[PERCENTILE_COUNT];

/* By nearest rank, within 0.5%. False if there are fewer than `one_in` values. */
bool histogram_percentile(const struct histogram *histogram, const struct percentile *percentile,
                          uint64_t *ns);
