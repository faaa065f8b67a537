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
	struct raw_stack stack;
	struct stack_scratch scratch;
};

void decoder_deinit(struct decoder *decoder);

/* Field by field, since compilers clear the whole with an instruction that is slow to start. */
static inline void event_reset(struct event *event, uint64_t time, int32_t cpu)
{
	event->source = 0;
	event->time = time;
	event->cpu = cpu;
	event->pid = event->tid = event->global_tid = UNKNOWN_ID;
	event->context = CONTEXT_UNKNOWN;
	event->cgroup = NO_CGROUP;
	event->period = 1;
	event->stack = &empty_stack;
}

enum decode_result { DECODED, DECODED_NOTHING, DECODED_DAMAGE };

/* The event points into the record and the decoder. Its time is the record's own. */
enum decode_result decode_record(struct decoder *decoder, const struct record *record,
                                 struct event *event);
