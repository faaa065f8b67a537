#include "bins.h"

const struct bin_scale fine_scale = {100, 10, {10, 13, 16, 20, 25, 32, 40, 50, 63, 80}};

uint64_t bin_low(const struct bin_scale *scale, unsigned bin)
{
	if (bin == 0)
		return 0;
	uint64_t low = scale->first_ns / 10 * scale->steps[(bin - 1) % scale->per_decade];
	for (unsigned decade = (bin - 1) / scale->per_decade; decade; decade--)
		low *= 10;
	return low;
}

struct bins bins_of(const struct histogram *histogram, const struct bin_scale *scale)
{
	struct bins bins = {0};
	unsigned bin = 0;
	VEC_EACH (bucket, &histogram->buckets) {
		while (bucket->low_ns >= bin_low(scale, bin + 1))
			bin++;
		if (!bins.end)
			bins.first = bin;
		bins.end = bin + 1;
		bins.counts[bin] += bucket->count;
		bins.tallest = MAX(bins.tallest, bins.counts[bin]);
	}
	return bins;
}
