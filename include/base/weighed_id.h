/* Ranks things that are known by a number, without moving them. */
#pragma once

#include <stdint.h>

#include "base/memory.h"

struct weighed_id {
	uint64_t weight;
	uint32_t id;
};

/* For vec_sort. Of equal weights, the lower id comes first. */
static inline int heavier_id_first(const void *a, const void *b)
{
	const struct weighed_id *left = a, *right = b;
	return COMPARE(right->weight, left->weight) ?: COMPARE(left->id, right->id);
}
