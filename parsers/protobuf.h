/* The fields of a protocol buffer's message, one by one. */
#pragma once

#include "base/cursor.h"

/* It holds either a number or bytes. */
struct protobuf_field {
	uint64_t id, number;
	struct cursor bytes;
	bool has_bytes;
};

/* False at the end, and on damage, which sets `message->failed`. */
static inline bool protobuf_next(struct cursor *message, struct protobuf_field *field)
{
	enum { VARINT, FIXED_64, BYTES, FIXED_32 = 5 };
	if (!message->left)
		return false;
	uint64_t key = cursor_varint(message), wire_type = key & 7;
	*field = (struct protobuf_field){.id = key >> 3,
	                                 .bytes = cursor_over(slice_of(""), false),
	                                 .has_bytes = wire_type == BYTES};
	if (wire_type == VARINT)
		field->number = cursor_varint(message);
	else if (wire_type == BYTES)
		field->bytes = cursor_take(message, cursor_varint(message));
	else if (wire_type == FIXED_64 || wire_type == FIXED_32)
		cursor_skip(message, wire_type == FIXED_64 ? sizeof(uint64_t) : sizeof(uint32_t));
	else
		cursor_fail(message);
	return !message->failed;
}
