/*
 * What the kernel's tracepoints mean, whatever the format of the capture. A reader finds the type
 * by name, gets the values of its fields from bytes or from text, and has them interpreted.
 */
#pragma once

#include "payload.h"

struct tracepoint_type {
	const char *system, *name;
	enum event_kind kind;
	const struct payload_type *payload;
};

/* `system` is empty where a capture leaves it out. NULL if the payload is of no use to us. */
const struct tracepoint_type *tracepoint_type_named(struct slice system, struct slice name);

/* Reads the fields as the kernel or a libtraceevent plugin prints them. False if it cannot. */
static inline bool tracepoint_parse(const struct tracepoint_type *type, struct slice text,
                                    struct field_values *values)
{
	return type->payload->parse(text, values);
}

/* The same for "pid=7 prio=0x78", as `trace-cmd report -R` and ftrace's `fields` option print. */
bool tracepoint_parse_fields(const struct tracepoint_type *type, struct slice text,
                             struct field_values *values);

/* The same for "uaddr: 7f00, op: 80", as the kernel prints a system call's arguments. */
bool tracepoint_parse_arguments(const struct tracepoint_type *type, struct slice text,
                                struct field_values *values);

/*
 * Sets the event's kind and details; its context must be set already. The kind may come out as
 * EVENT_TRACEPOINT, as for a system call other than futex. Strings point where the values' do.
 */
static inline void tracepoint_interpret(const struct tracepoint_type *type,
                                        struct kernel_traits *kernel,
                                        const struct field_values *values, struct event *event)
{
	event->kind = type->kind;
	type->payload->interpret(kernel, values, event);
}
