/* Tests files whose identity is in doubt against the stacks: a return address must follow a call.
 */
#pragma once

#include "state.h"
#include "symbols/stacks.h"

/* Settles every doubtful binary that a stack touches, once. Call it only after the last event. */
void call_sites_check(struct stacks *stacks);

/* See stacks_code_sort(). */
enum code_sort chain_code_sort(struct stacks *stacks, uint32_t chain);
