/*
 * The simulator. All running acts share the CPUs equally, so one clock of CPU time given to each
 * says when every one of them ends, and an act costs one operation on a heap.
 */
#include <math.h>

#include "base/heap.h"
#include "base/weighed_id.h"
#include "replay.h"

/* A run that takes so much longer than its CPU time is limited by the CPUs. */
#define CROWDED_STRETCH 1.25
#define LEAST_CONTENTION 0.25

struct stage {
	const struct script *script;
	const struct staging *staging;
	double now, served;
	struct heap running, sleeping; /* strands, by `served` and by `now` */
	uint32_t *next;                /* by strand: its present act */
	double *ended;                 /* by act */
	struct link {
		optional_id signal, signaller, waiter; /* an act and two strands */
	} * links;
	VEC(uint32_t) ready;
};

/* Plays a strand's acts until one takes time. */
static void advance(struct stage *stage, uint32_t strand)
{
	const struct script *script = stage->script;
	for (uint32_t *at = &stage->next[strand]; *at < script->strands.items[strand].end;
	     stage->ended[(*at)++] = stage->now) {
		const struct act *act = &script->acts.items[*at];
		double ns = act->sort == ACT_UNTIL
		                    ? (double)(act->end - script->cast.window.from) - stage->now
		                    : stage->staging->ns[*at];
		if (act->sort == ACT_SIGNAL) {
			struct link *link = &stage->links[act->other];
			*link = (struct link){optional_of(*at), optional_of(strand), link->waiter};
			if (holds_id(link->waiter))
				vec_push(&stage->ready, id_in(link->waiter));
		} else if (act->sort == ACT_WAIT && ns >= 0 &&
		           !holds_id(stage->links[act->other].signal)) {
			stage->links[act->other].waiter = optional_of(strand);
			return;
		} else if (ns >= 1) {
			bool runs = act->sort == ACT_RUN;
			heap_push(runs ? &stage->running : &stage->sleeping,
			          (struct heap_item){
					  (uint64_t)((runs ? stage->served : stage->now) + ns),
					  strand});
			return;
		}
	}
}

static void play(struct stage *stage)
{
	const struct script *script = stage->script;
	AUTO_FREE bool *has_begun = NEW_ARRAY(bool, script->strands.count);
	for (uint32_t i = 0; i < script->strands.count; i++) {
		stage->next[i] = script->strands.items[i].first;
		heap_push(&stage->sleeping,
		          (struct heap_item){script->strands.items[i].start_ns, i});
	}
	while (stage->running.list.count || stage->sleeping.list.count) {
		size_t runners = stage->running.list.count;
		double speed = MIN(1, stage->staging->cpus / (double)MAX(runners, 1)),
		       to_run = runners ? ((double)stage->running.list.items[0].key -
		                           stage->served) /
		                                  speed
		                        : INFINITY,
		       to_wake = stage->sleeping.list.count
		                         ? (double)stage->sleeping.list.items[0].key - stage->now
		                         : INFINITY,
		       passed = MAX(MIN(to_run, to_wake), 0);
		stage->now += passed;
		stage->served += passed * speed;
		struct heap_item due;
		heap_pop(to_run <= to_wake ? &stage->running : &stage->sleeping, &due);
		if (has_begun[due.value])
			stage->ended[stage->next[due.value]++] = stage->now;
		has_begun[due.value] = true;
		advance(stage, due.value);
		while (stage->ready.count)
			advance(stage, stage->ready.items[--stage->ready.count]);
	}
}

static double began(const struct stage *stage, const struct strand *strand, uint32_t act)
{
	return act > strand->first ? stage->ended[act - 1] : (double)strand->start_ns;
}

/* Walks the longest chain backwards from the end of a strand. */
static struct limit find_limit(const struct stage *stage, const struct strand *strand)
{
	const struct script *script = stage->script;
	SCOPED(int_map) sums = {0};
	struct limit limit = {.thread = strand->thread};
	uint64_t most = 0;
	for (uint32_t at = strand->end; at-- > strand->first;) {
		const struct act *act = &script->acts.items[at];
		double ns = stage->ended[at] - began(stage, strand, at);
		if (ns <= 0)
			continue;
		if (act->sort == ACT_WAIT) {
			strand = &script->strands.items[id_in(stage->links[act->other].signaller)];
			at = id_in(stage->links[act->other].signal);
			continue;
		}
		enum limit_sort sort = act->sort == ACT_UNTIL ? LIMIT_SCHEDULE
		                       : act->sort != ACT_RUN ? LIMIT_WAIT
		                       : ns > CROWDED_STRETCH * stage->staging->ns[at]
		                               ? LIMIT_CPUS
		                               : LIMIT_RUNNING;
		uint64_t key = pair_key(
			sort == LIMIT_CPUS ? 0 : script->cast.graph->roles.of[act->thread].role,
			sort << 8 | act->rule);
		int_map_add(&sums, key, (uint64_t)ns);
		if (int_map_get(&sums, key) > most) {
			most = int_map_get(&sums, key);
			limit = (struct limit){sort, act->rule, .thread = act->thread};
		}
	}
	return limit;
}

/* How long the cast and its servers are known to have held a lock. */
static double held_ns(const struct cast *cast, lock_id lock)
{
	struct holdings holdings = lock_index_all_holdings(cast->graph->locks, lock);
	uint64_t ns = 0, from = cast->window.from;
	for (size_t i = 0; i < holdings.count; i++) {
		const struct holding *holding = &holdings.items[i];
		if (cast->of[holding->thread].part)
			ns += window_clip((struct window){from, MAX(from, cast->window.to)},
			                  holding->start, holding->end);
		from = MAX(from, holding->end);
	}
	return (double)ns;
}

/* Waits behind others keep their lengths, but no lock or server can be busier than all the time. */
static void respect_capacities(const struct stage *stage, struct performance *performance)
{
	const struct script *script = stage->script;
	const struct graph *graph = script->cast.graph;
	uint32_t locks = lock_index_count(graph->locks), count = locks + graph->roles.group_count;
	AUTO_FREE struct use {
		double ns, recorded_ns; /* a lock's waits, or the runs of a role's servers */
		uint32_t servers;
		thread_id thread;
	} *uses = NEW_ARRAY(struct use, count);
	for (thread_id id = 0; id < graph->history->threads.count; id++)
		uses[locks + graph->roles.of[id].role].servers +=
			script->cast.of[id].part == PART_SERVER;
	for (size_t i = 0; i < script->acts.count; i++) {
		const struct act *act = &script->acts.items[i];
		bool is_lock = act->rule == WAIT_LOCK;
		if (!is_lock && (act->sort != ACT_RUN || stage->staging->has_more_servers ||
		                 script->cast.of[act->thread].part != PART_SERVER))
			continue;
		struct use *use =
			&uses[is_lock ? act->other : locks + graph->roles.of[act->thread].role];
		use->ns += stage->staging->ns[i];
		use->recorded_ns += (double)(act->end - act->start);
		use->thread = act->thread;
	}
	double whole_ns = (double)(script->cast.window.to - script->cast.window.from);
	for (uint32_t i = 0; i < count; i++) {
		if (uses[i].ns <= 0)
			continue;
		double busy_ns = i < locks ? held_ns(&script->cast, i)
		                           : uses[i].recorded_ns / uses[i].servers,
		       ns = MIN(busy_ns, whole_ns) * uses[i].ns / uses[i].recorded_ns;
		/* Holdings are inferred, and mean little for a lock that the work hardly waited
		 * for. */
		if (ns <= performance->elapsed_ns ||
		    (i < locks && uses[i].recorded_ns < LEAST_CONTENTION * busy_ns))
			continue;
		performance->elapsed_ns = ns;
		performance->limit = (struct limit){i < locks ? LIMIT_WAIT : LIMIT_RUNNING,
		                                    WAIT_LOCK, .thread = uses[i].thread};
	}
}

static struct performance review(const struct stage *stage)
{
	const struct script *script = stage->script;
	struct performance performance = {0};
	const struct strand *last = NULL;
	for (size_t i = 0; i < script->cast.work_count; i++) {
		const struct strand *strand = &script->strands.items[i];
		if (stage->next[i] < strand->end)
			return (struct performance){0};
		bool is_pausing = script->cast.of[strand->thread].has_cued_start;
		for (uint32_t at = strand->first; at < strand->end; at++) {
			const struct act *act = &script->acts.items[at];
			is_pausing = act->sort >= ACT_WAIT ? is_pausing : act->is_pause;
			performance.busy_ns +=
				is_pausing ? 0 : stage->ended[at] - began(stage, strand, at);
		}
		if (began(stage, strand, strand->end) >= performance.elapsed_ns) {
			performance.elapsed_ns = began(stage, strand, strand->end);
			last = strand;
		}
	}
	if (last)
		performance.limit = find_limit(stage, last);
	respect_capacities(stage, &performance);
	return performance;
}

struct performance perform(const struct script *script, const struct staging *staging)
{
	struct stage stage = {script, staging, .next = NEW_ARRAY(uint32_t, script->strands.count),
	                      .ended = NEW_ARRAY(double, script->acts.count),
	                      .links = NEW_ARRAY(struct link, script->cast.link_count)};
	play(&stage);
	struct performance performance = review(&stage);
	heap_deinit(&stage.running);
	heap_deinit(&stage.sleeping);
	vec_deinit(&stage.ready);
	free(stage.next);
	free(stage.ended);
	free(stage.links);
	return performance;
}
