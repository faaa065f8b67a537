/*
 * Waits for locks that are no futexes. Each of these reads the finished history and appends to the
 * table's log, in any order. Where one wait lies within another, the table keeps the outer.
 */
#pragma once

#include "trace/lock_waits/wait_table.h"

/* Sleeps on kernel locks, and the spinning that CPU samples show. */
void add_kernel_waits(struct wait_table *table);

/* Sleeps on file locks, and the blocking and polling that the requests for them show. */
void add_file_waits(struct wait_table *table);

/* Sessions of one server that wait for each other's signals, as behind a database's row lock. */
void add_session_waits(struct wait_table *table);

/* The wait that is just this sleep. */
struct lock_wait wait_of_sleep(struct history *history, const struct time_slice *sleep,
                               enum lock_kind kind);

static inline bool slice_is_sleep(const struct time_slice *slice)
{
	return slice->interval->begins_wait && task_state_is_sleep(slice->interval->task_state);
}
