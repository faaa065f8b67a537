#include "occupants.h"

/* It has no padding, being a key. */
struct occupant_key {
	const char *throttled_cgroup;
	thread_id thread;
	enum runnable_cause cause;
};

struct occupant_tally {
	struct cpu_occupant occupant;
	thread_id thread;
	struct majority site;
};

void occupants_deinit(struct occupants *occupants)
{
	interner_deinit(&occupants->keys);
	interner_deinit(&occupants->handlers);
	vec_deinit(&occupants->tallies);
	vec_deinit(&occupants->key_of_thread);
}

static uint32_t key_id(struct occupants *occupants, struct occupant_key key)
{
	if (key.thread == NO_THREAD || key.throttled_cgroup)
		return intern(&occupants->keys, BYTES_OF(key));
	optional_id *known = vec_slot(&occupants->key_of_thread, key.thread);
	if (!holds_id(*known))
		*known = optional_of(intern(&occupants->keys, BYTES_OF(key)));
	return id_in(*known);
}

void occupants_charge(struct occupants *occupants, const struct runnable_share *share,
                      uint64_t times)
{
	uint64_t ns = (share->end - share->start) * times;
	runnable_split_add(&occupants->split, share, ns);
	struct occupant_key key = {share->throttled_cgroup, share->occupant,
	                           share->occupant == NO_THREAD ? share->cause
	                                                        : RUNNABLE_CONTENDED};
	struct occupant_tally *tally = vec_slot(&occupants->tallies, key_id(occupants, key));
	struct cpu_occupant *occupant = &tally->occupant;
	if (!occupant->ns || (share->cause == RUNNABLE_PINNED && !occupant->idle_cpu_ns)) {
		occupant->cpu = share->cpu;
		occupant->idle_cpu = share->idle_cpu;
	}
	tally->thread = share->occupant;
	occupant->cgroup = share->throttled_cgroup;
	occupant->evidence = share->evidence;
	occupant->ns += ns;
	occupant->idle_cpu_ns += share->cause == RUNNABLE_PINNED ? ns : 0;
	occupant->cause = occupant->idle_cpu_ns > occupant->ns / 2 ? RUNNABLE_PINNED : key.cause;
	if (share->occupant == NO_THREAD)
		return;
	struct cpu_samples samples = history_samples(
		occupants->query->history,
		&(struct time_slice){share->occupant, NULL, share->start, share->end});
	if (samples.count)
		majority_vote(&tally->site,
		              sites_representative(&occupants->query->sites,
		                                   samples.items[samples.count / 2].stack,
		                                   SITE_CALLER),
		              ns);
}

void occupants_charge_interrupts(struct occupants *occupants, const struct time_slice *slice,
                                 uint64_t times)
{
	struct interruption interruption =
		interrupts_between(&occupants->query->history->trace->cpus->interrupts,
	                           slice->thread, slice->start, slice->end);
	if (interruption.ns)
		majority_vote(&occupants->handler,
		              intern(&occupants->handlers, BYTES_OF(interruption.handler)),
		              interruption.ns * times);
	occupants->interrupted_ns += interruption.ns * times;
}

static int heavier_first(const void *a, const void *b)
{
	const struct cpu_occupant *left = a, *right = b;
	return COMPARE(right->ns, left->ns) ?: COMPARE(left->actor.tid, right->actor.tid) ?: COMPARE(left->cause, right->cause);
}

static int heavier_cgroup_first(const void *a, const void *b)
{
	const struct cgroup_in_front *left = a, *right = b;
	return COMPARE(right->ns, left->ns) ?: strcmp(left->cgroup, right->cgroup);
}

void occupants_list(const struct occupants *occupants, struct explanation *explanation)
{
	const struct trace *trace = occupants->query->history->trace;
	SCOPED(interner) cgroups = {0};
	VEC_EACH (tally, &occupants->tallies) {
		struct cpu_occupant occupant = tally->occupant;
		occupant.actor = thread_actor(trace, tally->thread);
		occupant.site =
			sites_describe(&occupants->query->sites,
		                       majority_leader(&tally->site).candidate, SITE_CALLER);
		if (tally->thread != NO_THREAD &&
		    (occupant.cgroup = thread_cgroup(trace, tally->thread))) {
			struct cgroup_in_front *sum = vec_slot(
				&explanation->cgroups, intern(&cgroups, slice_of(occupant.cgroup)));
			*sum = (struct cgroup_in_front){occupant.cgroup, sum->ns + occupant.ns};
		}
		vec_push(&explanation->occupants, occupant);
	}
	vec_sort(&explanation->occupants, heavier_first);
	vec_sort(&explanation->cgroups, heavier_cgroup_first);
	explanation->runnable = occupants->split;
	explanation->interruption = (struct interruption){
		occupants->interrupted_ns,
		occupants->interrupted_ns ? *(const char *const *)interner_key(
						     &occupants->handlers,
						     majority_leader(&occupants->handler).candidate)
						     .data
					  : NULL};
}
