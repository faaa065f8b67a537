/* A process whose threads all sleep on futexes for good has nobody left to wake them. */
#pragma once

#include "trace/lock_waits/wait_table.h"

/* Makes the last waits of such processes `is_stuck`, where nothing else shows them to be for locks.
 */
void find_stuck_processes(struct wait_table *table);
