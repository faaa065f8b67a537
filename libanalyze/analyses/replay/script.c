/*
 * Turns the time of a cast into strands of acts. What a server did for a request is copied into its
 * client's strand, so that requests need not keep the order in which they happened to be served.
 */
#include "base/heap.h"
#include "replay.h"

enum { MAX_DEPTH = 8, LOOK_AHEAD = 64 };
/* Shorter waits for a CPU are the cost of waking, and shorter errands are not worth a strand. */
#define SLIGHT_NS (50 * NS_PER_US)
#define LEAST_ERRAND_NS NS_PER_MS

/* What a server did for a client that was doing or awaiting something else. */
struct errand {
	thread_id server;
	struct window time;
	uint32_t link; /* which starts it; the next one ends it */
};

struct writer {
	struct script *script;
	struct cast *cast;
	struct graph *graph;
	size_t most_acts;
	struct heap cues; /* of the present strand; at one time, waits come before signals */
	VEC(struct errand) errands;
	struct int_map awaits_errand; /* by thread and edge */
	struct int_map used_cpus;
	struct act queued; /* the part of a wait for a CPU that is not yet written */
};

static void add_cue(struct writer *writer, struct cue cue)
{
	heap_push(&writer->cues, (struct heap_item){cue.time << 1 | cue.is_signal, cue.link});
}

static uint64_t next_cue_time(const struct writer *writer)
{
	return writer->cues.list.count ? writer->cues.list.items[0].key >> 1 : NO_TIME;
}

static void write_cues(struct writer *writer, thread_id thread, uint64_t until)
{
	for (struct heap_item cue; next_cue_time(writer) <= until && heap_pop(&writer->cues, &cue);)
		vec_push(&writer->script->acts,
		         (struct act){cue.key >> 1, cue.key >> 1, thread, cue.value,
		                      .sort = cue.key & 1 ? ACT_SIGNAL : ACT_WAIT});
}

static void write_act(struct writer *writer, struct act act)
{
	for (uint64_t end = act.end; act.start < end; act.start = act.end) {
		write_cues(writer, act.thread, act.start);
		act.end = MIN(end, next_cue_time(writer));
		vec_push(&writer->script->acts, act);
	}
}

/* Shares behind one of the cast after another are one act. */
static void write_share(void *context, const struct runnable_share *share)
{
	struct writer *writer = context;
	struct act *last = &writer->queued,
		   act = {share->start,
	                  share->end,
	                  last->thread,
	                  share->occupant,
	                  runnable_is_behind(share->cause) ? ACT_QUEUED : ACT_DELAY,
	                  share->cause == RUNNABLE_THROTTLED ? WAIT_THROTTLED : WAIT_RUNNABLE,
	                  .is_pinned = share->cause == RUNNABLE_PINNED};
	if (last->start < last->end && last->sort == act.sort && last->rule == act.rule &&
	    last->is_pinned == act.is_pinned &&
	    (last->other == act.other ||
	     (is_in_cast(writer->cast, last->other) && is_in_cast(writer->cast, act.other)))) {
		last->end = act.end;
		return;
	}
	write_act(writer, *last);
	*last = act;
}

/* When a server that was woken at `time` was done, or NO_TIME. */
static uint64_t end_of_turn(struct graph *graph, thread_id server, uint64_t time)
{
	const edge_list *edges = &graph->threads[server].edges;
	size_t first = graph_edge_after(graph, server, time);
	for (size_t i = first; i < MIN(edges->count, first + LOOK_AHEAD); i++)
		if (edges->items[i].ends_turn || edges->items[i].rule == WAIT_REQUEST)
			return edges->items[i].start;
	return NO_TIME;
}

/*
 * A client may ask several servers at once. It needs each answer by the end of the wait in which
 * that came, though an answer that was already there woke nobody. After `until`, the client is
 * busy with other work.
 */
static void add_errand(struct writer *writer, thread_id client, const struct message *request,
                       uint64_t until)
{
	struct graph *graph = writer->graph;
	const edge_list *edges = &graph->threads[client].edges;
	thread_id server = request->to;
	if (request->is_reply || writer->cast->of[server].part >= PART_HELPER ||
	    graph->roles.of[server].is_background)
		return;
	size_t first = graph_edge_after(graph, client, request->time), wait = first, next = first;
	uint64_t done = end_of_turn(graph, server, request->time);
	bool is_answered = false, is_for_reply = false, is_with_others = false;
	/* Each round looks at the edges of one wait. */
	while (next < MIN(edges->count, first + LOOK_AHEAD) && edges->items[next].start < done &&
	       !is_answered) {
		is_for_reply = is_with_others = false;
		for (wait = next;
		     next < edges->count && (next == wait || edges->items[next].continues);
		     next++) {
			const struct edge *part = &edges->items[next];
			is_for_reply |= part->rule == WAIT_REPLY && !part->is_shared;
			bool is_service = part->on == server && part->rule == WAIT_REPLY;
			is_answered |= is_service;
			is_with_others |= !is_service && part->on != NO_THREAD;
		}
	}
	/* While a request is queued or passed on, its server's time is not spent on it. */
	if (!is_for_reply || (is_answered && is_with_others))
		return;
	uint64_t joined = edges->items[next - 1].end;
	if (joined > until)
		return;
	if (is_answered ? edges->items[wait].start < request->time + LEAST_ERRAND_NS
	                : done > joined || done < request->time + LEAST_ERRAND_NS)
		return;
	for (size_t i = wait; is_answered && i < next; i++)
		int_map_set(&writer->awaits_errand, pair_key(client, i), 1);
	uint32_t link = writer->cast->link_count;
	writer->cast->link_count += 2;
	vec_push(&writer->errands,
	         (struct errand){server, {request->time, is_answered ? joined : done}, link});
	add_cue(writer, (struct cue){request->time, link, true});
	add_cue(writer, (struct cue){joined, link + 1, false});
}

static void write_run(struct writer *writer, const struct time_slice *run, uint64_t until)
{
	struct graph_thread *own = &writer->graph->threads[run->thread];
	own->message_hint = vec_first_later(&own->messages, own->message_hint, run->start);
	for (size_t i = own->message_hint;
	     i < own->messages.count && own->messages.items[i].time <= run->end; i++)
		add_errand(writer, run->thread, &own->messages.items[i], until);
	if (run->interval->cpu >= 0)
		int_map_add(&writer->used_cpus, run->interval->cpu, run->end - run->start);
	write_act(writer, (struct act){run->start, run->end, run->thread, NO_ID, ACT_RUN,
	                               .rule = WAIT_RUNNING});
}

static enum act_sort treatment(const struct writer *writer, thread_id thread,
                               const struct edge *edge, bool is_own)
{
	size_t index = edge - writer->graph->threads[thread].edges.items;
	if (int_map_get(&writer->awaits_errand, pair_key(thread, index)))
		return ACT_FREE;
	if (is_own)
		return cast_treatment(writer->cast, thread, edge);
	return (edge->rule == WAIT_REPLY || edge->rule == WAIT_CHILD) && edge->on != NO_THREAD
	               ? ACT_SERVED
	               : ACT_DELAY;
}

// NOLINTNEXTLINE(misc-no-recursion): MAX_DEPTH bounds it
static void write_time(struct writer *writer, thread_id thread, struct window time, int depth)
{
	struct graph *graph = writer->graph;
	struct member *member = &writer->cast->of[thread];
	member->part = member->part ?: PART_SERVER;
	struct graph_cursor cursor = graph_seek(graph, thread, time.from, time.to);
	struct act unseen = {time.from, time.to, thread, NO_ID, ACT_DELAY, .rule = WAIT_UNDER_WAY};
	for (struct step step; graph_next(&cursor, &step);) {
		if (writer->script->acts.count > writer->most_acts)
			return;
		const struct time_slice *slice = &step.slice;
		const struct edge *edge = step.edge;
		unseen.end = slice->start;
		write_act(writer, unseen);
		unseen.start = slice->end;
		struct act act = {slice->start, slice->end,
		                  thread,       NO_ID,
		                  ACT_DELAY,    .rule = edge ? edge->rule : WAIT_ORDINARY};
		if (edge) {
			act.sort = treatment(writer, thread, edge, !depth);
			act.is_pause = !depth && wait_rules[edge->rule].sort == SORT_IDLE;
			if (edge->rule == WAIT_LOCK)
				act.other = lock_index_lock(graph->locks, edge->object);
		}
		if (act.sort == ACT_SERVED && depth < MAX_DEPTH) {
			write_time(writer, edge->on, (struct window){act.start, act.end},
			           depth + 1);
		} else if (!edge && slice->interval->state == STATE_RUNNING) {
			write_run(writer, slice, time.to);
		} else if (!edge && act.end - act.start >= SLIGHT_NS) {
			writer->queued = (struct act){.thread = thread};
			history_divide_runnable(graph->history, slice, write_share, writer);
			write_act(writer, writer->queued);
		} else {
			act.sort = act.sort == ACT_SERVED ? ACT_DELAY : act.sort;
			write_act(writer, act);
		}
	}
	unseen.end = time.to;
	write_act(writer, unseen);
}

static void write_strand(struct writer *writer, struct strand strand, struct window time, int depth)
{
	strand.first = writer->script->acts.count;
	write_time(writer, strand.thread, time, depth);
	write_cues(writer, strand.thread, NO_TIME);
	strand.end = writer->script->acts.count;
	vec_push(&writer->script->strands, strand);
}

bool script_write(struct script *script, size_t most_acts)
{
	struct cast *cast = &script->cast;
	struct writer writer = {script, cast, cast->graph, .most_acts = most_acts};
	VEC_EACH (thread, &cast->threads) {
		struct member *member = &cast->of[*thread];
		uint64_t start =
			MAX(cast->graph->history->threads.items[*thread].start, cast->window.from);
		VEC_EACH (cue, &member->cues)
			add_cue(&writer, *cue);
		free(MOVE(member->cues.items));
		write_strand(&writer,
		             (struct strand){*thread, .is_work = member->part == PART_WORK,
		                             .start_ns = member->has_cued_start
		                                                 ? 0
		                                                 : start - cast->window.from},
		             (struct window){start, MAX(start, member->end)}, 0);
	}
	for (size_t i = 0; i < writer.errands.count; i++) {
		struct errand errand = writer.errands.items[i];
		add_cue(&writer, (struct cue){errand.time.from, errand.link, false});
		add_cue(&writer, (struct cue){errand.time.to, errand.link + 1, true});
		write_strand(&writer, (struct strand){.thread = errand.server}, errand.time, 1);
	}
	if (script->acts.count <= most_acts)
		script_count_cpus(script, &writer.used_cpus);
	heap_deinit(&writer.cues);
	vec_deinit(&writer.errands);
	int_map_deinit(&writer.awaits_errand);
	int_map_deinit(&writer.used_cpus);
	return script->acts.count <= most_acts;
}

void script_deinit(struct script *script)
{
	cast_deinit(&script->cast);
	vec_deinit(&script->acts);
	vec_deinit(&script->strands);
	VEC_EACH (lost, &script->lost)
		vec_deinit(&lost->list);
	vec_deinit(&script->lost);
}
