#include "tracks.h"

/* Lists are reduced on the way, so that memory stays near the page's size. */
enum { MOST_UNREDUCED = 1 << 19 };

void track_builder_deinit(struct track_builder *builder)
{
	interner_deinit(&builder->label_keys);
	vec_deinit(&builder->labels);
	vec_deinit(&builder->work);
	runnable_parts_deinit(&builder->parts);
}

static void add_span(struct track_builder *builder, struct page_track *track, size_t shares,
                     const struct page_span *span)
{
	vec_push(&track->spans, *span);
	if (track->spans.count > shares * builder->share + MOST_UNREDUCED)
		page_reduce_track(builder->page, track, shares * builder->share);
}

static void add_time(struct track_builder *builder, struct page_thread *thread,
                     struct stack_time time)
{
	vec_push(&thread->times.list, time);
	if (thread->times.list.count > thread->shares * builder->share + MOST_UNREDUCED)
		page_reduce_times(builder->page, thread, thread->shares * builder->share);
}

/* All that a label depends on. It has no padding, being a key. */
struct label_key {
	const char *throttled_cgroup;
	comm_id comm, front;
	uint8_t state, shade;
	bool is_idle, is_behind_others;
	uint32_t reason;
	uint64_t thread; /* only if the first frames tell threads of one name apart */
};

/* As the folds do, a wait takes the name that the thread in front had when the wait ended. */
static comm_id name_at(struct history *history, thread_id thread, uint64_t time)
{
	struct history_cursor cursor = history_seek(history, thread, time - 1, time);
	return cursor.next ? cursor.next->comm
	                   : scheduler_thread(history->trace->scheduler, thread)->comm;
}

static unsigned shade_of(const struct track_builder *builder, const struct time_slice *slice,
                         bool is_idle, const struct runnable_share *share)
{
	if (share && share->cause == RUNNABLE_THROTTLED)
		return SHADE_THROTTLED;
	for (size_t i = 0; is_idle && i < builder->work.count; i++)
		is_idle = 2 * window_clip(builder->work.items[i], slice->start, slice->end) <=
		          slice->end - slice->start;
	return is_idle ? SHADE_IDLE : slice->interval->state;
}

static bool drops_front(const struct track_builder *builder, const struct runnable_share *share)
{
	thread_id front = share ? share_front(share) : NO_THREAD;
	return builder->labels.count > builder->most_labels && front != NO_THREAD &&
	       !builder->is_featured[front];
}

/* `share` is NULL unless the slice is runnable. */
static uint32_t label_of(struct track_builder *builder, const struct time_slice *slice,
                         bool is_idle, const struct runnable_share *share)
{
	struct line_builder *path = builder->tree->builder;
	const struct past_interval *interval = slice->interval;
	bool is_behind_others = drops_front(builder, share);
	thread_id front = share && !is_behind_others ? share_front(share) : NO_THREAD;
	struct label_key key = {
		.throttled_cgroup = share ? share->throttled_cgroup : NULL,
		.comm = interval->comm,
		.front = front == NO_THREAD
	                         ? NO_ID
	                         : name_at(builder->query->history, front, interval->end),
		.state = interval->state,
		.is_idle = is_idle,
		.is_behind_others = is_behind_others,
		.shade = shade_of(builder, slice, is_idle, share),
		.reason = history_reason(builder->query->history, interval),
		.thread = path->style.root == ROOT_COMM ? 0 : slice->thread,
	};
	uint32_t id = intern(&builder->label_keys, BYTES_OF(key));
	if (id < builder->labels.count)
		return builder->labels.items[id];

	path->names.count = 0;
	line_push_thread(path, slice->thread, key.comm);
	size_t roots = path->names.count;
	line_push_state(path, key.state, key.reason);
	if (is_behind_others)
		line_push_text(path, BEHIND_OTHERS);
	else if (share)
		line_push_cause(path, share, key.front);
	const uint32_t *names = path->names.items;
	struct page_label label = {
		.cgroup = roots > 1 ? names[0] : NO_ID,
		.comm = roots ? names[roots - 1] : NO_ID,
		.state_frame = names[roots],
		.cause_frame = share ? names[roots + 1] : NO_ID,
		.state = key.state,
		.shade = key.shade,
		.is_idle = is_idle,
	};
	return *vec_slot(&builder->labels, id) = intern(&builder->page->labels, BYTES_OF(label));
}

uint32_t track_running_label(struct track_builder *builder, thread_id thread, comm_id comm)
{
	const struct past_interval running = {.comm = comm, .state = STATE_RUNNING};
	return label_of(builder, &(struct time_slice){thread, .interval = &running}, false, NULL);
}

/* A span's `waker_stack` holds the wakeup_id until its track is finished. */
static struct page_span span_of(struct track_builder *builder, const struct time_slice *slice)
{
	struct history *history = builder->query->history;
	const struct past_interval *interval = slice->interval;
	uint64_t whole_start = interval_start(&history->threads.items[slice->thread], interval);
	struct page_span span = {
		.end = slice->end,
		.count = 1,
		.stack = stack_tree_add(builder->tree, interval->stack),
		.other = NO_THREAD,
		.cpu = interval->cpu,
		.is_cut = !interval->is_complete || slice->start > whole_start ||
	                  slice->end < interval->end,
	};
	if (state_may_be_blocked(interval->state)) {
		const struct waker *waker = history_waker(history, interval);
		span.other = waker->thread;
		span.waker_kind = waker->kind;
		span.waker_stack = interval->wakeup;
	}
	return span;
}

static void add_samples(struct track_builder *builder, struct page_thread *thread,
                        const struct time_slice *slice)
{
	struct history *history = builder->query->history;
	struct cpu_samples samples = history_samples(history, slice);
	if (!samples.count)
		return;
	uint32_t label = track_running_label(builder, slice->thread, slice->interval->comm);
	for (const struct cpu_sample *sample = samples.items;
	     sample < samples.items + samples.count; sample++) {
		add_time(builder, thread,
		         (struct stack_time){sample->time, sample->time, sample->period,
		                             stack_tree_add(builder->tree, sample->stack), label});
		stacks_account(history->trace->stacks, sample->stack, sample->period);
	}
}

static void add_runnable(struct track_builder *builder, struct page_thread *thread,
                         const struct time_slice *slice, struct page_span whole)
{
	bool is_idle = graph_is_idle(builder->graph, slice);
	runnable_parts_find(&builder->parts, builder->query->history, slice);
	VEC_EACH (part, &builder->parts.list) {
		struct page_span span = whole;
		span.end = part->end;
		span.label = label_of(builder, slice, is_idle, &part->main);
		span.other = share_front(&part->main);
		span.cpu = part->main.cpu;
		span.ns[page_label(builder->page, span.label)->shade] = part->end - part->start;
		add_span(builder, &thread->track, thread->shares, &span);
	}
	struct stack_time time = {slice->start, slice->start, 0, whole.stack, NO_ID};
	bool was_dropped = false;
	VEC_EACH (share, &builder->parts.shares) {
		bool is_dropped = drops_front(builder, share);
		uint32_t label = is_dropped && was_dropped
		                         ? time.label
		                         : label_of(builder, slice, is_idle, share);
		was_dropped = is_dropped;
		thread->times.lacks_fronts |= is_dropped;
		if (label != time.label && time.amount)
			add_time(builder, thread, time);
		if (label != time.label)
			time = (struct stack_time){share->start, .stack = whole.stack,
			                           .label = label};
		time.end = share->end;
		time.amount += share->end - share->start;
	}
	add_time(builder, thread, time);
}

static void add_slice(struct track_builder *builder, struct page_thread *thread,
                      const struct time_slice *slice)
{
	if (slice->interval->is_gap) {
		add_span(builder, &thread->track, thread->shares,
		         &(struct page_span){.end = slice->end, .is_sum = true});
		return;
	}
	enum thread_state state = slice->interval->state;
	uint64_t ns = slice->end - slice->start;
	struct page_span span = span_of(builder, slice);
	stacks_account(builder->query->history->trace->stacks, slice->interval->stack,
	               state == STATE_RUNNING ? 0 : ns);
	if (state_is_runnable(state)) {
		add_runnable(builder, thread, slice, span);
		return;
	}
	span.label = label_of(builder, slice, graph_is_idle(builder->graph, slice), NULL);
	span.ns[page_label(builder->page, span.label)->shade] = ns;
	add_span(builder, &thread->track, thread->shares, &span);
	if (state != STATE_RUNNING)
		add_time(builder, thread,
		         (struct stack_time){slice->start, slice->end, ns, span.stack, span.label});
}

void track_add_thread(struct track_builder *builder, thread_id id, struct page_thread *thread)
{
	struct history_cursor cursor = query_seek(builder->query, id);
	thread->track.start = cursor.from;
	builder->work.count = 0;
	VEC_EACH (featured, &builder->featured->list)
		if (featured->id == id && featured->work.to)
			vec_push(&builder->work, featured->work);
	for (struct time_slice slice; history_next(&cursor, &slice);) {
		add_slice(builder, thread, &slice);
		add_samples(builder, thread, &slice);
	}
}

static void finish_track(struct track_builder *builder, struct page_track *track, size_t shares)
{
	page_reduce_track(builder->page, track, shares * builder->share);
	VEC_EACH (span, &track->spans) {
		if (span->is_sum)
			continue;
		const struct waker *waker =
			&builder->query->history->wakeups.items[span->waker_stack];
		span->waker_stack = waker->kind == WAKER_INTERRUPT
		                            ? stack_tree_add_interrupt(builder->tree, waker->stack)
		                            : stack_tree_add(builder->tree, waker->stack);
	}
}

void track_finish_thread(struct track_builder *builder, struct page_thread *thread)
{
	finish_track(builder, &thread->track, thread->shares);
	page_reduce_times(builder->page, thread, thread->shares * builder->share);
}

/* A capture of some tasks sees who takes a CPU from them, but not for how long. */
static unsigned shade_of_stay(const struct trace *trace, const struct stay *stay)
{
	bool sees_all = trace->info->scope != SCOPE_TASKS;
	if (!stay_is_of_thread(stay))
		return stay->thread == IDLE_THREAD && sees_all ? SHADE_IDLE : STATE_UNCERTAIN;
	return sees_all || scheduler_thread(trace->scheduler, stay->thread)->is_traced
	               ? STATE_RUNNING
	               : STATE_UNCERTAIN;
}

void track_add_cpu(struct track_builder *builder, int32_t cpu, struct page_track *track)
{
	const struct page *page = builder->page;
	struct stays stays = occupancy_between(&builder->query->history->trace->cpus->occupancy,
	                                       cpu, page->start, page->end);
	uint64_t start = track->start =
		stays.count ? MAX(stays.items[0].start, page->start) : page->start;
	for (size_t i = 0; i < stays.count; i++) {
		const struct stay *stay = &stays.items[i];
		uint64_t end = i + 1 < stays.count ? stay[1].start : page->end;
		if (end <= start)
			continue;
		struct page_span span = {.end = end,
		                         .count = 1,
		                         .label = NO_ID,
		                         .verdict = {.on = NO_THREAD, .culprit = NO_THREAD},
		                         .cpu = cpu,
		                         .other = stay_is_of_thread(stay) ? stay->thread
		                                                          : NO_THREAD};
		span.ns[shade_of_stay(builder->query->history->trace, stay)] = end - start;
		add_span(builder, track, 1, &span);
		start = end;
	}
	finish_track(builder, track, 1);
}
