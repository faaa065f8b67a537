#include "analyses/paths.h"
#include "path_search.h"

static void list_nodes(const struct tally *tally, struct explanation *explanation)
{
	const struct scheduler *scheduler = tally->history->trace->scheduler;
	vec_reserve(&explanation->nodes, tally->entries.count);
	VEC_EACH (entry, &tally->entries) {
		enum path_end end = entry->key.outcome;
		struct path_node node = {
			.activity = tally_activity(tally, entry),
			.ns = entry->ns,
			.parent = entry->key.owner,
			.end = end,
			.cause = state_is_runnable(entry->key.state) ? entry->key.detail
		                                                     : RUNNABLE_UNKNOWN,
			.is_gap = entry->key.thread == NO_THREAD,
		};
		if (end == PATH_UNRECORDED_WAKER || end == PATH_REPEATED_THREAD)
			node.waker = scheduler_comm(scheduler, entry->key.detail);
		vec_push(&explanation->nodes, node);
		explanation->ns += entry->ns;
		explanation->state_ns[entry->key.state] += entry->ns;
	}
}

/* Whether the path to a node was swept, and so has only a gap before it. */
static bool lacks_route(const struct tally *paths, uint32_t last)
{
	const struct tally_entry *nodes = paths->entries.items;
	uint32_t waiter = nodes[last].key.owner;
	return waiter != NO_NODE && nodes[waiter].key.thread == NO_THREAD &&
	       nodes[waiter].key.owner == NO_NODE;
}

/* Adds up the paths that end in the same way. Each sum is shown with its heaviest whole path. */
static void list_causes(const struct tally *paths, struct explanation *explanation)
{
	SCOPED(tally)
	causes = tally_empty(paths->history, paths->sites, paths->identity, paths->depth);
	AUTO_FREE uint32_t *main_nodes = NEW_ARRAY(uint32_t, paths->entries.count);
	AUTO_FREE uint32_t *heaviest = tally_ranking(paths);
	for (size_t i = 0; i < paths->entries.count && paths->entries.items[heaviest[i]].ns; i++) {
		uint32_t last = heaviest[i];
		const struct tally_entry *path = &paths->entries.items[last];
		/* A selected thread's own time stays apart from time that it cost another. */
		struct tally_key key = path->key;
		key.owner = key.owner == NO_NODE ? NO_NODE : 0;
		uint32_t known = causes.entries.count, cause = tally_add(&causes, key, path->ns);
		causes.entries.items[cause].is_several |= path->is_several;
		if (cause == known ||
		    (lacks_route(paths, main_nodes[cause]) && !lacks_route(paths, last)))
			main_nodes[cause] = last;
	}

	AUTO_FREE uint32_t *order = tally_ranking(&causes);
	for (size_t i = 0; i < causes.entries.count; i++) {
		const struct tally_entry *cause = &causes.entries.items[order[i]];
		vec_push(&explanation->causes,
		         (struct path_cause){tally_actor(&causes, cause), cause->ns,
		                             main_nodes[order[i]]});
	}
}

static int heavier_share_first(const void *a, const void *b)
{
	const struct path_share *left = a, *right = b;
	return COMPARE(right->ns, left->ns) ?: strcmp(left->comm, right->comm);
}

static void list_shares(struct explanation *explanation)
{
	SCOPED(interner) names = {0};
	VEC_EACH (cause, &explanation->causes) {
		const char *comm = cause->actor.comm ?: "";
		struct path_share *share =
			vec_slot(&explanation->shares, intern(&names, slice_of(comm)));
		*share = (struct path_share){comm, share->ns + cause->ns};
	}
	vec_sort(&explanation->shares, heavier_share_first);
}

static struct explanation explain(struct graph *graph, const struct path_origins *origins)
{
	SCOPED(occupants) occupants = {.query = graph->query};
	SCOPED(path_tree) tree;
	path_tree_init(&tree, graph, SITE_BRIEF, &occupants);
	path_search(&tree, origins);

	struct explanation explanation = {0};
	list_nodes(&tree.nodes, &explanation);
	list_causes(&tree.nodes, &explanation);
	list_shares(&explanation);
	occupants_list(&occupants, &explanation);
	return explanation;
}

static struct explained_wait explain_wait(struct graph *graph, struct time_slice *wait)
{
	struct query *query = graph->query;
	struct tally namer =
		tally_empty(query->history, &query->sites, query->style.root, SITE_BRIEF);
	struct tally_entry start = {.key = tally_key_of(&namer, wait)};
	start.key.depth = SITE_BRIEF;
	struct path_origins alone = {.list = {.items = wait, .count = 1}, .are_waits = true};
	return (struct explained_wait){tally_activity(&namer, &start), wait->start,
	                               explain(graph, &alone)};
}

void paths_report(struct graph *graph, uint64_t slowest, struct path_report *report)
{
	struct query *query = graph->query;
	for (thread_id thread = 0; thread < query->history->threads.count; thread++) {
		const struct thread_history *past = &query->history->threads.items[thread];
		if (query_takes_thread(query, thread))
			vec_push(&report->threads,
			         (struct path_thread){
					 thread_actor(query->history->trace, thread),
					 window_clip(query->window, past->start, past->end)});
	}

	SCOPED(path_origins) origins;
	path_origins_init(&origins, query, slowest);
	report->is_by_wait = origins.are_waits;
	if (!report->is_by_wait) {
		report->whole = explain(graph, &origins);
		return;
	}
	VEC_EACH (wait, &origins.list)
		vec_push(&report->waits, explain_wait(graph, wait));
}
