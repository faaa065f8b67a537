#include "occupants.h"

void occupants_deinit(struct occupants *occupants)
{
	vec_deinit(&occupants->ns);
	vec_deinit(&occupants->charged);
}

static void charge(struct occupants *occupants, thread_id thread, uint64_t ns)
{
	uint64_t *total = vec_slot(&occupants->ns, thread);
	if (!*total && ns)
		vec_push(&occupants->charged, thread);
	*total += ns;
	occupants->nobodys_ns -= ns;
}

/* A preempted thread queues on the CPU that it lost, even if another CPU pulls it in the end. */
static const struct past_interval *run_before(const struct history *history,
                                              const struct time_slice *slice)
{
	const struct past_interval *interval = slice->interval;
	bool is_first = interval == history->threads.items[slice->thread].intervals.items;
	return interval->state == STATE_PREEMPTED && !is_first ? interval - 1 : NULL;
}

void occupants_charge(struct occupants *occupants, const struct time_slice *slice, uint64_t times)
{
	const struct trace *trace = occupants->history->trace;
	const struct past_interval *run = run_before(occupants->history, slice);
	struct stays stays =
		occupancy_between(&occupants->history->occupancy,
	                          run ? run->cpu : slice->interval->cpu, slice->start, slice->end);
	occupants->nobodys_ns += (slice->end - slice->start) * times;
	for (size_t i = 0; i < stays.count; i++) {
		const struct stay *stay = &stays.items[i];
		if (!stay_is_of_thread(stay) || stay->thread == slice->thread)
			continue;
		/* An untraced thread may have left unseen, so it counts only where it preempted. */
		bool may_have_left = trace->info->scope == SCOPE_TASKS &&
		                     !scheduler_thread(trace->scheduler, stay->thread)->is_traced &&
		                     !(run && stay->start == run->end);
		uint64_t ns = window_clip((struct window){slice->start, slice->end}, stay->start,
		                          i + 1 < stays.count ? stay[1].start : NO_TIME);
		if (!may_have_left)
			charge(occupants, stay->thread, ns * times);
	}
}

static int heavier_first(const void *a, const void *b)
{
	const struct cpu_occupant *left = a, *right = b;
	return COMPARE(right->ns, left->ns) ?: COMPARE(left->actor.tid, right->actor.tid);
}

void occupants_list(const struct occupants *occupants, struct explanation *explanation)
{
	const struct trace *trace = occupants->history->trace;
	VEC_EACH (thread, &occupants->charged) {
		struct cpu_occupant occupant = {
			.actor = thread_actor(trace, *thread),
			.ns = occupants->ns.items[*thread],
			.is_first_only = !scheduler_thread(trace->scheduler, *thread)->is_traced,
		};
		vec_push(&explanation->occupants, occupant);
	}
	if (occupants->nobodys_ns)
		vec_push(&explanation->occupants,
		         (struct cpu_occupant){thread_actor(trace, NO_THREAD),
		                               occupants->nobodys_ns, false});
	vec_sort(&explanation->occupants, heavier_first);
}
