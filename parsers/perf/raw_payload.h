/* A tracepoint's payload as the kernel stores it, read at offsets that are worked out once. */
#pragma once

#include "../tracepoints/tracepoint.h"
#include "formats.h"

/* Whatever its size, a number is read as the 8 bytes at `offset`, shifted down and masked. */
struct number_place {
	uint64_t mask; /* 0 if the format lacks the field */
	uint16_t offset;
	uint16_t if_absent;
	uint8_t shift;
};

/* A zeroed one reads nothing from a payload. */
struct payload_layout {
	uint32_t size;                      /* that covers all the fields below */
	const struct tracepoint_type *type; /* NULL if only the common fields are read */
	struct number_place flags, current_tid, numbers[MAX_NUMBER_FIELDS];
	struct field strings[MAX_STRING_FIELDS];
	uint8_t number_count, string_count;
	bool swapped;
};

/* Finds the fields by name. A format that lacks a needed one leaves `type` NULL. */
struct payload_layout payload_layout_of(const struct format *format, bool swapped);

/*
 * Sets the event's context and current task, and what the type says. False if it is too short.
 * Tasks' names are copied to `*room`, which moves past them, so that the event's reader need not
 * fetch the record. They take at most 16 bytes for each string.
 */
bool raw_payload_decode(const struct payload_layout *layout, struct kernel_traits *kernel,
                        struct slice payload, struct event *event, char **room);
