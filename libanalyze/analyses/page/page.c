#include "analyses/page.h"

#include "base/int_map.h"
#include "base/text.h"
#include "model/cgroup_name.h"
#include "tracks.h"
#include "verdicts.h"

/* How a page's bytes are shared out. */
enum { BYTES_PER_ITEM = 28, BYTES_PER_THREAD = 2500, BYTES_PER_LABEL = 200, STACKS_PART = 5 };

/* A reader zooms in on the threads that the report names, so they keep more detail. */
enum { FEATURED_SHARES = 4 };

struct candidate {
	thread_id id;
	size_t shares;
	uint64_t active_ns;
};

struct candidates {
	VEC(struct candidate) list;
	bool *is_featured; /* by thread_id */
};

static void candidates_deinit(struct candidates *candidates)
{
	vec_deinit(&candidates->list);
	free(candidates->is_featured);
}

static int by_importance(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;
	return COMPARE(b->shares, a->shares) ?: COMPARE(b->active_ns, a->active_ns)
	                                              ?: COMPARE(a->id, b->id);
}

/* The threads that have time to show, and the page's ends. */
static struct candidates find_threads(const struct query *query,
                                      const struct featured_threads *featured, struct page *page)
{
	struct history *history = query->history;
	bool *is_featured = NEW_ARRAY(bool, history->threads.count);
	VEC_EACH (thread, &featured->list)
		if (thread->id < history->threads.count)
			is_featured[thread->id] = true;

	struct candidates candidates = {.is_featured = is_featured};
	for (thread_id id = 0; id < history->threads.count; id++) {
		struct history_cursor cursor = query_seek(query, id);
		if (cursor.from >= cursor.to || !(is_featured[id] || query_takes_thread(query, id)))
			continue;
		struct thread_totals totals = trace_thread_totals(history->trace, id);
		vec_push(&candidates.list,
		         (struct candidate){id, is_featured[id] ? FEATURED_SHARES : 1,
		                            totals.ns[STATE_RUNNING] + states_runnable(totals.ns)});
	}
	vec_sort(&candidates.list, by_importance);

	const struct scheduler *scheduler = history->trace->scheduler;
	page->start = MAX(query->window.from, scheduler_start_time(scheduler));
	page->end = MAX(page->start, MIN(query->window.to, scheduler_end_time(scheduler)));
	for (size_t i = 0; i < candidates.list.count; i++) {
		struct history_cursor cursor = query_seek(query, candidates.list.items[i].id);
		page->start = MIN(page->start, cursor.from);
		page->end = MAX(page->end, cursor.to);
	}
	return candidates;
}

static uint32_t name_of(struct page *page, const char *text)
{
	return text ? profile_name(&page->frames, slice_of(text)) : NO_ID;
}

/* From a pid to the thread that names its process: the leader, or else the first. */
static struct int_map find_leaders(const struct scheduler *scheduler)
{
	struct int_map leaders = {0};
	for (thread_id id = 0; id < scheduler_thread_count(scheduler); id++) {
		const struct thread *thread = scheduler_thread(scheduler, id);
		if (thread->pid > 0 &&
		    (thread->tid == thread->pid || !int_map_get(&leaders, thread->pid)))
			int_map_set_id(&leaders, thread->pid, id);
	}
	return leaders;
}

static struct page_thread describe_thread(struct page *page, const struct graph *graph,
                                          const struct int_map *leaders, thread_id id)
{
	const struct trace *trace = graph->history->trace;
	const struct thread *thread = scheduler_thread(trace->scheduler, id);
	thread_id leader = thread->pid > 0 ? int_map_id(leaders, thread->pid) : id;
	const char *process =
		scheduler_comm(trace->scheduler, scheduler_thread(trace->scheduler, leader)->comm);
	const char *cgroup = capture_cgroup(trace->info, thread->cgroup);
	return (struct page_thread){
		.id = id,
		.name = name_of(page, scheduler_comm(trace->scheduler, thread->comm)),
		.process = name_of(page, process),
		.cgroup = name_of(page, cgroup),
		.short_cgroup = cgroup ? name_of(page, cgroup_short_name(cgroup).text) : NO_ID,
		.pid = thread->pid,
		.tid = thread->tid,
		.count = 1,
		.shares = 1,
		.is_selected = query_takes_thread(graph->query, id),
		.is_background = graph->roles.of[id].is_background,
		.track.start = page->start,
	};
}

static size_t share_items(const struct query *query, const struct candidate *candidates,
                          size_t count, size_t budget)
{
	const struct history *history = query->history;
	SCOPED(list_sizes) sizes = {0};
	for (const struct candidate *candidate = candidates; candidate < candidates + count;
	     candidate++) {
		const struct thread_history *past = &history->threads.items[candidate->id];
		struct history_cursor cursor = query_seek(query, candidate->id);
		struct history_cursor last =
			history_seek(query->history, candidate->id, cursor.to - 1, cursor.to);
		size_t slices = last.next - cursor.next + 1;
		vec_push(&sizes.lists, (struct list_size){slices, candidate->shares});
		vec_push(&sizes.lists,
		         (struct list_size){slices + past->samples.count, candidate->shares});
	}
	VEC_EACH (cpu, &history->trace->cpus->occupancy.cpus)
		vec_push(&sizes.lists, (struct list_size){cpu->stays.count, 1});
	return fair_share(&sizes, budget);
}

static uint32_t last_running_label(struct track_builder *builder, thread_id id)
{
	const struct scheduler *scheduler = builder->query->history->trace->scheduler;
	return track_running_label(builder, id, scheduler_thread(scheduler, id)->comm);
}

/* One track, of one sum, stands for all the threads that the page has no room for. */
static void add_others(struct track_builder *builder, const struct candidate *others, size_t count)
{
	struct page *page = builder->page;
	uint32_t name =
		name_of(page, format_short("%s other threads", format_count(count).text).text);
	struct page_thread all = {.id = NO_THREAD,
	                          .name = name,
	                          .process = name,
	                          .cgroup = NO_ID,
	                          .short_cgroup = NO_ID,
	                          .pid = UNKNOWN_ID,
	                          .tid = UNKNOWN_ID,
	                          .is_selected = true,
	                          .count = count,
	                          .shares = 1 + page->threads.count / 4};
	struct page_label running = *page_label(page, last_running_label(builder, others->id));
	running.cgroup = NO_ID;
	running.comm = running.comm == NO_ID ? NO_ID : name;
	all.running_label = intern(&page->labels, BYTES_OF(running));
	struct page_span sum = {.end = page->end, .is_sum = true};
	for (size_t i = 0; i < count; i++) {
		track_add_thread(builder, others[i].id, &all);
		VEC_EACH (span, &all.track.spans)
			page_span_add(&sum, span);
		all.track.spans.count = 0;
	}
	all.track.start = page->start;
	vec_push(&all.track.spans, sum);
	track_finish_thread(builder, &all);
	vec_push(&page->threads, all);
}

static void mark_named(const struct page_track *track, bool *is_named)
{
	VEC_EACH (span, &track->spans) {
		const thread_id ids[] = {span->other, span->verdict.on, span->verdict.culprit};
		for (size_t i = 0; !span->is_sum && i < COUNT_OF(ids); i++)
			if (ids[i] != NO_THREAD)
				is_named[ids[i]] = true;
	}
}

/* Adds the threads that have no track, but that some span refers to, up to `most` threads in all.
 */
static void add_named(struct page *page, const struct graph *graph, const struct int_map *leaders,
                      size_t most)
{
	thread_id count = scheduler_thread_count(graph->history->trace->scheduler);
	AUTO_FREE bool *is_named = NEW_ARRAY(bool, count);
	VEC_EACH (thread, &page->threads)
		mark_named(&thread->track, is_named);
	VEC_EACH (cpu, &page->cpus)
		mark_named(cpu, is_named);
	VEC_EACH (thread, &page->threads)
		if (thread->id != NO_THREAD)
			is_named[thread->id] = false;
	for (thread_id id = 0; id < count && page->threads.count < most; id++)
		if (is_named[id])
			vec_push(&page->threads, describe_thread(page, graph, leaders, id));
}

void page_build(struct graph *graph, const struct featured_threads *featured, size_t bytes,
                struct page *page)
{
	struct query *query = graph->query;
	struct trace *trace = query->history->trace;
	SCOPED(candidates) candidates = find_threads(query, featured, page);
	SCOPED(int_map) leaders = find_leaders(trace->scheduler);
	SCOPED(line_builder)
	path = {.profile = &page->frames, .trace = trace, .style = query->style};
	SCOPED(stack_tree) tree = {page, query, &path, .room = bytes / STACKS_PART};
	stack_tree_add_heaviest(&tree);

	size_t room = MAX(bytes / BYTES_PER_THREAD, featured->list.count),
	       count = MIN(candidates.list.count, room);
	size_t share = share_items(query, candidates.list.items, count, bytes / BYTES_PER_ITEM);
	blame_mark_awaited(graph);
	foreseen_threads order = {0};
	VEC_EACH (candidate, &candidates.list)
		vec_push(&order, (struct foreseen_thread){.thread = candidate->id});
	OWNED(foresight) foresight = foresight_create(query->history, order, query->window);
	SCOPED(track_builder)
	builder = {page,
	           query,
	           featured,
	           candidates.is_featured,
	           graph,
	           &tree,
	           share,
	           .most_labels = bytes / BYTES_PER_LABEL,
	           .parts.foresight = foresight};
	for (size_t i = 0; i < count; i++) {
		const struct candidate *candidate = &candidates.list.items[i];
		struct page_thread thread = describe_thread(page, graph, &leaders, candidate->id);
		thread.shares = candidate->shares;
		thread.running_label = last_running_label(&builder, thread.id);
		track_add_thread(&builder, thread.id, &thread);
		track_finish_thread(&builder, &thread);
		vec_push(&page->threads, thread);
	}
	if (count < candidates.list.count)
		add_others(&builder, candidates.list.items + count, candidates.list.count - count);
	for (size_t cpu = 0; cpu < trace->cpus->occupancy.cpus.count; cpu++)
		track_add_cpu(&builder, (int32_t)cpu, vec_slot(&page->cpus, cpu));
	page_add_verdicts(graph, page);
	add_named(page, graph, &leaders, 2 * room);
}
