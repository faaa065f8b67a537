#include "trace/cpus/idleness.h"

#include "base/time_search.h"

void idleness_deinit(struct idleness *idleness)
{
	VEC_EACH (cpu, &idleness->cpus)
		vec_deinit(&cpu->spans);
	vec_deinit(&idleness->cpus);
	vec_deinit(&idleness->idle_cpus);
	vec_deinit(&idleness->changes);
}

static uint64_t spare_until(const struct spare_change *change, uint64_t time)
{
	return change->spare_ns + (change->idle_cpu == UNKNOWN_ID ? 0 : time - change->time);
}

/* The first of the idle CPUs stands for them all. */
static void note_first_idle_cpu(struct idleness *idleness, uint64_t time)
{
	size_t count = idleness->changes.count;
	struct spare_change change = {
		.time = time,
		.spare_ns = count ? spare_until(&idleness->changes.items[count - 1], time) : 0,
		.idle_cpu = idleness->idle_cpus.count ? idleness->idle_cpus.items[0] : UNKNOWN_ID,
	};
	if (idleness->kept)
		vec_forget(&idleness->changes, idleness->kept);
	vec_push(&idleness->changes, change);
}

void idleness_begin(struct idleness *idleness, int32_t cpu, uint64_t time, thread_id leaver)
{
	idleness_end(idleness, cpu, time);
	struct cpu_idleness *own = vec_slot(&idleness->cpus, cpu);
	if (idleness->kept)
		vec_forget(&own->spans, idleness->kept);
	vec_push(&own->spans, (struct idle_span){NO_TIME, time, leaver});
	vec_push(&idleness->idle_cpus, cpu);
	own->place = idleness->idle_cpus.count;
	if (own->place == 1)
		note_first_idle_cpu(idleness, time);
}

void idleness_end(struct idleness *idleness, int32_t cpu, uint64_t time)
{
	if ((size_t)cpu >= idleness->cpus.count || !idleness->cpus.items[cpu].place)
		return;
	struct cpu_idleness *own = &idleness->cpus.items[cpu];
	struct idle_span *span = &own->spans.items[own->spans.count - 1];
	span->end = time;
	own->spans.count -= time - span->start < SHORTEST_IDLE_SPAN_NS;

	uint32_t place = own->place;
	int32_t last = idleness->idle_cpus.items[--idleness->idle_cpus.count];
	idleness->idle_cpus.items[place - 1] = last;
	idleness->cpus.items[last].place = place;
	own->place = 0;
	if (place == 1)
		note_first_idle_cpu(idleness, time);
}

struct idle_spans idleness_spans(const struct idleness *idleness, int32_t cpu, uint64_t from,
                                 uint64_t to)
{
	if ((size_t)cpu >= idleness->cpus.count || !idleness->cpus.items[cpu].spans.count)
		return (struct idle_spans){0};
	const struct cpu_idleness *own = &idleness->cpus.items[cpu];
	size_t first = vec_first_later(&own->spans, own->spans.count, from),
	       end = vec_first_later(&own->spans, first, to);
	end += end < own->spans.count && own->spans.items[end].start < to;
	return (struct idle_spans){&own->spans.items[first], end - first};
}

struct spare_time idleness_spare(struct idleness *idleness, uint64_t from, uint64_t to)
{
	/* Most times begin where the one before ended, so that each search takes a step or none. */
	const struct spare_change *changes = idleness->changes.items;
	size_t next = vec_first_later(&idleness->changes, idleness->hint, from), end = next;
	if (next < idleness->changes.count && changes[next].time < to)
		end = vec_first_later(&idleness->changes, next + 1, to - 1);
	idleness->hint = end;
	if (!end)
		return (struct spare_time){0, UNKNOWN_ID};
	uint64_t before = next ? spare_until(&changes[next - 1], from) : changes[0].spare_ns;
	const struct spare_change *last = &changes[end - 1];
	return (struct spare_time){spare_until(last, to) - before,
	                           last[-(last->idle_cpu == UNKNOWN_ID && end > 1)].idle_cpu};
}
