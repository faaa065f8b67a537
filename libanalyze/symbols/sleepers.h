/* The user stacks of threads that a snapshot found asleep. */
#pragma once

#include "model/snapshot.h"
#include "state.h"

/* Its address space, with the mappings that only the snapshot has. */
const struct space *sleeper_space(struct stacks *stacks, const struct snapshot_process *process);

struct user_chain sleeper_unwind(struct stacks *stacks, const struct space *space,
                                 const struct snapshot_stack *stored, uint64_t sp);
