/* What the kernel half of each of a capture's stacks means, worked out once for each. */
#pragma once

#include "frames/kernel_paths.h"
#include "frames/kernel_waits.h"
#include "symbols/stacks.h"

/* A zeroed one is empty. */
struct stack_meanings {
	VEC(struct stack_meaning {
		struct wait_meaning wait;
		struct wake_meaning wake;
		bool has_wait;
		bool has_wake;
		bool has_throttling;
		bool is_throttling;
	}) by_stack;
	struct pattern_cache wait_functions, path_functions;
};

void stack_meanings_deinit(struct stack_meanings *meanings);

/* Of a switch-out. A thread that left its CPU still runnable has no reason and no role. */
struct wait_meaning meaning_of_wait(struct stack_meanings *meanings, struct stacks *stacks,
                                    stack_id stack, enum task_state task_state);

struct wake_meaning meaning_of_wake(struct stack_meanings *meanings, struct stacks *stacks,
                                    stack_id stack);

/* Of a preemption: whether a CPU quota took the thread off its CPU. */
bool means_throttling(struct stack_meanings *meanings, struct stacks *stacks, stack_id stack);
