#include "bursts.h"

enum { PARTS = 1024, BURST_PER_AVERAGE = 2 };

static uint64_t part_ns(const struct losses_in_time *losses)
{
	return (losses->window.to - losses->window.from) / PARTS + 1;
}

void losses_in_time_deinit(struct losses_in_time *losses)
{
	vec_deinit(&losses->list);
}

void losses_in_time_add(struct losses_in_time *losses, uint32_t victim, uint64_t time, uint64_t ns)
{
	if (losses->window.to - losses->window.from < BURST_PER_AVERAGE * SHORTEST_BURST_NS)
		return;
	uint32_t part = (time - losses->window.from) / part_ns(losses);
	struct timed_loss *last =
		losses->list.count ? &losses->list.items[losses->list.count - 1] : NULL;
	if (last && last->victim == victim && last->part == part)
		last->ns += ns;
	else
		vec_push(&losses->list, (struct timed_loss){victim, part, ns});
}

/* The run of parts whose losses exceed a bar by the most in all. */
struct window find_burst(const struct losses_in_time *losses, const struct cause_tally *tally,
                         uint32_t cause)
{
	double lost[PARTS] = {0}, bar = 0;
	VEC_EACH (loss, &losses->list) {
		const struct tallied_victim *victim = &tally->victims.items[loss->victim];
		if (victim->cause != cause || !victim->is_left_out)
			continue;
		lost[loss->part] += (double)loss->ns;
		bar += (double)loss->ns * BURST_PER_AVERAGE / PARTS;
	}

	struct window best = {0};
	double excess = 0, best_excess = 0;
	uint64_t start = losses->window.from, end = start;
	for (uint32_t part = 0; part < PARTS; part++) {
		end = MIN(end + part_ns(losses), losses->window.to);
		excess += lost[part] - bar;
		if (excess <= 0) {
			excess = 0;
			start = end;
		} else if (excess > best_excess) {
			best_excess = excess;
			best = (struct window){start, end};
		}
	}
	return best.to - best.from >= SHORTEST_BURST_NS ? best : (struct window){0};
}
