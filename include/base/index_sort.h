/* Sorting indexes by the numbers that another array has for them. */
#pragma once

#include <stdint.h>

#include "base/memory.h"

static inline int compare_indexed_keys(const void *a, const void *b, void *keys)
{
	uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;
	const uint32_t *key_of = keys;
	return COMPARE(key_of[left], key_of[right]) ?: COMPARE(left, right);
}

/* Indexes with equal keys come out in rising order. */
static inline void sort_indexes(uint32_t *indexes, size_t count, uint32_t *key_of)
{
	qsort_r(indexes, count, sizeof *indexes, compare_indexed_keys, key_of);
}
