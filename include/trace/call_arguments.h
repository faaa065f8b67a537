/* The arguments of the system call that a thread sleeps in, from the registers of its switch. */
#pragma once

#include "model/capture_info.h"

/* False if that register was not recorded. `index` is from 0 to 3. */
bool call_argument(const struct raw_stack *stack, enum architecture architecture, unsigned index,
                   uint64_t *value);

/* The largest first two arguments of all sleeps with one stack. A zeroed one has seen none. */
struct largest_arguments {
	uint32_t values[2];
	bool are_known;
};

void note_arguments(struct largest_arguments *largest, const struct raw_stack *stack,
                    enum architecture architecture);
