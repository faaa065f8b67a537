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

/* Stays come at a fairly steady rate, and each step of a search among them is a cache miss. */
static size_t guess_place(const struct cpu_history *history, uint64_t time)
{
	const struct stay *stays = history->stays.items;
	size_t last = history->stays.count - 1, known = MIN(history->hint, last);
	double rate = (double)last / ((double)(stays[last].start - stays[0].start) + 1);
	double guess = (double)known + rate * ((double)time - (double)stays[known].start);
	return guess < 0 ? 0 : (size_t)MIN(guess, (double)last);
}

struct stays occupancy_between(struct occupancy *occupancy, int32_t cpu, uint64_t from, uint64_t to)
{
	if (cpu < 0 || (size_t)cpu >= occupancy->cpus.count ||
	    !occupancy->cpus.items[cpu].stays.count)
		return (struct stays){0};
	struct cpu_history *history = &occupancy->cpus.items[cpu];
	size_t next = vec_first_later(&history->stays, guess_place(history, from), from),
	       first = next - (next > 0);
	history->hint = vec_first_later(&history->stays, next, to);
	return (struct stays){&history->stays.items[first], history->hint - first};
}
