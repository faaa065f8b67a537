/* Searching arrays whose items begin with a time, in rising order. */
#pragma once

#include <stdint.h>

#include "base/vec.h"

static inline uint64_t time_of_item(const void *items, size_t size, size_t index)
{
	return *(const uint64_t *)((const char *)items + index * size);
}

/*
 * The index of the first item later than `time`, or `count`. Searches tend to land near the one
 * before, so this one gallops outwards from `hint`.
 */
static inline size_t first_later(const void *items, size_t size, size_t count, size_t hint,
                                 uint64_t time)
{
	size_t low = MIN(hint, count), high = low;
	for (size_t stride = 1; low > 0 && time_of_item(items, size, low - 1) > time; stride *= 2) {
		high = low - 1;
		low -= MIN(stride, low);
	}
	for (size_t stride = 1; high < count && time_of_item(items, size, high) <= time;
	     stride *= 2) {
		low = high + 1;
		high += MIN(stride, count - high);
	}
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (time_of_item(items, size, middle) > time)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

#define vec_first_later(vec, hint, time)                                                           \
	first_later((vec)->items, sizeof *(vec)->items, (vec)->count, hint, time)
