/* A tracepoint's payload as the kernel stores it, read at offsets that are worked out once. */
#pragma once

#include "../tracepoints/tracepoint.h"
#include "formats.h"

/* A zeroed one reads nothing from a payload. */
struct payload_layout {
	const struct tracepoint_type *type; /* NULL if only the common fields are read */
	struct field flags, current_tid;
	struct field numbers[MAX_NUMBER_FIELDS], strings[MAX_STRING_FIELDS];
	uint8_t number_count, string_count;
};

/* Finds the fields by name. A format that lacks a needed one leaves `type` NULL. */
struct payload_layout payload_layout_of(const struct format *format);

/* Sets the event's context and current task, and what the type says. False if it is too short. */
bool raw_payload_decode(const struct payload_layout *layout, struct kernel_traits *kernel,
                        struct cursor payload, struct event *event);
