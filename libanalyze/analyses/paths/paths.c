#include "model/frame_name.h"
#include "path_sweep.h"

/*
 * A report has the routes of as many threads as can be walked in a few passes over the intervals,
 * and that fit in this many nodes. The other threads are swept.
 */
enum { WALKED_PASSES = 4, FREE_WALKED_INTERVALS = 1 << 20, MAX_WALKED_NODES = 1 << 18 };

void path_finder_init(struct path_finder *finder, struct trace *trace,
                      const struct stack_style *style, uint64_t slowest)
{
	*finder = (struct path_finder){
		.history = {.trace = trace},
		.sites = {.trace = trace, .halves = stack_style_halves(style)},
		.identity = style->root,
		.slowest = slowest,
	};
}

void path_finder_deinit(struct path_finder *finder)
{
	history_clear(&finder->history);
	occupancy_deinit(&finder->occupancy);
	sites_deinit(&finder->sites);
	*finder = (struct path_finder){0};
}

void path_finder_on_interval(void *context, const struct interval *interval)
{
	struct path_finder *finder = context;
	history_add_interval(&finder->history, interval);
}

void path_finder_on_event(void *context, const struct event *event, thread_id current,
                          stack_id stack)
{
	struct path_finder *finder = context;
	if (event->kind == EVENT_SAMPLE)
		history_add_sample(&finder->history, event, current, stack);
	if (!finder->is_for_folding)
		occupancy_follow(&finder->occupancy, finder->history.trace, event);
}

/* A window of a thread's time to explain. A wait's `interval` is its first. */
struct windows {
	VEC(struct time_slice) list;
};

static void windows_deinit(struct windows *windows)
{
	vec_deinit(&windows->list);
}

static int longer_first(const void *a, const void *b)
{
	const struct time_slice *left = a, *right = b;
	int order = COMPARE(right->end - right->start, left->end - left->start);
	order = order ? order : COMPARE(left->start, right->start);
	return order ? order : COMPARE(left->thread, right->thread);
}

static void keep_longest(struct windows *waits, uint64_t count)
{
	vec_sort(&waits->list, longer_first);
	waits->list.count = MIN(waits->list.count, count);
}

static void add_waits(struct path_finder *finder, thread_id thread, struct windows *waits)
{
	struct history *history = &finder->history;
	const struct trace *trace = history->trace;
	struct history_cursor cursor = history_seek(history, thread, trace->from, trace->to);
	struct time_slice slice;
	for (bool more = history_next(&cursor, &slice); more;) {
		struct time_slice wait = slice;
		bool is_selected = interval_is_selected(history, slice.interval);
		while ((more = history_next(&cursor, &slice)) &&
		       wait.interval->state != STATE_RUNNING &&
		       slice.interval == wait.interval + 1 &&
		       slice.interval->state != STATE_RUNNING && !slice.interval->begins_wait) {
			wait.end = slice.end;
			is_selected |= interval_is_selected(history, slice.interval);
		}
		if (!is_selected)
			continue;
		vec_push(&waits->list, wait);
		if (waits->list.count / 2 > finder->slowest)
			keep_longest(waits, finder->slowest);
	}
}

static struct windows chosen_windows(struct path_finder *finder)
{
	const struct trace *trace = finder->history.trace;
	struct windows windows = {0};
	history_finish(&finder->history);
	for (thread_id thread = 0; thread < scheduler_thread_count(trace->scheduler); thread++) {
		if (!trace_selects_thread(trace, thread))
			continue;
		if (finder->slowest)
			add_waits(finder, thread, &windows);
		else
			vec_push(&windows.list,
			         (struct time_slice){thread, NULL, trace->from, trace->to});
	}
	if (finder->slowest)
		keep_longest(&windows, finder->slowest);
	return windows;
}

static void follow_within_budget(struct path_walk *walk, const struct time_slice *windows,
                                 size_t count)
{
	uint64_t budget = FREE_WALKED_INTERVALS;
	VEC_EACH (past, &walk->tally.history->threads)
		budget += WALKED_PASSES * past->intervals.count;
	size_t done = 0;
	for (; done < count && walk->intervals_taken < budget &&
	       walk->tally.entries.count < MAX_WALKED_NODES;
	     done++)
		path_walk_follow(walk, windows[done]);
	if (done < count)
		path_sweep(walk, windows + done, count - done);
}

static void list_nodes(const struct path_walk *walk, struct explanation *explanation)
{
	const struct tally *tally = &walk->tally;
	const struct scheduler *scheduler = tally->history->trace->scheduler;
	vec_reserve(&explanation->nodes, tally->entries.count);
	VEC_EACH (entry, &tally->entries) {
		enum path_end end = detail_end(entry->key.detail);
		struct path_node node = {
			.activity = tally_activity(tally, entry),
			.ns = entry->ns,
			.parent = entry->key.owner,
			.end = end,
			.is_gap = entry->key.thread == NO_THREAD,
		};
		if (end == PATH_UNRECORDED_WAKER || end == PATH_REPEATED_THREAD)
			node.waker = scheduler_comm(scheduler, detail_waker(entry->key.detail));
		vec_push(&explanation->nodes, node);
		explanation->ns += entry->ns;
		explanation->state_ns[entry->key.state] += entry->ns;
	}
}

static bool lacks_route(const struct tally *paths, uint32_t last)
{
	const struct tally_entry *nodes = paths->entries.items;
	uint32_t waiter = nodes[last].key.owner;
	return waiter != NO_NODE && nodes[waiter].key.thread == NO_THREAD &&
	       nodes[waiter].key.owner == NO_NODE;
}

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
		key.owner = key.owner == NO_NODE;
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

static struct explanation explain(struct path_finder *finder, const struct time_slice *windows,
                                  size_t count)
{
	SCOPED(path_walk) walk;
	path_walk_init(&walk, finder, false);
	if (finder->slowest)
		path_walk_follow(&walk, *windows);
	else
		follow_within_budget(&walk, windows, count);
	tally_settle(&walk.tally);

	struct explanation explanation = {0};
	list_nodes(&walk, &explanation);
	list_causes(&walk.tally, &explanation);
	occupancy_report(&finder->occupancy, finder->history.trace, &explanation);
	return explanation;
}

static struct explained_wait explain_wait(struct path_finder *finder, const struct time_slice *wait)
{
	struct tally namer =
		tally_empty(&finder->history, &finder->sites, finder->identity, SITE_BRIEF);
	struct tally_entry start = {.key = tally_key_of(&namer, wait)};
	start.key.depth = SITE_BRIEF;
	return (struct explained_wait){tally_activity(&namer, &start), wait->start,
	                               explain(finder, wait, 1)};
}

void path_finder_report(struct path_finder *finder, struct path_report *report)
{
	const struct trace *trace = finder->history.trace;
	SCOPED(windows) windows = chosen_windows(finder);
	for (thread_id thread = 0; thread < scheduler_thread_count(trace->scheduler); thread++) {
		const struct thread_history *past = &finder->history.threads.items[thread];
		if (trace_selects_thread(trace, thread))
			vec_push(&report->threads,
			         (struct path_thread){thread_actor(trace, thread),
			                              trace_clip(trace, past->start, past->end)});
	}

	report->is_by_wait = finder->slowest;
	if (!report->is_by_wait) {
		report->whole = explain(finder, windows.list.items, windows.list.count);
		return;
	}
	VEC_EACH (wait, &windows.list)
		vec_push(&report->waits, explain_wait(finder, wait));
}

/*
 * Paths far outnumber the stacks along them. So that a line costs a few words, all the frames of a
 * node are one name in the profile, with their semicolons in it.
 */
struct path_folder {
	const struct tally *paths;
	struct path_builder *builder;
	struct interner nodes;
	VEC(uint32_t) node_names;
};

static void path_folder_deinit(struct path_folder *folder)
{
	interner_deinit(&folder->nodes);
	vec_deinit(&folder->node_names);
}

static uint32_t spell_node(struct path_folder *folder, const struct tally_entry *node, bool is_last)
{
	struct path_builder *builder = folder->builder;
	builder->names.count = 0;
	if (node->key.thread == NO_THREAD)
		path_push_text(builder, PATH_GAP_FRAME);
	else
		tally_push_frames(folder->paths, node, builder);
	if (is_last)
		path_push_state(builder, node->key.state, node->key.reason);
	else
		path_push_text(builder, WAITING_FOR_FRAME);

	SCOPED(buffer) text = {0};
	VEC_EACH (name, &builder->names) {
		buffer_putc(&text, ';');
		buffer_append(&text, interner_key(&builder->profile->names, *name));
	}
	return profile_name(builder->profile, slice_from(buffer_slice(&text), 1));
}

static uint32_t node_name(struct path_folder *folder, const struct tally_entry *node, bool is_last)
{
	struct tally_key key = node->key;
	key.thread = tally_identity(folder->paths, key.thread);
	key.owner = is_last;
	uint32_t id = intern(&folder->nodes, BYTES_OF(key));
	if (id == folder->node_names.count)
		vec_push(&folder->node_names, spell_node(folder, node, is_last));
	return folder->node_names.items[id];
}

static void fold_path(struct path_folder *folder, const struct tally_entry *last)
{
	uint32_t names[MAX_PATH_DEPTH], first = MAX_PATH_DEPTH - 1;
	names[first] = node_name(folder, last, true);
	for (const struct tally_entry *node = last; node->key.owner != NO_NODE;) {
		node = &folder->paths->entries.items[node->key.owner];
		names[--first] = node_name(folder, node, false);
	}
	profile_add(folder->builder->profile, (struct path){names + first, MAX_PATH_DEPTH - first},
	            COLUMN_AFTER, weight_of_ns(last->ns));
}

void path_finder_fold(struct path_finder *finder, struct path_builder *builder)
{
	SCOPED(windows) windows = chosen_windows(finder);
	SCOPED(path_walk) walk;
	path_walk_init(&walk, finder, true);
	VEC_EACH (window, &windows.list)
		path_walk_follow(&walk, *window);
	tally_settle(&walk.tally);
	history_clear(&finder->history);

	SCOPED(path_folder) folder = {.paths = &walk.tally, .builder = builder};
	VEC_EACH (entry, &walk.tally.entries)
		if (entry->ns)
			fold_path(&folder, entry);
}
