/* The inside of `struct stacks`, for the files that implement symbols/stacks.h. */
#pragma once

#include "model/stack.h"
#include "namer.h"
#include "unwind.h"

/* One half of a stack. Its key in `stacks.chain_keys` is its sites' ids, innermost first. */
struct chain {
	const struct frame *const *frames; /* NULL until it is named */
	uint32_t frame_count;
	stack_id first_stack; /* that had it as its user half; most have no other */
	uint64_t amount;      /* accounted */
};

enum { EMPTY_CHAIN = 0 };

/* A key, so it has no padding. */
struct stack_parts {
	uint32_t space, user, kernel;
};

/* A thread's stacks whose user half will come with the same cookie. */
struct deferral {
	uint64_t cookie;
	VEC(stack_id) waiting;
};

struct stacks {
	const struct capture_info *info;
	struct spaces spaces;
	struct finder finder;
	struct kernel kernel;
	struct namer namer;
	struct unwinder unwinder;

	/* Raw addresses under an epoch. Most samples touch only this table, which is just a cache.
	 */
	struct int_map stack_of_hash;

	struct interner chain_keys;
	VEC(struct chain) chains;
	struct interner part_keys; /* of the stacks that are no chain's first */
	VEC(stack_id) stack_of_parts;
	VEC(struct stack_parts) parts; /* by stack id */

	VEC(struct deferral) deferrals;
	struct int_map deferral_of_tid;
	struct int_map
		unfinished; /* stacks that await their user half, to their amounts plus one */
	bool has_checked_call_sites;
	uint64_t total_amount;
	const char *unit; /* of the amounts */
};

struct chain_sites {
	const uint32_t *ids;
	size_t count;
};

/* Innermost first. It leaves out the callers that were found by the rules of a file since refused.
 */
struct chain_sites chain_sites(const struct stacks *stacks, uint32_t chain);
