/* Many small allocations that never move and are freed together. A zeroed arena is empty. */
#pragma once

#include "base/slice.h"

struct arena {
	struct arena_block *blocks;
	char *next;
	size_t left;
	size_t allocated;
};

void arena_deinit(struct arena *arena);

/* Takes over `other`'s allocations, and leaves it empty. */
void arena_absorb(struct arena *arena, struct arena *other);

/* Uninitialised, and aligned to 8. */
void *arena_allocate(struct arena *arena, size_t size) __attribute__((returns_nonnull));

/* Aligned to 8 and followed by a NUL, so it serves for structures and strings alike. */
char *arena_copy(struct arena *arena, struct slice bytes) __attribute__((returns_nonnull));

/* NULL passes through. */
static inline const char *arena_string(struct arena *arena, const char *string)
{
	return string ? arena_copy(arena, slice_of(string)) : NULL;
}
