/*
 * Sorts stacks into a tree of groups, from the root up, so that no work is
 * spent above a frame that is left out.
 */
#pragma once

#include "model/profile.h"

struct grouped_stack {
	const uint32_t *names;
	uint32_t depth;
	uint32_t line; /* in the profile's `lines` if it keeps them, else in its `weights` */
	double before, after;
};

/* The stacks that pass through one frame, or that end just below it. */
struct group {
	uint32_t name;  /* NO_ID for the root, and for stacks that end */
	uint32_t depth; /* 0 for the root */
	uint32_t first_stack, stack_count;
	uint32_t first_child, child_count; /* only a frame that is kept has children */
	double before, after;
};

struct grouping_rules {
	bool is_reversed;
	double narrowest; /* frames that weigh this much, before or after, are kept */
	size_t budget;    /* and so are the widest of the others, up to this many frames in all */
};

struct grouping {
	struct grouping_rules rules;
	const struct profile *profile;
	VEC(struct grouped_stack) stacks;
	VEC(struct group) groups; /* the root is first */
};

/* If the profile keeps its order, only neighbours are grouped. */
void grouping_init(struct grouping *grouping, const struct profile *profile,
                   struct grouping_rules rules);
void grouping_deinit(struct grouping *grouping);

/* Counts from the frame that is drawn on the root. NO_ID past the stack's end. */
static inline uint32_t grouped_name(const struct grouping *grouping,
                                    const struct grouped_stack *stack, uint32_t level)
{
	if (level >= stack->depth)
		return NO_ID;
	return stack->names[grouping->rules.is_reversed ? stack->depth - 1 - level : level];
}

static inline const struct profile_weights *grouped_weights(const struct grouping *grouping,
                                                            uint32_t line)
{
	const struct profile *profile = grouping->profile;
	return profile->keeps_order ? &profile->lines.items[line].weights
	                            : &profile->weights.items[line];
}
