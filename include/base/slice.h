/* A borrowed run of bytes, not NUL-terminated. */
#pragma once

#include <stdbool.h>
#include <string.h>

#include "base/memory.h"

struct slice {
	const char *data;
	size_t length;
};

/* For printf's "%.*s". */
#define SLICE_ARGS(slice) (int)(slice).length, (slice).data

static inline struct slice slice_of(const char *string)
{
	return (struct slice){string, strlen(string)};
}

static inline struct slice slice_between(const char *start, const char *end)
{
	return (struct slice){start, (size_t)(end - start)};
}

static inline bool slice_equals(struct slice a, struct slice b)
{
	return a.length == b.length && (a.length == 0 || memcmp(a.data, b.data, a.length) == 0);
}

/* The same without a call for 4 to 32 bytes, as in most names and keys: the two ends may overlap.
 */
ALWAYS_INLINE bool short_slice_equals(struct slice a, struct slice b)
{
	size_t length = a.length;
	if (length != b.length)
		return false;
	if (length >= 8 && length <= 16)
		return !memcmp(a.data, b.data, 8) &&
		       !memcmp(a.data + length - 8, b.data + length - 8, 8);
	if (length > 16 && length <= 32)
		return !memcmp(a.data, b.data, 16) &&
		       !memcmp(a.data + length - 16, b.data + length - 16, 16);
	if (length >= 4 && length < 8)
		return !memcmp(a.data, b.data, 4) &&
		       !memcmp(a.data + length - 4, b.data + length - 4, 4);
	return slice_equals(a, b);
}

/* Bytewise, for sorting. */
static inline int slice_compare(struct slice a, struct slice b)
{
	size_t shared = a.length < b.length ? a.length : b.length;
	return (shared ? memcmp(a.data, b.data, shared) : 0)
	               ?: (a.length > b.length) - (a.length < b.length);
}

static inline bool slice_is(struct slice slice, const char *string)
{
	return slice_equals(slice, slice_of(string));
}

static inline bool slice_starts_with(struct slice slice, const char *prefix)
{
	size_t length = strlen(prefix);
	return slice.length >= length && slice_is((struct slice){slice.data, length}, prefix);
}

/* No prefix may be empty. */
static inline bool slice_starts_with_any(struct slice slice, const char *const *prefixes,
                                         size_t count)
{
	for (size_t i = 0; slice.length && i < count; i++)
		if (slice.data[0] == prefixes[i][0] && slice_starts_with(slice, prefixes[i]))
			return true;
	return false;
}

#define STARTS_WITH_ANY(slice, array) slice_starts_with_any(slice, array, COUNT_OF(array))

static inline bool slice_ends_with(struct slice slice, const char *suffix)
{
	size_t length = strlen(suffix);
	return slice.length >= length &&
	       slice_is((struct slice){slice.data + slice.length - length, length}, suffix);
}

/* Drops the first `count` bytes, which must exist. */
static inline struct slice slice_from(struct slice slice, size_t count)
{
	return (struct slice){slice.data + count, slice.length - count};
}

/* Removes and returns what precedes the first `separator`, or everything if there is none. */
static inline struct slice slice_split(struct slice *rest, char separator)
{
	const char *found = rest->length ? memchr(rest->data, separator, rest->length) : NULL;
	struct slice head = found ? slice_between(rest->data, found) : *rest;
	if (rest->length)
		*rest = slice_from(*rest, head.length + (found != NULL));
	return head;
}

static inline bool is_blank(char c)
{
	return c == ' ' || c == '\t' || c == '\r';
}

static inline struct slice slice_trim(struct slice slice)
{
	while (slice.length && is_blank(slice.data[0]))
		slice = slice_from(slice, 1);
	while (slice.length && is_blank(slice.data[slice.length - 1]))
		slice.length--;
	return slice;
}
