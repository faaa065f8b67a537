#include "path_tree.h"

/* Each call site of a waiter has its own subtree, so in a large tree fewer frames tell sites apart.
 */
enum { MAX_DETAILED_NODES = 1 << 13 };

void path_tree_init(struct path_tree *tree, struct graph *graph, enum site_depth depth,
                    struct occupants *occupants)
{
	struct query *query = graph->query;
	*tree = (struct path_tree){
		.graph = graph,
		.query = query,
		.nodes = tally_empty(query->history, &query->sites, query->style.root, depth),
		.occupants = occupants,
	};
}

void path_tree_deinit(struct path_tree *tree)
{
	tally_deinit(&tree->nodes);
}

static enum path_end end_of(const struct past_interval *interval, const struct waker *waker,
                            bool closes_cycle)
{
	if (interval->state != STATE_BLOCKED)
		return PATH_NOT_BLOCKED;
	if (waker->kind == WAKER_INTERRUPT)
		return PATH_INTERRUPT;
	if (waker->kind == WAKER_UNKNOWN)
		return interval->is_open ? PATH_STILL_WAITING : PATH_UNKNOWN_WAKER;
	return closes_cycle ? PATH_REPEATED_THREAD : PATH_UNRECORDED_WAKER;
}

struct runnable_end {
	struct occupants *occupants;
	uint64_t times;
	size_t cause_count; /* so far, in the order in which they came */
	struct cause_time {
		enum runnable_cause cause;
		uint64_t ns;
	} causes[RUNNABLE_CAUSE_COUNT];
};

static void add_share(void *context, const struct runnable_share *share)
{
	struct runnable_end *end = context;
	size_t at = 0;
	while (at < end->cause_count && end->causes[at].cause != share->cause)
		at++;
	if (at == end->cause_count)
		end->causes[end->cause_count++] = (struct cause_time){share->cause, 0};
	end->causes[at].ns += share->end - share->start;
	occupants_charge(end->occupants, share, end->times);
}

/* A slice has a share for each thread in front, but only one node for each cause. */
static void add_runnable_end(struct path_tree *tree, struct tally_key key,
                             const struct time_slice *slice, uint64_t times)
{
	struct runnable_end end;
	end.occupants = tree->occupants;
	end.times = times;
	end.cause_count = 0;
	history_divide_runnable(tree->query->history, slice, add_share, &end);
	for (size_t i = 0; i < end.cause_count; i++) {
		struct time_slice part = {slice->thread, slice->interval, slice->start,
		                          slice->start + end.causes[i].ns};
		key.detail = end.causes[i].cause;
		tally_add_slice(&tree->nodes, key, &part, times);
	}
}

void path_tree_add_end(struct path_tree *tree, uint32_t owner, const struct time_slice *slice,
                       bool closes_cycle, uint64_t times)
{
	struct history *history = tree->query->history;
	const struct waker *waker = history_waker(history, slice->interval);
	struct tally_key key = tally_key_of(&tree->nodes, slice);
	key.owner = owner;
	key.outcome = end_of(slice->interval, waker, closes_cycle);
	if (history_awaited(history, slice->interval) != NO_THREAD)
		key.detail = scheduler_thread(history->trace->scheduler, waker->thread)->comm;
	if (tree->occupants && state_is_runnable(key.state))
		add_runnable_end(tree, key, slice, times);
	else
		tally_add_slice(&tree->nodes, key, slice, times);
	if (tree->occupants && key.state == STATE_RUNNING)
		occupants_charge_interrupts(tree->occupants, slice, times);
}

uint32_t path_tree_add_waiter(struct path_tree *tree, uint32_t owner,
                              const struct time_slice *slice)
{
	struct tally *nodes = &tree->nodes;
	struct tally_key key = tally_key_of(nodes, slice);
	key.owner = owner;
	bool is_crowded = nodes->depth == SITE_BRIEF && nodes->entries.count > MAX_DETAILED_NODES;
	return tally_note(nodes, key, is_crowded ? SITE_CALLER : nodes->depth,
	                  slice->end - slice->start);
}

uint32_t path_tree_add_gap(struct path_tree *tree, uint32_t owner)
{
	return tally_add(&tree->nodes, (struct tally_key){.owner = owner, .thread = NO_THREAD}, 0);
}

bool path_next_slice(const struct path_tree *tree, struct history_cursor *cursor,
                     struct time_slice *slice, thread_id *next)
{
	if (!history_next(cursor, slice))
		return false;
	*next = history_awaited(tree->query->history, slice->interval);
	const struct edge *edge =
		*next == NO_THREAD ? NULL : graph_edge_at(tree->graph, slice->thread, slice->start);
	if (!edge)
		return true;
	cursor->from = slice->end = MIN(slice->end, edge->end);
	enum wait_sort sort = wait_rules[edge->rule].sort;
	/* A lock's waiters pass it on, and the route shows them. */
	if (edge->on == NO_THREAD || edge->on == *next || edge->rule == WAIT_LOCK ||
	    (sort != SORT_NEED && sort != SORT_CONTENTION))
		return true;
	/* So it does a proxy, for as long as that waits for the same thread. */
	size_t at = graph_edge_after(tree->graph, *next, slice->start);
	const edge_list *relayed = &tree->graph->threads[*next].edges;
	const struct edge *own = at < relayed->count ? &relayed->items[at] : NULL;
	if (own)
		cursor->from = slice->end =
			MIN(slice->end, own->start > slice->start ? own->start : own->end);
	if (!own || own->start > slice->start || own->on != edge->on)
		*next = edge->on;
	return true;
}
