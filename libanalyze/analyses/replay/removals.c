/* Takes a diagnosis out of a script. The blame says how much of each act was lost to it. */
#include <math.h>

#include "replay.h"

struct matching {
	struct script *script;
	struct interner keys;
	VEC(uint32_t) diagnosis_of_key;
	uint32_t crowd; /* the diagnosis that has no key, or NO_ID */
	bool blames_runs, blames_cpus;
};

/* A child's running is its own, seen from the child, and a dependency, seen from its parent. */
static struct cause_key from_any_side(struct cause_key key)
{
	key.kind =
		key.kind == CAUSE_RUNNING || key.kind == CAUSE_SLEEP ? CAUSE_DEPENDENCY : key.kind;
	key.is_of_children = false;
	return key;
}

static void add_verdict(void *context, const struct verdict *verdict)
{
	struct matching *matching = context;
	struct cause_key key = from_any_side(*verdict->key);
	uint32_t known = interner_find(&matching->keys, BYTES_OF(key));
	if (known == NO_ID && key.kind == CAUSE_CPU_CONTENTION) {
		key.name = NULL; /* a hog in many cgroups */
		known = interner_find(&matching->keys, BYTES_OF(key));
	}
	uint32_t diagnosis = known != NO_ID ? matching->diagnosis_of_key.items[known]
	                     : key.kind == CAUSE_CPU_CONTENTION ? matching->crowd
	                                                        : NO_ID;
	if (diagnosis != NO_ID)
		vec_push(&matching->script->lost.items[diagnosis].list,
		         (struct act_loss){verdict->tag, verdict->added_ns});
}

/* Most acts are runs and waits for a CPU, which are worth a walk only for some diagnoses. */
static bool may_be_lost(const struct matching *matching, const struct strand *strand,
                        const struct act *act)
{
	if (act->sort == ACT_RUN)
		return matching->blames_runs;
	if (act->sort == ACT_FREE)
		return act->rule == WAIT_ROOM || wait_rules[act->rule].kind == CAUSE_STRAGGLER;
	if (act->sort == ACT_QUEUED && act->thread == strand->thread)
		return matching->blames_cpus;
	return act->sort <= ACT_QUEUED && act->rule != WAIT_ORDINARY &&
	       !(act->is_pause && strand->is_work);
}

void script_blame(struct script *script, const struct diagnosis *const *diagnoses, size_t count)
{
	struct matching matching = {script, .crowd = NO_ID};
	for (size_t i = 0; i < count; i++) {
		vec_push(&script->lost, (struct losses){0});
		enum cause_kind kind = diagnoses[i]->cause.kind;
		matching.blames_runs |= kind == CAUSE_DEPENDENCY || kind == CAUSE_INTERRUPTS;
		matching.blames_cpus |= kind == CAUSE_CPU_CONTENTION || kind == CAUSE_PINNED;
		if (!diagnoses[i]->key) {
			matching.crowd = i;
			continue;
		}
		struct cause_key key = from_any_side(*diagnoses[i]->key);
		if (intern(&matching.keys, BYTES_OF(key)) == matching.diagnosis_of_key.count)
			vec_push(&matching.diagnosis_of_key, i);
	}
	struct blame blame;
	blame_begin_verdicts(&blame, script->cast.graph, add_verdict, &matching);
	VEC_EACH (strand, &script->strands)
		for (uint32_t i = strand->first; count && i < strand->end; i++) {
			const struct act *act = &script->acts.items[i];
			if (may_be_lost(&matching, strand, act))
				blame_waits_in(&blame, strand->thread,
				               (struct window){act->start, act->end}, i);
		}
	blame_end_verdicts(&blame);
	interner_deinit(&matching.keys);
	vec_deinit(&matching.diagnosis_of_key);
}

struct lead {
	uint64_t end, start;
	thread_id straggler;
};

static int by_straggler_and_end(const void *a, const void *b)
{
	const struct lead *left = a, *right = b;
	return COMPARE(left->straggler, right->straggler) ?: COMPARE(left->end, right->end) ?: COMPARE(left->start, right->start);
}

/* Of the runs in that time, only `share_of_runs` goes. */
static void cut_time(const struct script *script, const struct strand *strand, struct window time,
                     double share_of_runs, struct staging *staging)
{
	const struct act *acts = script->acts.items;
	size_t at = strand->first + first_later(acts + strand->first, sizeof *acts,
	                                        strand->end - strand->first, 0, time.from);
	for (at -= at > strand->first; at < strand->end && acts[at].start < time.to; at++)
		if (staging->ns[at] > 0)
			staging->ns[at] *= 1 - (acts[at].sort == ACT_RUN ? share_of_runs : 1) *
			                               (double)window_clip(time, acts[at].start,
			                                                   acts[at].end) /
			                               (double)(acts[at].end - acts[at].start);
}

/* The others still wait for a straggler, but it is no later than the last of them. */
static void hasten_stragglers(const struct script *script, const struct diagnosis *diagnosis,
                              struct staging *staging)
{
	struct graph *graph = script->cast.graph;
	AUTO_VEC VEC(struct lead) leads = {0};
	AUTO_FREE const struct strand **strand_of =
		NEW_ARRAY(const struct strand *, graph->history->threads.count);
	for (size_t i = 0; i < script->cast.threads.count; i++) {
		thread_id thread = script->cast.threads.items[i];
		strand_of[thread] = &script->strands.items[i];
		VEC_EACH (edge, &graph->threads[thread].edges)
			if (edge->on != NO_THREAD &&
			    (edge->rule == diagnosis->key->rule ||
			     (edge->rule == WAIT_UNDER_WAY &&
			      diagnosis->key->rule == WAIT_BARRIER)) &&
			    graph->roles.of[edge->on].role == diagnosis->key->role)
				vec_push(&leads, (struct lead){edge->end, edge->start, edge->on});
	}
	vec_sort(&leads, by_straggler_and_end);
	for (size_t i = 0; i < leads.count;) {
		struct lead alone = leads.items[i];
		double waited_ns = 0, threads = 1;
		for (; i < leads.count && leads.items[i].straggler == alone.straggler &&
		       leads.items[i].start < alone.end;
		     i++, threads++) {
			alone.start = MAX(alone.start, leads.items[i].start);
			waited_ns += (double)(alone.end - leads.items[i].start);
		}
		if (!strand_of[alone.straggler])
			continue;
		struct window time = {alone.start, alone.end};
		/* Work before a barrier is only shared out, so all arrive no sooner than their
		 * mean, or than all CPUs allow. */
		double share =
			diagnosis->key->rule == WAIT_SERIAL ? 1
			: diagnosis->key->rule == WAIT_ROUND
				? 1 - 1.0 / MAX(script->machine_cpus, 2)
				: MIN(1, waited_ns / threads / (double)(time.to - time.from));
		cut_time(script, strand_of[alone.straggler], time, share, staging);
		/* A serial step is a process, whose time may be that of its own children. */
		for (size_t j = 0;
		     diagnosis->key->rule == WAIT_SERIAL && j < script->cast.threads.count; j++)
			if (roles_descends_from(&graph->roles, script->cast.threads.items[j],
			                        alone.straggler))
				cut_time(script, &script->strands.items[j], time, 1, staging);
	}
}

/* A reader that keeps up is done when its writer is. */
static void hasten_reader(const struct script *script, thread_id reader, const struct losses *lost,
                          struct staging *staging)
{
	VEC_EACH (strand, &script->strands) {
		for (size_t i = 0; strand->thread == reader && i < lost->list.count; i++) {
			const struct act *act = &script->acts.items[lost->list.items[i].act];
			cut_time(script, strand, (struct window){act->start, act->end}, 1, staging);
		}
	}
}

/* Lets a thread go on at once: the cues at the end of its wait are void. */
static void cancel_wait(const struct script *script, uint32_t act, struct staging *staging)
{
	for (act++; act < script->acts.count && script->acts.items[act].sort == ACT_WAIT; act++)
		staging->ns[act] = -1;
}

/* Some waits for a lock may not be known as such. A bound must allow that they go with it. */
static void remove_doubtful_waits(const struct script *script, const struct losses *lost,
                                  struct staging *staging)
{
	SCOPED(int_map) lost_ns = {0};
	SCOPED(int_map) doubtful_ns = {0};
	VEC_EACH (loss, &lost->list)
		int_map_add(&lost_ns, script->acts.items[loss->act].thread, loss->ns);
	VEC_EACH (act, &script->acts)
		if (act->rule == WAIT_FUTEX)
			int_map_add(&doubtful_ns, act->thread, act->end - act->start);
	for (uint32_t i = 0; i < script->acts.count; i++) {
		const struct act *act = &script->acts.items[i];
		if (act->rule != WAIT_FUTEX ||
		    int_map_get(&doubtful_ns, act->thread) > int_map_get(&lost_ns, act->thread))
			continue;
		staging->ns[i] = 0;
		cancel_wait(script, i, staging);
	}
}

void stage_removal(const struct script *script, const struct diagnosis *diagnosis,
                   const struct losses *lost, struct staging *staging)
{
	enum cause_kind kind = diagnosis->cause.kind;
	uint64_t all_ns = 0, own_queue_ns = 0;
	VEC_EACH (loss, &lost->list) {
		const struct act *act = &script->acts.items[loss->act];
		all_ns += loss->ns;
		own_queue_ns += is_found_again(script, act) ? loss->ns : 0;
		if (act->sort == ACT_FREE && kind == CAUSE_BACKPRESSURE)
			cancel_wait(script, loss->act, staging);
		/* With enough servers, it does not matter what held up the requests in front. */
		bool is_gone = kind == CAUSE_QUEUE && wait_rules[act->rule].kind == CAUSE_QUEUE;
		staging->ns[loss->act] =
			is_gone ? 0 : MAX(staging->ns[loss->act] - (double)loss->ns, 0);
	}
	if (kind == CAUSE_LOCK)
		remove_doubtful_waits(script, lost, staging);
	if (kind == CAUSE_BACKPRESSURE)
		hasten_reader(script, diagnosis->cause.culprit.thread, lost, staging);
	if (kind == CAUSE_STRAGGLER)
		hasten_stragglers(script, diagnosis, staging);
	bool is_for_cpu = kind == CAUSE_CPU_CONTENTION || kind == CAUSE_PINNED,
	     is_own_crowd = kind == CAUSE_CPU_CONTENTION && 2 * own_queue_ns > all_ns;
	if (is_for_cpu && all_ns)
		staging->cpus = MAX(staging->cpus, is_own_crowd           ? INFINITY
		                                   : kind == CAUSE_PINNED ? script->machine_cpus
		                                                          : script->cpus);
	staging->has_more_servers |= kind == CAUSE_QUEUE;
	/* A CPU that is given back is all gain. Any other cure leaves some wait, or meets a new
	 * one. */
	staging->is_bound |= is_own_crowd ||
	                     !(is_for_cpu || kind == CAUSE_THROTTLED || kind == CAUSE_INTERRUPTS);
}
