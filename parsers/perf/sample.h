/* The variable part of a sample, and the stack in it. */
#pragma once

#include "record.h"

/* Parts that the sample lacks are empty. */
struct sample {
	struct slice callchain; /* u64 each */
	struct slice payload;
	struct slice branches;  /* from, to and flags */
	struct slice registers; /* u64 each */
	bool has_32_bit_registers;
	struct slice dump;
	bool dump_is_full;
	uint64_t cgroup; /* the kernel's id; set only if the event has one */
};

/* Room for what cannot be used where it lies in the record. */
struct stack_scratch {
	uint64_t callchain[MAX_RECORD_SIZE / sizeof(uint64_t)];
	uint64_t branches[MAX_RECORD_SIZE / sizeof(uint64_t)];
	uint64_t registers[64];
};

/* False if a part runs past the end of the record. */
bool sample_split(const struct record *record, struct sample *sample);

/* These fill in an empty stack, which then points into the record and the scratch space. */
void sample_stack(const struct record *record, const struct sample *sample,
                  struct stack_scratch *scratch, struct raw_stack *stack);
void callchain_split(struct slice callchain, bool swapped, bool starts_in_kernel,
                     struct stack_scratch *scratch, struct raw_stack *stack);
