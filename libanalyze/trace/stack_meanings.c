#include "trace/stack_meanings.h"

void stack_meanings_deinit(struct stack_meanings *meanings)
{
	vec_deinit(&meanings->by_stack);
	pattern_cache_deinit(&meanings->wait_functions);
	pattern_cache_deinit(&meanings->path_functions);
}

struct wait_meaning meaning_of_wait(struct stack_meanings *meanings, struct stacks *stacks,
                                    stack_id stack, enum task_state task_state)
{
	enum wait_reason by_state = reason_of_task_state(task_state);
	if (by_state != REASON_NONE || task_state == TASK_RUNNABLE || stack == NO_STACK)
		return (struct wait_meaning){by_state, PURPOSE_OTHER};

	struct stack_meaning *known = vec_slot(&meanings->by_stack, stack);
	if (!known->has_wait)
		known->wait = read_wait_stack(stacks_resolve_kernel(stacks, stack),
		                              &meanings->wait_functions);
	known->has_wait = true;
	return known->wait;
}

struct wake_meaning meaning_of_wake(struct stack_meanings *meanings, struct stacks *stacks,
                                    stack_id stack)
{
	if (stack == NO_STACK)
		return (struct wake_meaning){ORIGIN_UNSEEN, WAKE_OTHER};

	struct stack_meaning *known = vec_slot(&meanings->by_stack, stack);
	if (!known->has_wake)
		known->wake = read_wake_stack(stacks_resolve_kernel(stacks, stack),
		                              &meanings->path_functions);
	known->has_wake = true;
	return known->wake;
}

bool means_throttling(struct stack_meanings *meanings, struct stacks *stacks, stack_id stack)
{
	struct stack_meaning *known = vec_slot(&meanings->by_stack, stack);
	if (!known->has_throttling)
		known->is_throttling = shows_throttling(stacks_resolve_kernel(stacks, stack),
		                                        &meanings->path_functions);
	known->has_throttling = true;
	return known->is_throttling;
}
