/*
 * The timers that refill CPU quotas, and how well each explains when a group got its CPU back. No
 * event says whose timer is whose.
 */
#pragma once

#include "base/int_map.h"
#include "base/text.h"
#include "base/vec.h"

/* A holdup is a time in which a group had threads queued on a CPU, and none ran. */
#define SHORTEST_HOLDUP_NS (2 * NS_PER_MS)

/* Holdups are classed by length, in powers of two. */
enum { LENGTH_COUNT = 10 };

static inline unsigned length_class(uint64_t ns)
{
	unsigned doublings = 63 - __builtin_clzll(ns / SHORTEST_HOLDUP_NS | 1);
	return MIN(doublings, LENGTH_COUNT - 1);
}

/* A zeroed one is empty. */
struct refills {
	VEC(struct period_timer) timers;
	VEC(struct refill) recent;
	struct int_map timer_places;
	uint64_t latest; /* of any timer; 0 before the first */
};

void refills_deinit(struct refills *refills);

/* Times never decrease. */
void refills_add(struct refills *refills, uint64_t timer, uint64_t time);

/* One group's holdups, and the few timers that may be its own. A zeroed one is empty. */
struct timer_fits {
	uint32_t holdups[LENGTH_COUNT];
	VEC(struct timer_fit) list;
	size_t leader;
};

/* Weighs a holdup that ends now. Returns when the refill came that likeliest ended it, or 0. */
uint64_t refills_weigh(struct refills *refills, struct timer_fits *fits, uint64_t start,
                       uint64_t end);

/* Takes back a holdup that was weighed just now, but turns out to go on. */
void refills_unweigh(struct refills *refills, struct timer_fits *fits, uint64_t start,
                     uint64_t end);

struct timer_choice {
	enum { FIT_NONE, FIT_WEAK, FIT_DOUBTFUL, FIT_CONFIRMED } fit;
	double score;
	bool has_rival;                   /* another timer fits about as well */
	uint32_t timer;                   /* below `timers.count` */
	uint64_t period_ns;               /* 0 if unknown */
	unsigned first_class, last_class; /* of the holdups that it explains */
};

/* The timer that fits best. */
struct timer_choice refills_choose(const struct refills *refills, const struct timer_fits *fits);
