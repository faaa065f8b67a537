/* From registers and a copy of the stack to a call chain, for x86-64 and arm64. */
#pragma once

#include "rules.h"

enum { MAX_UNWOUND_FRAMES = 4096 };

struct unwinder {
	struct rules rules;
	enum architecture architecture;
	uint64_t chain[MAX_UNWOUND_FRAMES];
};

enum chain_end {
	CHAIN_WHOLE,
	CHAIN_OUTGREW_DUMP,
	CHAIN_LEFT_DUMP, /* for another stack or across an untouched page: no larger dump would help
	                  */
};

struct user_chain {
	struct addresses addresses; /* as a recorded chain has them; lasts until the next call */
	enum chain_end end;
};

/* The best user chain that a sample with registers allows, which may be the one it came with. */
struct user_chain unwind(struct unwinder *unwinder, const struct space *space,
                         const struct raw_stack *stack);
