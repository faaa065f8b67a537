/*
 * The one way to read binary input. A read past the end yields zeros and sets `failed` for good, so
 * one check serves a whole record. Make that check before a value sizes a loop or an allocation.
 */
#pragma once

#include <stdint.h>

#include "base/slice.h"

struct cursor {
	const char *at;
	size_t left;
	bool swapped; /* the writer had the other byte order */
	bool failed;
};

static inline struct cursor cursor_over(struct slice bytes, bool swapped)
{
	return (struct cursor){bytes.data, bytes.length, swapped, false};
}

static inline void cursor_fail(struct cursor *cursor)
{
	cursor->failed = true;
	cursor->left = 0;
}

/* Empty on failure. */
static inline struct slice cursor_bytes(struct cursor *cursor, uint64_t length)
{
	if (__builtin_expect(length > cursor->left, 0)) {
		cursor_fail(cursor);
		return (struct slice){"", 0};
	}
	struct slice bytes = {cursor->at, length};
	cursor->at += length;
	cursor->left -= length;
	return bytes;
}

static inline struct slice cursor_array(struct cursor *cursor, uint64_t count, size_t item_size)
{
	uint64_t length;
	return cursor_bytes(cursor, __builtin_mul_overflow(count, item_size, &length) ? UINT64_MAX
	                                                                              : length);
}

static inline void cursor_skip(struct cursor *cursor, uint64_t length)
{
	cursor_bytes(cursor, length);
}

/* Takes the next `length` bytes as a cursor of their own. */
static inline struct cursor cursor_take(struct cursor *cursor, uint64_t length)
{
	struct cursor part = cursor_over(cursor_bytes(cursor, length), cursor->swapped);
	part.failed = cursor->failed;
	return part;
}

/* A cursor over `length` bytes at `offset`, leaving `whole` where it is. */
static inline struct cursor cursor_section(struct cursor whole, uint64_t offset, uint64_t length)
{
	cursor_skip(&whole, offset);
	return cursor_take(&whole, length);
}

static inline void cursor_copy(struct cursor *cursor, void *target, size_t length)
{
	struct slice bytes = cursor_bytes(cursor, length);
	if (bytes.length == length)
		memcpy(target, bytes.data, length);
	else
		memset(target, 0, length);
}

static inline uint8_t cursor_u8(struct cursor *cursor)
{
	uint8_t value;
	cursor_copy(cursor, &value, sizeof value);
	return value;
}

static inline uint16_t cursor_u16(struct cursor *cursor)
{
	uint16_t value;
	cursor_copy(cursor, &value, sizeof value);
	return cursor->swapped ? __builtin_bswap16(value) : value;
}

static inline uint32_t cursor_u32(struct cursor *cursor)
{
	uint32_t value;
	cursor_copy(cursor, &value, sizeof value);
	return cursor->swapped ? __builtin_bswap32(value) : value;
}

static inline uint64_t cursor_u64(struct cursor *cursor)
{
	uint64_t value;
	cursor_copy(cursor, &value, sizeof value);
	return cursor->swapped ? __builtin_bswap64(value) : value;
}

/* For hot loops over fields at fixed offsets, once one cursor_bytes() has covered them all. */
static inline uint32_t load_u32(const char *at, bool swapped)
{
	struct cursor field = {at, sizeof(uint32_t), swapped, false};
	return cursor_u32(&field);
}

static inline uint64_t load_u64(const char *at, bool swapped)
{
	struct cursor field = {at, sizeof(uint64_t), swapped, false};
	return cursor_u64(&field);
}

/* Protobuf's: seven bits to a byte, the lowest first. */
static inline uint64_t cursor_varint(struct cursor *cursor)
{
	uint64_t value = 0;
	for (unsigned shift = 0; shift < 64; shift += 7) {
		uint8_t byte = cursor_u8(cursor);
		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return value;
	}
	cursor_fail(cursor);
	return 0;
}

/* A string in a field of `length` bytes, without its NUL padding. */
static inline struct slice cursor_padded_string(struct cursor *cursor, uint64_t length)
{
	struct slice field = cursor_bytes(cursor, length);
	return slice_split(&field, '\0');
}

/* A string that must end in a NUL, which is consumed. */
static inline struct slice cursor_string(struct cursor *cursor)
{
	struct slice string = cursor_bytes(cursor, strnlen(cursor->at, cursor->left));
	cursor_skip(cursor, 1);
	return string;
}
