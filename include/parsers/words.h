/* Taking a line of text apart, from either end. */
#pragma once

#include <ctype.h>
#include <stdint.h>

#include "base/text.h"

/* Only its width, with the space before it, tells one lone number from another. */
enum { PERIOD_WIDTH = 11, ADDRESS_WIDTH = 17 };

enum { MAX_DIGITS = 9 }; /* of an int */

static inline bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static inline const char *slice_end(struct slice slice)
{
	return slice.data + slice.length;
}

static inline struct slice without_last(struct slice slice, size_t count)
{
	return (struct slice){slice.data, slice.length - count};
}

static inline bool slice_contains(struct slice slice, const char *string)
{
	return slice.length && memmem(slice.data, slice.length, string, strlen(string));
}

static inline bool consists_of(struct slice slice, const char *characters)
{
	for (size_t i = 0; i < slice.length; i++)
		if (!slice.data[i] || !strchr(characters, slice.data[i]))
			return false;
	return slice.length > 0;
}

/* Whether a word that took up `width` bytes, with the blanks before it, is an address column. */
static inline bool is_address_column(struct slice word, size_t width)
{
	uint64_t address;
	return width >= ADDRESS_WIDTH && !slice_starts_with(word, "0x") &&
	       parse_hex(word, &address);
}

/* Whether the text begins with what perf script prints after a payload: an address, or registers.
 */
static inline bool starts_with_column(struct slice text)
{
	uint64_t address;
	return slice_starts_with(text, " ABI:") ||
	       (text.length >= ADDRESS_WIDTH && text.data[0] == ' ' &&
	        !is_blank(text.data[ADDRESS_WIDTH - 1]) &&
	        parse_hex(slice_trim((struct slice){text.data, ADDRESS_WIDTH}), &address));
}

/* Empty if only blanks are left. */
static inline struct slice take_word(struct slice *rest)
{
	const char *start = rest->data, *end = slice_end(*rest);
	while (start < end && is_blank(*start))
		start++;
	const char *stop = start;
	while (stop < end && (*stop > ' ' || !is_blank(*stop)))
		stop++;
	*rest = slice_between(stop, end);
	return slice_between(start, stop);
}

static inline struct slice take_last_word(struct slice *rest)
{
	const char *stop = slice_end(*rest);
	while (stop > rest->data && is_blank(stop[-1]))
		stop--;
	const char *start = stop;
	while (start > rest->data && !is_blank(start[-1]))
		start--;
	*rest = slice_between(rest->data, start);
	return slice_between(start, stop);
}

/* The rest of these leave `rest` as it is when they fail. */

static inline bool take_prefix(struct slice *rest, const char *prefix)
{
	if (!slice_starts_with(*rest, prefix))
		return false;
	*rest = slice_from(*rest, strlen(prefix));
	return true;
}

static inline bool take_suffix(struct slice *rest, const char *suffix)
{
	if (!slice_ends_with(*rest, suffix))
		return false;
	rest->length -= strlen(suffix);
	return true;
}

/* A pid, tid, CPU or priority, which may be negative. */
static inline bool take_last_int(struct slice *rest, int32_t *value)
{
	size_t at = rest->length;
	int32_t sum = 0;
	for (uint32_t scale = 1; at && is_digit(rest->data[at - 1]); scale *= 10) {
		if (rest->length - at == MAX_DIGITS)
			return false;
		sum += (rest->data[--at] - '0') * (int32_t)scale;
	}
	if (at == rest->length)
		return false;
	bool is_negative = at && rest->data[at - 1] == '-';
	rest->length = at - is_negative;
	*value = is_negative ? -sum : sum;
	return true;
}

static inline bool take_int(struct slice *rest, int32_t *value)
{
	size_t start = slice_starts_with(*rest, "-"), at = start;
	int32_t sum = 0;
	for (; at < rest->length && is_digit(rest->data[at]); at++) {
		if (at - start == MAX_DIGITS)
			return false;
		sum = sum * 10 + (rest->data[at] - '0');
	}
	if (at == start)
		return false;
	*value = start ? -sum : sum;
	*rest = slice_from(*rest, at);
	return true;
}

static inline bool parse_int(struct slice text, int32_t *value)
{
	return take_int(&text, value) && !text.length;
}

/* Moves past the first `marker`. */
ALWAYS_INLINE bool take_through(struct slice *rest, const char *marker)
{
	for (struct slice at = *rest; at.length; at = slice_from(at, 1)) {
		const char *found = memchr(at.data, marker[0], at.length);
		if (!found)
			break;
		at = slice_between(found, slice_end(at));
		if (take_prefix(&at, marker)) {
			*rest = at;
			return true;
		}
	}
	return false;
}

/* Decimal, or hexadecimal after 0x. */
static inline bool take_number(struct slice *rest, uint64_t *value)
{
	struct slice digits = *rest;
	bool is_hex = take_prefix(&digits, "0x");
	size_t length = 0;
	while (length < digits.length && isxdigit((unsigned char)digits.data[length]))
		length++;
	if (!(is_hex ? parse_hex : parse_decimal)((struct slice){digits.data, length}, value))
		return false;
	*rest = slice_from(digits, length);
	return true;
}
