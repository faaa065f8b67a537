/* Finds when a cause did most of its harm, since a long capture dilutes a brief fault. */
#pragma once

#include "analyses/delays/cause_tally.h"
#include "model/diagnosis.h"

struct timed_loss {
	uint32_t victim; /* its place in the tally */
	uint32_t part;   /* of the window */
	uint64_t ns;
};

/* Zero it and set `window`. */
struct losses_in_time {
	struct window window;
	VEC(struct timed_loss) list;
};

void losses_in_time_deinit(struct losses_in_time *losses);
void losses_in_time_add(struct losses_in_time *losses, uint32_t victim, uint64_t time, uint64_t ns);

/*
 * The time in which the victims that are left out of a cause lost far more than on average. It is
 * empty if shorter than SHORTEST_BURST_NS.
 */
struct window find_burst(const struct losses_in_time *losses, const struct cause_tally *tally,
                         uint32_t cause);
