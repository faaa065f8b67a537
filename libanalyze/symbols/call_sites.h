/* Tests files whose identity is in doubt against the stacks: a return address must follow a call.
 */
#pragma once

#include "state.h"

/* Settles every doubtful binary that a stack touches, once. Call it only after the last event. */
void call_sites_check(struct stacks *stacks);

/* Whether its innermost address follows an instruction that is made for spin loops. */
bool chain_follows_spin_hint(struct stacks *stacks, uint32_t chain);
