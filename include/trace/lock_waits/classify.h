/* Gives each wait its kind and its place, from its stacks, its word and the waits like it. */
#pragma once

#include "trace/lock_waits/wait_table.h"

void classify_futex_waits(struct wait_table *table);

/* These know their kinds already. */
void classify_other_waits(struct wait_table *table);
