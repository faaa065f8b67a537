/*
 * sched_wakeup does not name a waker that acted from another CPU. A lock is released by a running
 * thread of the waiter's own process, though, and often only one was running.
 */
#pragma once

#include "trace/lock_waits/wait_table.h"
#include "trace/occupancy.h"

/* Whether a capture needs this, and shows enough of the other CPUs for it. */
bool can_deduce_wakers(const struct capture_info *info);

/* Names the waker of each wait for a message, where just one other CPU's program can have sent it.
 */
void deduce_senders(struct history *history, struct occupancy *occupancy);

/* Gives a waker to those waits for locks that have just one possible. */
void deduce_wakers(struct wait_table *table, struct occupancy *occupancy);
