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
