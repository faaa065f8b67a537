/* Growable arrays. A zeroed one is empty; growing moves the items. */
#pragma once

#include <string.h>

#include "base/memory.h"

#define VEC(type)                                                                                  \
	struct {                                                                                   \
		type *items;                                                                       \
		size_t count, capacity;                                                            \
	}

#define vec_reserve(vec, wanted)                                                                   \
	do {                                                                                       \
		size_t wanted_ = (wanted);                                                         \
		if (wanted_ > (vec)->capacity || !(vec)->items) {                                  \
			(vec)->capacity = MAX(wanted_, 2 * (vec)->capacity + 1);                   \
			(vec)->items =                                                             \
				reallocate((vec)->items, (vec)->capacity, sizeof *(vec)->items);   \
		}                                                                                  \
	} while (0)

/* The value may be a compound literal, and may refer to the vector's own items. */
#define vec_push(vec, ...)                                                                         \
	do {                                                                                       \
		__typeof__(*(vec)->items) pushed_ = (__VA_ARGS__);                                 \
		vec_reserve(vec, (vec)->count + 1);                                                \
		(vec)->items[(vec)->count++] = pushed_;                                            \
	} while (0)

/* Points at item `index`, first extending the vector with zeroed items if it is shorter. */
#define vec_slot(vec, index)                                                                       \
	({                                                                                         \
		size_t index_ = (index);                                                           \
		if (index_ >= (vec)->count) {                                                      \
			vec_reserve(vec, index_ + 1);                                              \
			memset((vec)->items + (vec)->count, 0,                                     \
			       (index_ + 1 - (vec)->count) * sizeof *(vec)->items);                \
			(vec)->count = index_ + 1;                                                 \
		}                                                                                  \
		&(vec)->items[index_];                                                             \
	})

#define vec_sort(vec, compare)                                                                     \
	do {                                                                                       \
		if ((vec)->count > 1)                                                              \
			qsort((vec)->items, (vec)->count, sizeof *(vec)->items, compare);          \
	} while (0)

/* Once there are twice `kept` items, drops all but the last `kept`. */
#define vec_forget(vec, kept)                                                                      \
	do {                                                                                       \
		if ((vec)->count >= 2 * (size_t)(kept)) {                                          \
			memmove((vec)->items, (vec)->items + (vec)->count - (kept),                \
			        (kept) * sizeof *(vec)->items);                                    \
			(vec)->count = (kept);                                                     \
		}                                                                                  \
	} while (0)

/* Gives back the room that no item uses. */
#define vec_trim(vec)                                                                              \
	do {                                                                                       \
		(vec)->capacity = MAX((vec)->count, 1);                                            \
		(vec)->items = reallocate((vec)->items, (vec)->capacity, sizeof *(vec)->items);    \
	} while (0)

#define vec_deinit(vec) free((vec)->items)

/* AUTO_VEC VEC(int) numbers = {0}; frees the items at the end of the scope. */
#define AUTO_VEC AUTO_FREE

/* `item` points at each item in turn. The body must not grow the vector. */
// NOLINTBEGIN(bugprone-macro-parentheses): `item` is a declarator
#define VEC_EACH(item, vec)                                                                        \
	for (__auto_type item = (vec)->items; item && item != (vec)->items + (vec)->count; item++)
// NOLINTEND(bugprone-macro-parentheses)
