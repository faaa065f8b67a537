#include "base/frame_name.h"
#include "path_sweep.h"

/*
 * A report has the routes of as many threads as can be walked in a few passes over the intervals,
 * and that fit in this many hops. The other threads are swept.
 */
enum { WALKED_PASSES = 4, FREE_WALKED_STEPS = 1 << 20, MAX_WALKED_HOPS = 1 << 18 };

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

/* A stretch of a thread's time to explain. A wait's `step` is its first. */
struct stretches {
	VEC(struct piece) list;
};

static void stretches_deinit(struct stretches *stretches)
{
	vec_deinit(&stretches->list);
}

static int longer_first(const void *a, const void *b)
{
	const struct piece *left = a, *right = b;
	int order = COMPARE(right->end - right->start, left->end - left->start);
	order = order ? order : COMPARE(left->start, right->start);
	return order ? order : COMPARE(left->thread, right->thread);
}

static void keep_longest(struct stretches *waits, uint64_t count)
{
	vec_sort(&waits->list, longer_first);
	waits->list.count = MIN(waits->list.count, count);
}

static void add_waits(struct path_finder *finder, thread_id thread, struct stretches *waits)
{
	struct history *history = &finder->history;
	const struct trace *trace = history->trace;
	struct history_cursor cursor = history_seek(history, thread, trace->from, trace->to);
	struct piece piece;
	for (bool more = history_next(&cursor, &piece); more;) {
		struct piece wait = piece;
		bool is_selected = step_is_selected(history, piece.step);
		while ((more = history_next(&cursor, &piece)) &&
		       wait.step->state != STATE_RUNNING && piece.step == wait.step + 1 &&
		       piece.step->state != STATE_RUNNING && !piece.step->begins_wait) {
			wait.end = piece.end;
			is_selected |= step_is_selected(history, piece.step);
		}
		if (!is_selected)
			continue;
		vec_push(&waits->list, wait);
		if (waits->list.count / 2 > finder->slowest)
			keep_longest(waits, finder->slowest);
	}
}

static struct stretches chosen_stretches(struct path_finder *finder)
{
	const struct trace *trace = finder->history.trace;
	struct stretches stretches = {0};
	history_finish(&finder->history);
	for (thread_id thread = 0; thread < scheduler_thread_count(trace->scheduler); thread++) {
		if (!trace_selects_thread(trace, thread))
			continue;
		if (finder->slowest)
			add_waits(finder, thread, &stretches);
		else
			vec_push(&stretches.list,
			         (struct piece){thread, NULL, trace->from, trace->to});
	}
	if (finder->slowest)
		keep_longest(&stretches, finder->slowest);
	return stretches;
}

static void follow_within_budget(struct path_walk *walk, const struct piece *stretches,
                                 size_t count)
{
	uint64_t budget = FREE_WALKED_STEPS;
	VEC_EACH (lane, &walk->ledger.history->lanes)
		budget += WALKED_PASSES * lane->steps.count;
	size_t done = 0;
	for (; done < count && walk->steps_taken < budget &&
	       walk->ledger.entries.count < MAX_WALKED_HOPS;
	     done++)
		path_walk_follow(walk, stretches[done]);
	if (done < count)
		path_sweep(walk, stretches + done, count - done);
}

static void list_hops(const struct path_walk *walk, struct explanation *explanation)
{
	const struct ledger *ledger = &walk->ledger;
	const struct scheduler *scheduler = ledger->history->trace->scheduler;
	vec_reserve(&explanation->hops, ledger->entries.count);
	VEC_EACH (entry, &ledger->entries) {
		enum path_end end = detail_end(entry->key.detail);
		struct path_hop hop = {
			.activity = ledger_activity(ledger, entry),
			.ns = entry->ns,
			.parent = entry->key.owner,
			.end = end,
			.is_gap = entry->key.thread == NO_THREAD,
		};
		if (end == PATH_UNRECORDED_WAKER || end == PATH_REPEATED_THREAD)
			hop.waker = scheduler_comm(scheduler, detail_waker(entry->key.detail));
		vec_push(&explanation->hops, hop);
		explanation->ns += entry->ns;
		explanation->state_ns[entry->key.state] += entry->ns;
	}
}

static bool lacks_route(const struct ledger *paths, uint32_t last)
{
	const struct ledger_entry *hops = paths->entries.items;
	uint32_t waiter = hops[last].key.owner;
	return waiter != NO_HOP && hops[waiter].key.thread == NO_THREAD &&
	       hops[waiter].key.owner == NO_HOP;
}

static void list_causes(const struct ledger *paths, struct explanation *explanation)
{
	SCOPED(ledger)
	causes = ledger_empty(paths->history, paths->sites, paths->identity, paths->depth);
	AUTO_FREE uint32_t *main_hops = NEW_ARRAY(uint32_t, paths->entries.count);
	AUTO_FREE uint32_t *heaviest = ledger_ranking(paths);
	for (size_t i = 0; i < paths->entries.count && paths->entries.items[heaviest[i]].ns; i++) {
		uint32_t last = heaviest[i];
		const struct ledger_entry *path = &paths->entries.items[last];
		/* A selected thread's own time stays apart from time that it cost another. */
		struct ledger_key key = path->key;
		key.owner = key.owner == NO_HOP;
		uint32_t known = causes.entries.count, cause = ledger_add(&causes, key, path->ns);
		causes.entries.items[cause].is_several |= path->is_several;
		if (cause == known ||
		    (lacks_route(paths, main_hops[cause]) && !lacks_route(paths, last)))
			main_hops[cause] = last;
	}

	AUTO_FREE uint32_t *order = ledger_ranking(&causes);
	for (size_t i = 0; i < causes.entries.count; i++) {
		const struct ledger_entry *cause = &causes.entries.items[order[i]];
		vec_push(&explanation->causes, (struct path_cause){ledger_actor(&causes, cause),
		                                                   cause->ns, main_hops[order[i]]});
	}
}

static struct explanation explain(struct path_finder *finder, const struct piece *stretches,
                                  size_t count)
{
	SCOPED(path_walk) walk;
	path_walk_init(&walk, finder, false);
	if (finder->slowest)
		path_walk_follow(&walk, *stretches);
	else
		follow_within_budget(&walk, stretches, count);
	ledger_settle(&walk.ledger);

	struct explanation explanation = {0};
	list_hops(&walk, &explanation);
	list_causes(&walk.ledger, &explanation);
	occupancy_report(&finder->occupancy, finder->history.trace, &explanation);
	return explanation;
}

static struct explained_wait explain_wait(struct path_finder *finder, const struct piece *wait)
{
	struct ledger namer =
		ledger_empty(&finder->history, &finder->sites, finder->identity, SITE_BRIEF);
	struct ledger_entry start = {.key = ledger_key_of(&namer, wait)};
	start.key.depth = SITE_BRIEF;
	return (struct explained_wait){ledger_activity(&namer, &start), wait->start,
	                               explain(finder, wait, 1)};
}

void path_finder_report(struct path_finder *finder, struct path_report *report)
{
	const struct trace *trace = finder->history.trace;
	SCOPED(stretches) stretches = chosen_stretches(finder);
	for (thread_id thread = 0; thread < scheduler_thread_count(trace->scheduler); thread++) {
		const struct lane *lane = &finder->history.lanes.items[thread];
		if (trace_selects_thread(trace, thread))
			vec_push(&report->threads,
			         (struct path_thread){thread_actor(trace, thread),
			                              trace_clip(trace, lane->start, lane->end)});
	}

	report->is_by_wait = finder->slowest;
	if (!report->is_by_wait) {
		report->whole = explain(finder, stretches.list.items, stretches.list.count);
		return;
	}
	VEC_EACH (wait, &stretches.list)
		vec_push(&report->waits, explain_wait(finder, wait));
}

/*
 * Paths far outnumber the stacks along them. So that a line costs a few words, all the frames of a
 * hop are one name in the profile, with their semicolons in it.
 */
struct path_folder {
	const struct ledger *paths;
	struct path_builder *builder;
	struct interner hops;
	VEC(uint32_t) hop_names;
};

static void path_folder_deinit(struct path_folder *folder)
{
	interner_deinit(&folder->hops);
	vec_deinit(&folder->hop_names);
}

static uint32_t spell_hop(struct path_folder *folder, const struct ledger_entry *hop, bool is_last)
{
	struct path_builder *builder = folder->builder;
	builder->names.count = 0;
	if (hop->key.thread == NO_THREAD)
		path_push_text(builder, PATH_GAP_FRAME);
	else
		ledger_push_frames(folder->paths, hop, builder);
	if (is_last)
		path_push_state(builder, hop->key.state, hop->key.reason);
	else
		path_push_text(builder, WAITING_FOR_FRAME);

	SCOPED(buffer) text = {0};
	VEC_EACH (name, &builder->names) {
		buffer_putc(&text, ';');
		buffer_append(&text, interner_key(&builder->profile->names, *name));
	}
	return profile_name(builder->profile, slice_from(buffer_slice(&text), 1));
}

static uint32_t hop_name(struct path_folder *folder, const struct ledger_entry *hop, bool is_last)
{
	struct ledger_key key = hop->key;
	key.thread = ledger_identity(folder->paths, key.thread);
	key.owner = is_last;
	uint32_t id = intern(&folder->hops, BYTES_OF(key));
	if (id == folder->hop_names.count)
		vec_push(&folder->hop_names, spell_hop(folder, hop, is_last));
	return folder->hop_names.items[id];
}

static void fold_path(struct path_folder *folder, const struct ledger_entry *last)
{
	uint32_t names[MAX_PATH_HOPS], first = MAX_PATH_HOPS - 1;
	names[first] = hop_name(folder, last, true);
	for (const struct ledger_entry *hop = last; hop->key.owner != NO_HOP;) {
		hop = &folder->paths->entries.items[hop->key.owner];
		names[--first] = hop_name(folder, hop, false);
	}
	profile_add(folder->builder->profile, (struct path){names + first, MAX_PATH_HOPS - first},
	            COLUMN_AFTER, weight_of_ns(last->ns));
}

void path_finder_fold(struct path_finder *finder, struct path_builder *builder)
{
	SCOPED(stretches) stretches = chosen_stretches(finder);
	SCOPED(path_walk) walk;
	path_walk_init(&walk, finder, true);
	VEC_EACH (stretch, &stretches.list)
		path_walk_follow(&walk, *stretch);
	ledger_settle(&walk.ledger);
	history_clear(&finder->history);

	SCOPED(path_folder) folder = {.paths = &walk.ledger, .builder = builder};
	VEC_EACH (entry, &walk.ledger.entries)
		if (entry->ns)
			fold_path(&folder, entry);
}
