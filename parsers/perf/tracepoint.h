/* Turns the payloads of the tracepoints that we understand into events. */
#pragma once

#include "formats.h"
#include "model/capture_info.h"
#include "prev_state.h"

enum { MAX_TRACEPOINT_FIELDS = 6 };

/* A zeroed one reads nothing from a payload. */
struct tracepoint {
	const struct tracepoint_type *type; /* NULL if only the common fields are read */
	struct field flags, current_tid;
	struct field fields[MAX_TRACEPOINT_FIELDS]; /* in the order in which `type` names them */
	struct state_encoding states;
	enum architecture architecture;
	uint64_t sleep_callback; /* of the timers that end sleeps, once one has been seen */
};

/* Finds the fields by name. A format that lacks a needed one gives EVENT_TRACEPOINT. */
enum event_kind tracepoint_bind(struct tracepoint *tracepoint, const struct format *format,
                                const struct capture_info *info, enum state_quirk quirk);

/* False if the payload is too short. May change the event's kind to EVENT_TRACEPOINT. */
bool tracepoint_decode(struct tracepoint *tracepoint, struct slice payload, bool swapped,
                       struct event *event);
