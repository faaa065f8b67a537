/* A priority queue that gives the least key first. A zeroed one is empty. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/vec.h"

struct heap_item {
	uint64_t key;
	uint32_t value;
};

struct heap {
	VEC(struct heap_item) list;
};

void heap_deinit(struct heap *heap);
void heap_push(struct heap *heap, struct heap_item item);

/* False if it is empty. */
bool heap_pop(struct heap *heap, struct heap_item *least);
