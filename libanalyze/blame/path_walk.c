#include "path_walk.h"

/* Call sites multiply along a route, so beyond this many hops a waiter keeps fewer frames. */
enum { MAX_DETAILED_HOPS = 1 << 13 };

void path_walk_init(struct path_walk *walk, struct path_finder *finder, bool keeps_whole_stacks)
{
	*walk = (struct path_walk){
		.ledger = ledger_empty(&finder->history, &finder->sites, finder->identity,
	                               keeps_whole_stacks ? SITE_WHOLE : SITE_BRIEF),
		.occupancy = keeps_whole_stacks ? NULL : &finder->occupancy,
		.is_on_path = NEW_ARRAY(bool, finder->history.lanes.count),
	};
}

void path_walk_deinit(struct path_walk *walk)
{
	ledger_deinit(&walk->ledger);
	vec_deinit(&walk->levels);
	free(walk->is_on_path);
}

static uint32_t detail_of_last(const struct path_walk *walk, const struct step *step,
                               bool is_waker_recorded)
{
	if (step->state != STATE_BLOCKED)
		return PATH_NOT_BLOCKED;
	if (step->waker_kind == WAKER_INTERRUPT)
		return PATH_INTERRUPT;
	if (step->waker_kind == WAKER_UNKNOWN)
		return step->is_open ? PATH_STILL_WAITING : PATH_UNKNOWN_WAKER;
	comm_id waker = scheduler_thread(walk->ledger.history->trace->scheduler, step->waker)->comm;
	return waker << PATH_END_BITS |
	       (is_waker_recorded ? PATH_REPEATED_THREAD : PATH_UNRECORDED_WAKER);
}

void path_walk_end(struct path_walk *walk, uint32_t owner, const struct piece *piece,
                   bool is_waker_recorded, uint64_t times)
{
	struct ledger_key key = ledger_key_of(&walk->ledger, piece);
	key.owner = owner;
	key.detail = detail_of_last(walk, piece->step, is_waker_recorded);
	ledger_add_piece(&walk->ledger, key, piece, times);
	if (walk->occupancy && (key.state == STATE_WOKEN || key.state == STATE_PREEMPTED))
		occupancy_charge(walk->occupancy, walk->ledger.history, piece, times);
}

uint32_t path_walk_add_gap(struct path_walk *walk, uint32_t owner)
{
	return ledger_add(&walk->ledger, (struct ledger_key){.owner = owner, .thread = NO_THREAD},
	                  0);
}

/* The hop under which a blocked piece's waker is entered. */
static uint32_t add_waiter(struct path_walk *walk, uint32_t owner, const struct piece *piece)
{
	size_t hops = walk->levels.count;
	if (hops >= MAX_PATH_HOPS)
		return owner;
	if (hops == MAX_PATH_HOPS - 1)
		return path_walk_add_gap(walk, owner);
	struct ledger_key key = ledger_key_of(&walk->ledger, piece);
	key.owner = owner;
	struct ledger *ledger = &walk->ledger;
	bool is_crowded = ledger->depth == SITE_BRIEF && ledger->entries.count > MAX_DETAILED_HOPS;
	return ledger_note(ledger, key, is_crowded ? SITE_CALLER : ledger->depth,
	                   piece->end - piece->start);
}

static void enter(struct path_walk *walk, struct history_cursor cursor, uint32_t owner)
{
	walk->is_on_path[cursor.thread] = true;
	vec_push(&walk->levels, (struct walk_level){cursor, owner});
}

static void follow_waker(struct path_walk *walk, uint32_t owner, const struct piece *piece)
{
	thread_id waker = piece->step->waker;
	struct history_cursor cursor =
		history_seek(walk->ledger.history, waker, piece->start, piece->end);
	const struct piece outside_span[] = {
		{piece->thread, piece->step, piece->start, cursor.from},
		{piece->thread, piece->step, cursor.to, piece->end},
	};
	for (size_t i = 0; i < COUNT_OF(outside_span); i++)
		if (outside_span[i].start < outside_span[i].end)
			path_walk_end(walk, owner, &outside_span[i], false, 1);
	if (cursor.from < cursor.to)
		enter(walk, cursor, add_waiter(walk, owner, piece));
}

/* Chains can be as long as there are threads, so the walk keeps its own stack. */
void path_walk_follow(struct path_walk *walk, struct piece stretch)
{
	struct history *history = walk->ledger.history;
	enter(walk, history_seek(history, stretch.thread, stretch.start, stretch.end), NO_HOP);
	while (walk->levels.count) {
		struct walk_level *level = &walk->levels.items[walk->levels.count - 1];
		struct piece piece;
		if (!history_next(&level->cursor, &piece)) {
			walk->is_on_path[level->cursor.thread] = false;
			walk->levels.count--;
			continue;
		}
		const struct step *step = piece.step;
		walk->steps_taken++;
		if (level->owner == NO_HOP && !path_walk_takes(walk, step))
			continue;
		if (step_has_waker(step) && !walk->is_on_path[step->waker])
			follow_waker(walk, level->owner, &piece);
		else
			path_walk_end(walk, level->owner, &piece, true, 1);
	}
}
