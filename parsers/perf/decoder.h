/* Turns stamped records into events. */
#pragma once

#include "sample.h"

struct decoder {
	uint32_t stacks_of;     /* EVENT_BITs */
	bool follows_processes; /* for off-CPU samples, whose ids may be swapped */
	struct int_map pid_of_tid;
	struct stack_scratch scratch;
};

void decoder_deinit(struct decoder *decoder);

enum decode_result { DECODED, DECODED_NOTHING, DECODED_DAMAGE };

/* The event points into the record and the decoder. Its time is the record's own. */
enum decode_result decode_record(struct decoder *decoder, const struct record *record,
                                 struct event *event);
