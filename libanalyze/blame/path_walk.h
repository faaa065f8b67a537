/* The walk down chains of wakers, which leaves a tree of paths in a ledger. */
#pragma once

#include "blame/critical_path.h"
#include "ledger.h"

/*
 * A ledger entry is a hop, and its owner is the hop that waits for it, or NO_HOP. A gap has no
 * thread. An entry's detail packs how its path ends and, where that matters, the waker.
 */
struct path_walk {
	struct ledger ledger;
	struct occupancy *occupancy; /* NULL if nobody asks who had the CPU */
	enum site_depth waiter_depth;

	VEC(struct walk_level {
		struct history_cursor cursor;
		uint32_t owner;
	}) levels;
	uint32_t shared_gap; /* or NO_HOP */
	bool *is_on_path;    /* by thread_id */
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
void path_walk_follow(struct path_walk *walk, thread_id thread, uint64_t from, uint64_t to);
