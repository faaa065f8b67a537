/* The walk down chains of wakers, which leaves a tree of paths in a tally. */
#pragma once

#include "analyses/paths.h"
#include "analyses/tally.h"

/*
 * A tally entry is a node, and its owner is the node that waits for it, or NO_NODE. A gap has no
 * thread. An entry's detail packs how its path ends and, where that matters, the waker.
 */
struct path_walk {
	struct tally tally;
	struct occupancy *occupancy; /* NULL if nobody asks who had the CPU */

	VEC(struct walk_level {
		struct history_cursor cursor;
		uint32_t owner;
	}) levels;
	uint64_t intervals_taken;
	bool *is_on_path; /* by thread_id */
};

enum { PATH_END_BITS = 3 };

static inline enum path_end detail_end(uint32_t detail)
{
	return detail & ((1u << PATH_END_BITS) - 1);
}

static inline comm_id detail_waker(uint32_t detail)
{
	return detail >> PATH_END_BITS;
}

/* Whole stacks serve folded output; call sites keep the tree small for the others. */
void path_walk_init(struct path_walk *walk, struct path_finder *finder, bool keeps_whole_stacks);
void path_walk_deinit(struct path_walk *walk);

/* Adds the paths of a thread's selected intervals between two times. */
void path_walk_follow(struct path_walk *walk, struct time_slice window);

/* Adds `times` paths that end in a slice. A recorded waker is not followed only if it repeats. */
void path_walk_end(struct path_walk *walk, uint32_t owner, const struct time_slice *slice,
                   bool is_waker_recorded, uint64_t times);

uint32_t path_walk_add_gap(struct path_walk *walk, uint32_t owner);

/* Whether paths start from this interval of a chosen thread. */
static inline bool path_walk_takes(struct path_walk *walk, const struct past_interval *interval)
{
	struct history *history = walk->tally.history;
	return !history->trace->limits_waits || interval_is_selected(history, interval);
}

static inline bool interval_has_waker(const struct past_interval *interval)
{
	return interval->state == STATE_BLOCKED && interval->waker_kind == WAKER_THREAD;
}
