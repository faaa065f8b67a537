/* From registers and a copy of the stack to a call chain, for x86-64 and arm64. */
#pragma once

#include "rules.h"

enum { MAX_UNWOUND_FRAMES = 4096 };

struct unwinder {
	struct rules rules;
	enum machine machine;
	uint64_t chain[MAX_UNWOUND_FRAMES];
};

struct user_chain {
	struct addresses addresses; /* as a recorded chain has them; lasts until the next call */
	bool is_truncated;          /* it ran off the end of the dump */
};

/* The best user chain that a sample with registers allows, which may be the one it came with. */
struct user_chain unwind(struct unwinder *unwinder, const struct space *space,
                         const struct raw_stack *stack);
