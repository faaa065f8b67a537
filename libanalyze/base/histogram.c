#include "base/histogram.h"

const struct percentile percentiles[PERCENTILE_COUNT] = {
	{"p50_ns", "p50", 2},
	{"p90_ns", "p90", 10},
	{"p99_ns", "p99", 100},
	{"p999_ns", "p99.9", 1000},
};

void histogram_deinit(struct histogram *histogram)
{
	vec_deinit(&histogram->buckets);
}

/* In each decade, buckets are 1 wide from 100, 2 wide from 200 and 5 wide from 500. */
static uint64_t bucket_width(uint64_t ns)
{
	uint64_t scale = 1;
	while (ns >= 1000 * scale)
		scale *= 10;
	return scale * (ns < 200 * scale ? 1 : ns < 500 * scale ? 2 : 5);
}

uint64_t bucket_low(uint64_t ns)
{
	return ns - ns % bucket_width(ns);
}

uint64_t bucket_high(uint64_t ns)
{
	return bucket_low(ns) + bucket_width(ns);
}

/* The first bucket that does not lie below `low_ns`. Each step compiles without a branch. */
static size_t find_bucket(const struct histogram *histogram, uint64_t low_ns)
{
	size_t at = 0;
	for (size_t left = histogram->buckets.count; left; left /= 2)
		at += histogram->buckets.items[at + left / 2].low_ns < low_ns ? left - left / 2 : 0;
	return at;
}

static void add_to_bucket(struct histogram *histogram, uint64_t low_ns, uint64_t count)
{
	size_t at = find_bucket(histogram, low_ns), used = histogram->buckets.count;
	if (at == used || histogram->buckets.items[at].low_ns != low_ns) {
		vec_push(&histogram->buckets, (struct bucket){0});
		struct bucket *bucket = &histogram->buckets.items[at];
		memmove(bucket + 1, bucket, (used - at) * sizeof *bucket);
		*bucket = (struct bucket){.low_ns = low_ns};
	}
	histogram->buckets.items[at].count += count;
}

static void add_summary(struct histogram *into, const struct histogram *from)
{
	into->min_ns = into->count ? MIN(into->min_ns, from->min_ns) : from->min_ns;
	into->max_ns = MAX(into->max_ns, from->max_ns);
	into->count += from->count;
	into->total_ns += MIN(from->total_ns, UINT64_MAX - into->total_ns);
}

void histogram_add(struct histogram *histogram, uint64_t ns)
{
	ns = MIN(ns, HISTOGRAM_MAX_NS);
	add_to_bucket(histogram, bucket_low(ns), 1);
	add_summary(histogram,
	            &(struct histogram){.count = 1, .min_ns = ns, .max_ns = ns, .total_ns = ns});
}

void histogram_merge(struct histogram *into, const struct histogram *from)
{
	VEC_EACH (bucket, &from->buckets)
		add_to_bucket(into, bucket->low_ns, bucket->count);
	if (from->count)
		add_summary(into, from);
}

bool histogram_percentile(const struct histogram *histogram, const struct percentile *percentile,
                          uint64_t *ns)
{
	if (histogram->count < percentile->one_in)
		return false;
	uint64_t rank = histogram->count - histogram->count / percentile->one_in;
	const struct bucket *bucket = histogram->buckets.items;
	for (; rank > bucket->count; bucket++)
		rank -= bucket->count;

	uint64_t middle = bucket->low_ns + bucket_width(bucket->low_ns) / 2;
	*ns = MIN(MAX(middle, histogram->min_ns), histogram->max_ns);
	return true;
}
