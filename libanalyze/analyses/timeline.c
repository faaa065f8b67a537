#include "analyses/timeline.h"

#include "analyses/blame.h"
#include "analyses/runnable_parts.h"

struct timeline_builder {
	const struct query *query;
	enum timeline_detail detail;
	struct timeline *timeline;
	struct runnable_parts parts;
	VEC(uint32_t) stack_indexes; /* by stack_id; 0 until it is named */
};

static void timeline_builder_deinit(struct timeline_builder *builder)
{
	runnable_parts_deinit(&builder->parts);
	vec_deinit(&builder->stack_indexes);
}

static uint32_t add_stack(struct timeline_builder *builder, const struct time_slice *slice)
{
	struct stacks *stacks = builder->query->history->trace->stacks;
	stack_id id = slice->interval->stack;
	if (id == NO_STACK)
		return 0;
	stacks_account(stacks, id, slice->end - slice->start);
	uint32_t *index = vec_slot(&builder->stack_indexes, stacks_settled(stacks, id));
	if (!*index) {
		*index = builder->timeline->stacks.count;
		vec_push(&builder->timeline->stacks, stacks_resolve(stacks, id));
	}
	return *index;
}

static void add_cause(struct timeline_builder *builder, const struct time_slice *slice,
                      struct timeline_track *track)
{
	struct history *history = builder->query->history;
	struct slice_cause cause = {.front = NO_THREAD, .culprit = NO_THREAD};
	if (builder->detail == TIMELINE_STACKS)
		cause.stack = add_stack(builder, slice);
	if (!state_is_runnable(slice->interval->state)) {
		enum wait_reason reason = history_reason(history, slice->interval);
		cause.reason = reason == REASON_NONE ? NULL : reason_name(reason);
	} else if (slice->start < slice->end) {
		runnable_parts_find(&builder->parts, history, slice);
		uint64_t longest = 0;
		VEC_EACH (part, &builder->parts.list) {
			uint64_t ns = part->end - part->start;
			if (part->main.cause == RUNNABLE_THROTTLED) {
				cause.throttled_ns += ns;
				vec_push(&track->throttled,
				         (struct throttled_period){part->start, part->end,
				                                   part->main.throttled_cgroup});
			}
			if (ns > longest)
				cause.front = share_front(&part->main);
			longest = MAX(longest, ns);
		}
	}
	vec_push(&track->causes, cause);
}

static void add_slices(struct timeline_builder *builder, thread_id thread,
                       struct timeline_track *track)
{
	const struct query *query = builder->query;
	const struct thread_history *past = &query->history->threads.items[thread];
	VEC_EACH (interval, &past->intervals) {
		uint64_t whole_start = interval_start(past, interval),
			 start = MAX(whole_start, query->window.from),
			 end = MIN(interval->end, query->window.to);
		if (interval->is_gap || start > end ||
		    (start == end && whole_start < interval->end))
			continue;
		const struct waker *waker = history_waker(query->history, interval);
		bool follows_wakeup =
			interval->state == STATE_WOKEN ||
			(interval->state == STATE_UNCERTAIN && !interval->begins_wait);
		vec_push(&track->slices,
		         (struct timeline_slice){
				 .start = start,
				 .end = end,
				 .waker = waker->thread,
				 .cpu = interval->cpu,
				 .state = interval->state,
				 .waker_kind = waker->kind,
				 .begins_at_wakeup = follows_wakeup && start == whole_start,
				 .began_earlier = start > whole_start,
				 .ends_later = end < interval->end || interval->is_open,
			 });
		add_cause(builder, &(struct time_slice){thread, interval, start, end}, track);
	}
}

void timeline_build(const struct query *query, enum timeline_detail detail,
                    struct timeline *timeline)
{
	SCOPED(timeline_builder) builder = {query, detail, .timeline = timeline};
	vec_push(&timeline->stacks, (struct stack){0});
	const struct scheduler *scheduler = query->history->trace->scheduler;
	uint64_t start = UINT64_MAX, end = 0;
	for (thread_id id = 0; id < query->history->threads.count; id++) {
		const struct thread *thread = scheduler_thread(scheduler, id);
		struct timeline_track *track = vec_slot(&timeline->tracks, id);
		track->pid = thread->pid;
		track->tid = thread->tid;
		track->global_tid = thread->global_tid;
		track->name = scheduler_comm(scheduler, thread->comm);
		track->is_selected = query_takes_thread(query, id);
		if (track->is_selected)
			add_slices(&builder, id, track);
		if (track->slices.count) {
			start = MIN(start, track->slices.items[0].start);
			end = MAX(end, track->slices.items[track->slices.count - 1].end);
		}
	}
	timeline->start = MIN(start, end);
	timeline->end = end;
}

struct labelling {
	struct timeline *timeline;
	size_t hint;
	uint64_t **largest_ns; /* by track and slice: of the cause that it has so far */
};

static void label_slices(void *context, const struct verdict *verdict)
{
	struct labelling *labelling = context;
	struct timeline_track *track = &labelling->timeline->tracks.items[verdict->victim];
	uint64_t *largest_ns = labelling->largest_ns[verdict->victim];
	size_t at = labelling->hint =
		vec_first_later(&track->slices, labelling->hint, verdict->wait.from);
	for (at -= at > 0;
	     at < track->slices.count && track->slices.items[at].start < verdict->wait.to; at++) {
		const struct timeline_slice *slice = &track->slices.items[at];
		if (slice->end <= verdict->wait.from || verdict->ns <= largest_ns[at])
			continue;
		largest_ns[at] = verdict->ns;
		track->causes.items[at].kind = cause_kind_name(verdict->kind);
		track->causes.items[at].culprit = verdict->culprit;
	}
}

void timeline_add_blame(struct graph *graph, struct timeline *timeline)
{
	AUTO_FREE uint64_t **largest_ns = NEW_ARRAY(uint64_t *, timeline->tracks.count);
	for (thread_id id = 0; id < timeline->tracks.count; id++)
		largest_ns[id] = NEW_ARRAY(uint64_t, timeline->tracks.items[id].slices.count);
	struct labelling labelling = {timeline, 0, largest_ns};
	struct blame blame;
	blame_begin_verdicts(&blame, graph, label_slices, &labelling);
	for (thread_id id = 0; id < graph->history->threads.count; id++)
		if (query_takes_thread(graph->query, id))
			blame_waits_in(&blame, id, graph->query->window, 0);
	blame_end_verdicts(&blame);
	blame_mark_awaited(graph);
	for (thread_id id = 0; id < timeline->tracks.count; id++) {
		struct timeline_track *track = &timeline->tracks.items[id];
		for (size_t i = 0; i < track->slices.count; i++) {
			const struct edge *edge =
				graph_edge_at(graph, id, track->slices.items[i].start);
			if (edge && wait_rules[edge->rule].sort == SORT_IDLE && !edge->is_awaited)
				track->causes.items[i] = (struct slice_cause){
					track->causes.items[i].reason, NO_THREAD,
					track->causes.items[i].stack,
					.kind = shade_name(SHADE_IDLE), .culprit = NO_THREAD};
		}
		free(largest_ns[id]);
	}
}
