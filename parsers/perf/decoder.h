/* Turns stamped records into events. */
#pragma once

#include "recording.h"
#include "sample.h"

struct decoder {
	struct recording *recording;
	uint32_t stacks_of;             /* EVENT_BITs */
	enum task_state unmarked_state; /* of a switch-out that is not marked as preempted */
	bool follows_processes;         /* for off-CPU samples, whose ids may be swapped */
	struct int_map pid_of_tid;
};

void decoder_deinit(struct decoder *decoder);

struct decoded {
	struct event *event; /* NULL if the record makes none */
	bool is_damaged;
};

struct decoded decode_sample(struct decoder *decoder, const struct record *record,
                             struct batch *batch);
struct decoded decode_switch(const struct decoder *decoder, const struct record *record,
                             struct batch *batch);
struct decoded decode_side_band(struct decoder *decoder, const struct record *record,
                                struct batch *batch);

/*
 * The event lies in the batch, though it is not pushed, and it may point into the record. Its time
 * is the record's own.
 */
static inline struct decoded decode_record(struct decoder *decoder, const struct record *record,
                                           struct batch *batch)
{
	if (record->type == PERF_RECORD_SAMPLE)
		return decode_sample(decoder, record, batch);
	if (record->type == PERF_RECORD_SWITCH || record->type == PERF_RECORD_SWITCH_CPU_WIDE)
		return decode_switch(decoder, record, batch);
	return decode_side_band(decoder, record, batch);
}
