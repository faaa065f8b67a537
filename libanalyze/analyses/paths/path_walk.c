#include "path_walk.h"

/* Call sites multiply along a route, so beyond this many nodes a waiter keeps fewer frames. */
enum { MAX_DETAILED_NODES = 1 << 13 };

void path_walk_init(struct path_walk *walk, struct path_finder *finder, bool keeps_whole_stacks)
{
	*walk = (struct path_walk){
		.tally = tally_empty(&finder->history, &finder->sites, finder->identity,
	                             keeps_whole_stacks ? SITE_WHOLE : SITE_BRIEF),
		.occupancy = keeps_whole_stacks ? NULL : &finder->occupancy,
		.is_on_path = NEW_ARRAY(bool, finder->history.threads.count),
	};
}

void path_walk_deinit(struct path_walk *walk)
{
	tally_deinit(&walk->tally);
	vec_deinit(&walk->levels);
	free(walk->is_on_path);
}

static uint32_t detail_of_last(const struct path_walk *walk, const struct past_interval *interval,
                               bool is_waker_recorded)
{
	if (interval->state != STATE_BLOCKED)
		return PATH_NOT_BLOCKED;
	if (interval->waker_kind == WAKER_INTERRUPT)
		return PATH_INTERRUPT;
	if (interval->waker_kind == WAKER_UNKNOWN)
		return interval->is_open ? PATH_STILL_WAITING : PATH_UNKNOWN_WAKER;
	comm_id waker =
		scheduler_thread(walk->tally.history->trace->scheduler, interval->waker)->comm;
	return waker << PATH_END_BITS |
	       (is_waker_recorded ? PATH_REPEATED_THREAD : PATH_UNRECORDED_WAKER);
}

void path_walk_end(struct path_walk *walk, uint32_t owner, const struct time_slice *slice,
                   bool is_waker_recorded, uint64_t times)
{
	struct tally_key key = tally_key_of(&walk->tally, slice);
	key.owner = owner;
	key.detail = detail_of_last(walk, slice->interval, is_waker_recorded);
	tally_add_slice(&walk->tally, key, slice, times);
	if (walk->occupancy && (key.state == STATE_WOKEN || key.state == STATE_PREEMPTED))
		occupancy_charge(walk->occupancy, walk->tally.history, slice, times);
}

uint32_t path_walk_add_gap(struct path_walk *walk, uint32_t owner)
{
	return tally_add(&walk->tally, (struct tally_key){.owner = owner, .thread = NO_THREAD}, 0);
}

/* The node under which a blocked slice's waker is entered. */
static uint32_t add_waiter(struct path_walk *walk, uint32_t owner, const struct time_slice *slice)
{
	size_t nodes = walk->levels.count;
	if (nodes >= MAX_PATH_DEPTH)
		return owner;
	if (nodes == MAX_PATH_DEPTH - 1)
		return path_walk_add_gap(walk, owner);
	struct tally_key key = tally_key_of(&walk->tally, slice);
	key.owner = owner;
	struct tally *tally = &walk->tally;
	bool is_crowded = tally->depth == SITE_BRIEF && tally->entries.count > MAX_DETAILED_NODES;
	return tally_note(tally, key, is_crowded ? SITE_CALLER : tally->depth,
	                  slice->end - slice->start);
}

static void enter(struct path_walk *walk, struct history_cursor cursor, uint32_t owner)
{
	walk->is_on_path[cursor.thread] = true;
	vec_push(&walk->levels, (struct walk_level){cursor, owner});
}

static void follow_waker(struct path_walk *walk, uint32_t owner, const struct time_slice *slice)
{
	thread_id waker = slice->interval->waker;
	struct history_cursor cursor =
		history_seek(walk->tally.history, waker, slice->start, slice->end);
	const struct time_slice outside_span[] = {
		{slice->thread, slice->interval, slice->start, cursor.from},
		{slice->thread, slice->interval, cursor.to, slice->end},
	};
	for (size_t i = 0; i < COUNT_OF(outside_span); i++)
		if (outside_span[i].start < outside_span[i].end)
			path_walk_end(walk, owner, &outside_span[i], false, 1);
	if (cursor.from < cursor.to)
		enter(walk, cursor, add_waiter(walk, owner, slice));
}

/* Chains can be as long as there are threads, so the walk keeps its own stack. */
void path_walk_follow(struct path_walk *walk, struct time_slice window)
{
	struct history *history = walk->tally.history;
	enter(walk, history_seek(history, window.thread, window.start, window.end), NO_NODE);
	while (walk->levels.count) {
		struct walk_level *level = &walk->levels.items[walk->levels.count - 1];
		struct time_slice slice;
		if (!history_next(&level->cursor, &slice)) {
			walk->is_on_path[level->cursor.thread] = false;
			walk->levels.count--;
			continue;
		}
		const struct past_interval *interval = slice.interval;
		walk->intervals_taken++;
		if (level->owner == NO_NODE && !path_walk_takes(walk, interval))
			continue;
		if (interval_has_waker(interval) && !walk->is_on_path[interval->waker])
			follow_waker(walk, level->owner, &slice);
		else
			path_walk_end(walk, level->owner, &slice, true, 1);
	}
}
