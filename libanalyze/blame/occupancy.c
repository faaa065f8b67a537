#include "blame/occupancy.h"

#include "ledger.h"
#include "time_search.h"

void occupancy_deinit(struct occupancy *occupancy)
{
	VEC_EACH (cpu, &occupancy->cpus)
		vec_deinit(&cpu->tenancies);
	vec_deinit(&occupancy->cpus);
	vec_deinit(&occupancy->ns);
	vec_deinit(&occupancy->charged);
}

void occupancy_follow(struct occupancy *occupancy, const struct trace *trace,
                      const struct event *event)
{
	if (event->cpu == UNKNOWN_ID || event->time == NO_TIME)
		return;
	thread_id thread = event->kind == EVENT_LOST
	                           ? NO_THREAD
	                           : scheduler_occupant(trace->scheduler, event->cpu);
	struct cpu_history *cpu = vec_slot(&occupancy->cpus, event->cpu);
	size_t count = cpu->tenancies.count;
	if (!count || cpu->tenancies.items[count - 1].thread != thread)
		vec_push(&cpu->tenancies, (struct tenancy){event->time, thread});
}

struct tenancies occupancy_between(struct occupancy *occupancy, int32_t cpu, uint64_t from,
                                   uint64_t to)
{
	struct cpu_history *history = &occupancy->cpus.items[cpu];
	if (!history->tenancies.count)
		return (struct tenancies){0};
	size_t next = vec_first_later(&history->tenancies, history->hint, from),
	       first = next - (next > 0);
	history->hint = vec_first_later(&history->tenancies, next, to);
	return (struct tenancies){&history->tenancies.items[first], history->hint - first};
}

static void charge(struct occupancy *occupancy, thread_id thread, uint64_t ns)
{
	if (thread == NO_THREAD || !ns) {
		occupancy->nobodys_ns += ns;
		return;
	}
	uint64_t *total = vec_slot(&occupancy->ns, thread);
	if (!*total)
		vec_push(&occupancy->charged, thread);
	*total += ns;
}

/* A preempted thread queues on the CPU that it lost, even if another CPU pulls it in the end. */
static const struct step *run_before(const struct history *history, const struct piece *piece)
{
	const struct step *step = piece->step;
	bool is_first = step == history->lanes.items[piece->thread].steps.items;
	return step->state == STATE_PREEMPTED && !is_first ? step - 1 : NULL;
}

void occupancy_charge(struct occupancy *occupancy, const struct history *history,
                      const struct piece *piece, uint64_t times)
{
	const struct step *run = run_before(history, piece);
	int32_t cpu_number = run ? run->cpu : piece->step->cpu;
	if (cpu_number == UNKNOWN_ID) {
		charge(occupancy, NO_THREAD, (piece->end - piece->start) * times);
		return;
	}

	const struct trace *trace = history->trace;
	struct cpu_history *cpu = vec_slot(&occupancy->cpus, cpu_number);
	const struct tenancy *tenancies = cpu->tenancies.items;
	size_t next = vec_first_later(&cpu->tenancies, cpu->hint, piece->start);
	for (uint64_t at = piece->start; at < piece->end; next++) {
		uint64_t end = next < cpu->tenancies.count ? MIN(tenancies[next].start, piece->end)
		                                           : piece->end;
		thread_id thread = next ? tenancies[next - 1].thread : NO_THREAD;
		/* An untraced thread may have left unseen, so it counts only where it preempted. */
		bool may_have_left = thread != NO_THREAD && trace->info->scope == SCOPE_TASKS &&
		                     !scheduler_thread(trace->scheduler, thread)->is_traced &&
		                     !(run && tenancies[next - 1].start == run->end);
		charge(occupancy, may_have_left || thread == piece->thread ? NO_THREAD : thread,
		       (end - at) * times);
		at = end;
	}
	cpu->hint = next;
}

static int heavier_first(const void *a, const void *b)
{
	const struct cpu_occupant *left = a, *right = b;
	int order = COMPARE(right->ns, left->ns);
	return order ? order : COMPARE(left->actor.tid, right->actor.tid);
}

void occupancy_report(struct occupancy *occupancy, const struct trace *trace,
                      struct explanation *explanation)
{
	VEC_EACH (thread, &occupancy->charged) {
		struct cpu_occupant occupant = {
			.actor = thread_actor(trace, *thread),
			.ns = occupancy->ns.items[*thread],
			.is_first_only = !scheduler_thread(trace->scheduler, *thread)->is_traced,
		};
		vec_push(&explanation->occupants, occupant);
		occupancy->ns.items[*thread] = 0;
	}
	if (occupancy->nobodys_ns)
		vec_push(&explanation->occupants,
		         (struct cpu_occupant){thread_actor(trace, NO_THREAD),
		                               occupancy->nobodys_ns, false});
	vec_sort(&explanation->occupants, heavier_first);
	occupancy->charged.count = 0;
	occupancy->nobodys_ns = 0;
}
