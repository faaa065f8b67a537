/* The steps from a log of sleeps and events to a table of waits for locks. */
#pragma once

#include "trace/lock_waits/wait_table.h"
#include "trace/occupancy.h"

/* Rewrites a finished log's waits, and makes `table` the history's `lock_waits`. */
void wait_table_build(struct wait_table *table, struct lock_log *log, struct history *history,
                      struct occupancy *occupancy);
