#include "path_walk.h"

/*
 * Long chains among many chosen threads have a path for every pair of them. Past this many hops, a
 * report keeps how each further path ends, but not whom it held up.
 */
enum { MAX_REPORTED_HOPS = 1 << 18 };

void path_walk_init(struct path_walk *walk, struct path_finder *finder, bool keeps_whole_stacks)
{
	*walk = (struct path_walk){
		.ledger = ledger_empty(&finder->history, &finder->sites, finder->identity,
	                               keeps_whole_stacks ? SITE_WHOLE : SITE_BRIEF),
		.occupancy = keeps_whole_stacks ? NULL : &finder->occupancy,
		.waiter_depth = keeps_whole_stacks ? SITE_WHOLE : SITE_CALLER,
		.shared_gap = NO_HOP,
		.is_on_path = NEW_ARRAY(bool, finder->history.lanes.count),
	};
}

void path_walk_deinit(struct path_walk *walk)
{
	ledger_deinit(&walk->ledger);
	vec_deinit(&walk->levels);
	free(walk->is_on_path);
}

static uint32_t detail_with_waker(const struct path_walk *walk, enum path_end end, thread_id waker)
{
	const struct scheduler *scheduler = walk->ledger.history->trace->scheduler;
	return scheduler_thread(scheduler, waker)->comm << PATH_END_BITS | end;
}

static uint32_t detail_of_last(const struct path_walk *walk, const struct step *step)
{
	if (step->state != STATE_BLOCKED)
		return PATH_NOT_BLOCKED;
	if (step->waker_kind == WAKER_THREAD)
		return detail_with_waker(walk, PATH_REPEATED_THREAD, step->waker);
	if (step->waker_kind == WAKER_INTERRUPT)
		return PATH_INTERRUPT;
	return step->is_open ? PATH_STILL_WAITING : PATH_UNKNOWN_WAKER;
}

static void end_path(struct path_walk *walk, uint32_t owner, const struct piece *piece,
                     uint32_t detail)
{
	struct ledger_key key = ledger_key_of(&walk->ledger, piece);
	key.owner = owner;
	key.detail = detail;
	ledger_add_piece(&walk->ledger, key, piece, 1);
	if (walk->occupancy && (key.state == STATE_WOKEN || key.state == STATE_PREEMPTED))
		occupancy_charge(walk->occupancy, walk->ledger.history, piece);
}

static uint32_t add_gap(struct path_walk *walk, uint32_t owner)
{
	return ledger_add(&walk->ledger, (struct ledger_key){.owner = owner, .thread = NO_THREAD},
	                  0);
}

/* The hop under which a blocked piece's waker is entered. */
static uint32_t add_waiter(struct path_walk *walk, uint32_t owner, const struct piece *piece)
{
	if (walk->ledger.depth != SITE_WHOLE && walk->ledger.entries.count > MAX_REPORTED_HOPS) {
		if (walk->shared_gap == NO_HOP)
			walk->shared_gap = add_gap(walk, NO_HOP);
		return walk->shared_gap;
	}
	size_t hops = walk->levels.count;
	if (hops >= MAX_PATH_HOPS)
		return owner;
	if (hops == MAX_PATH_HOPS - 1)
		return add_gap(walk, owner);
	struct ledger_key key = ledger_key_of(&walk->ledger, piece);
	key.owner = owner;
	return ledger_add_at_depth(&walk->ledger, key, walk->waiter_depth, 0);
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
			end_path(walk, owner, &outside_span[i],
			         detail_with_waker(walk, PATH_UNRECORDED_WAKER, waker));
	if (cursor.from < cursor.to)
		enter(walk, cursor, add_waiter(walk, owner, piece));
}

/* Chains can be as long as there are threads, so the walk keeps its own stack. */
void path_walk_follow(struct path_walk *walk, thread_id thread, uint64_t from, uint64_t to)
{
	struct history *history = walk->ledger.history;
	bool limits_waits = selection_limits_waits(history->trace->selection);
	enter(walk, history_seek(history, thread, from, to), NO_HOP);
	while (walk->levels.count) {
		struct walk_level *level = &walk->levels.items[walk->levels.count - 1];
		struct piece piece;
		if (!history_next(&level->cursor, &piece)) {
			walk->is_on_path[level->cursor.thread] = false;
			walk->levels.count--;
			continue;
		}
		const struct step *step = piece.step;
		if (limits_waits && level->owner == NO_HOP && !step_is_selected(history, step))
			continue;
		if (step->state == STATE_BLOCKED && step->waker_kind == WAKER_THREAD &&
		    !walk->is_on_path[step->waker])
			follow_waker(walk, level->owner, &piece);
		else
			end_path(walk, level->owner, &piece, detail_of_last(walk, step));
	}
}
