/*
 * Looks kernel functions up in tables whose rows begin with a pattern: a name, or a prefix and "*".
 * The first row to match wins. Names are compared without leading underscores and without suffixes
 * such as ".isra.0", and "sys_NAME" stands for every wrapper of that system call.
 */
#pragma once

#include "base/slice.h"
#include "base/vec.h"
#include "model/stack.h"

struct pattern_table {
	const void *rows;
	size_t count, row_size;
};

#define PATTERN_TABLE(rows) ((struct pattern_table){rows, COUNT_OF(rows), sizeof *(rows)})

/* The rows that one table gave for one capture's frames. A zeroed one is empty. */
struct pattern_cache {
	VEC(struct cached_row {
		const void *row;
		bool is_known;
	}) by_frame;
};

void pattern_cache_deinit(struct pattern_cache *cache);

/* Both return NULL if no row matches. `cache` may be NULL. */
const void *row_of_name(struct pattern_table table, struct slice name);
const void *row_of_frame(struct pattern_table table, const struct frame *frame,
                         struct pattern_cache *cache);
