/* Tests files whose identity is in doubt against the stacks: a return address must follow a call.
 */
#pragma once

#include "state.h"

/* Settles every doubtful binary that a stack touches, once. Call it only after the last event. */
void call_sites_check(struct stacks *stacks);

/* Whether an offset in a file follows an instruction that is made for spin loops, or is in one. */
bool code_spins_at(const struct elf_file *file, uint64_t offset);
