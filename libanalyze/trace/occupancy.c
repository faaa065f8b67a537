#include "trace/occupancy.h"

#include "base/time_search.h"

void occupancy_deinit(struct occupancy *occupancy)
{
	VEC_EACH (cpu, &occupancy->cpus)
		vec_deinit(&cpu->stays);
	vec_deinit(&occupancy->cpus);
}

void occupancy_note(struct occupancy *occupancy, int32_t cpu, uint64_t time, thread_id thread)
{
	struct cpu_history *history = vec_slot(&occupancy->cpus, cpu);
	if (occupancy->kept)
		vec_forget(&history->stays, occupancy->kept);
	size_t count = history->stays.count;
	if (time < occupancy->wanted.from) {
		history->stays.count = 0;
	} else if (occupancy->wanted.to && count > 1 &&
	           history->stays.items[count - 2].start > occupancy->wanted.to) {
		history->stays.items[count - 2].thread = NO_THREAD;
		history->stays.count--;
	}
	vec_push(&history->stays, (struct stay){time, thread, UNKNOWN_PRIORITY});
}

struct stays occupancy_between(struct occupancy *occupancy, int32_t cpu, uint64_t from, uint64_t to)
{
	if (cpu < 0 || (size_t)cpu >= occupancy->cpus.count ||
	    !occupancy->cpus.items[cpu].stays.count)
		return (struct stays){0};
	struct cpu_history *history = &occupancy->cpus.items[cpu];
	size_t next = vec_first_later(&history->stays, history->hint, from),
	       first = next - (next > 0);
	history->hint = vec_first_later(&history->stays, next, to);
	return (struct stays){&history->stays.items[first], history->hint - first};
}
