#include "trace/occupancy.h"

#include "base/time_search.h"

void occupancy_deinit(struct occupancy *occupancy)
{
	VEC_EACH (cpu, &occupancy->cpus)
		vec_deinit(&cpu->stays);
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
	size_t count = cpu->stays.count;
	if (!count || cpu->stays.items[count - 1].thread != thread)
		vec_push(&cpu->stays, (struct stay){event->time, thread});
}

struct stays occupancy_between(struct occupancy *occupancy, int32_t cpu, uint64_t from, uint64_t to)
{
	struct cpu_history *history = &occupancy->cpus.items[cpu];
	if (!history->stays.count)
		return (struct stays){0};
	size_t next = vec_first_later(&history->stays, history->hint, from),
	       first = next - (next > 0);
	history->hint = vec_first_later(&history->stays, next, to);
	return (struct stays){&history->stays.items[first], history->hint - first};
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
static const struct past_interval *run_before(const struct history *history,
                                              const struct time_slice *slice)
{
	const struct past_interval *interval = slice->interval;
	bool is_first = interval == history->threads.items[slice->thread].intervals.items;
	return interval->state == STATE_PREEMPTED && !is_first ? interval - 1 : NULL;
}

void occupancy_charge(struct occupancy *occupancy, const struct history *history,
                      const struct time_slice *slice, uint64_t times)
{
	const struct past_interval *run = run_before(history, slice);
	int32_t cpu_number = run ? run->cpu : slice->interval->cpu;
	if (cpu_number == UNKNOWN_ID) {
		charge(occupancy, NO_THREAD, (slice->end - slice->start) * times);
		return;
	}

	const struct trace *trace = history->trace;
	struct cpu_history *cpu = vec_slot(&occupancy->cpus, cpu_number);
	const struct stay *stays = cpu->stays.items;
	size_t next = vec_first_later(&cpu->stays, cpu->hint, slice->start);
	for (uint64_t at = slice->start; at < slice->end; next++) {
		uint64_t end =
			next < cpu->stays.count ? MIN(stays[next].start, slice->end) : slice->end;
		thread_id thread = next ? stays[next - 1].thread : NO_THREAD;
		/* An untraced thread may have left unseen, so it counts only where it preempted. */
		bool may_have_left = thread != NO_THREAD && trace->info->scope == SCOPE_TASKS &&
		                     !scheduler_thread(trace->scheduler, thread)->is_traced &&
		                     !(run && stays[next - 1].start == run->end);
		charge(occupancy, may_have_left || thread == slice->thread ? NO_THREAD : thread,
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
