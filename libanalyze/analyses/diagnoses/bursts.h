/* Finds when a cause did most of its harm, since a long capture dilutes a brief fault. */
#pragma once

#include "base/int_map.h"
#include "model/diagnosis.h"

/* Zero it and set `window`. */
struct losses_in_time {
	struct window window;
	struct int_map ns; /* by cause and part of the window */
};

void losses_in_time_deinit(struct losses_in_time *losses);
void losses_in_time_add(struct losses_in_time *losses, uint32_t cause, uint64_t time, uint64_t ns);

/* The time in which the cause was far above its average; empty if shorter than SHORTEST_BURST_NS.
 */
struct window find_burst(const struct losses_in_time *losses, uint32_t cause);
