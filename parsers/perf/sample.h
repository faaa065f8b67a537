/* The variable part of a sample, and the stack in it. */
#pragma once

#include "batch.h"
#include "record.h"

/* Parts that the sample lacks are empty. */
struct sample {
	struct slice callchain; /* u64 each */
	struct slice payload;
	uint64_t cgroup; /* the kernel's id, or 0 */

	/* Set only if the event has some of SAMPLE_EXTRAS. */
	struct slice branches;  /* from, to and flags */
	struct slice registers; /* u64 each */
	bool has_32_bit_registers;
	struct slice dump;
	bool dump_is_full;
};

enum {
	SAMPLE_EXTRAS = PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER |
	                SAMPLE_CGROUP,
};

/* For sample_split(): the size of the counters that the body begins with, and what ends it. */
uint64_t sample_counters_size(const struct record *record);
bool sample_split_extras(struct slice rest, const struct attr *attr, bool swapped,
                         struct sample *sample);

/* False if a part runs past the end of the record. */
ALWAYS_INLINE bool sample_split(const struct record *record, struct sample *sample)
{
	const struct attr *attr = record->attr;
	uint64_t type = attr->sample_type;
	struct cursor body = record_body(record);
	sample->cgroup = 0;
	if (UNLIKELY(type & PERF_SAMPLE_READ))
		cursor_skip(&body, sample_counters_size(record));
	uint64_t depth = type & PERF_SAMPLE_CALLCHAIN ? cursor_u64(&body) : 0;
	sample->callchain = cursor_array(&body, depth, sizeof(uint64_t));
	sample->payload = cursor_bytes(&body, type & PERF_SAMPLE_RAW ? cursor_u32(&body) : 0);
	return !body.failed &&
	       (!(type & SAMPLE_EXTRAS) || sample_split_extras((struct slice){body.at, body.left},
	                                                       attr, body.swapped, sample));
}

/* These fill in an empty stack, which then points into the record and the batch. */
void sample_stack(const struct record *record, const struct sample *sample, struct batch *batch,
                  struct raw_stack *stack);
void callchain_split(struct slice callchain, bool swapped, bool starts_in_kernel,
                     struct batch *batch, struct raw_stack *stack);
