#include "bursts.h"

enum { PARTS = 1024, BURST_PER_AVERAGE = 2 };

static uint64_t part_ns(const struct losses_in_time *losses)
{
	return (losses->window.to - losses->window.from) / PARTS + 1;
}

void losses_in_time_deinit(struct losses_in_time *losses)
{
	int_map_deinit(&losses->ns);
}

void losses_in_time_add(struct losses_in_time *losses, uint32_t cause, uint64_t time, uint64_t ns)
{
	if (losses->window.to - losses->window.from < BURST_PER_AVERAGE * SHORTEST_BURST_NS)
		return;
	uint64_t key = pair_key(cause, (time - losses->window.from) / part_ns(losses));
	int_map_set(&losses->ns, key, int_map_get(&losses->ns, key) + ns);
}

/* The run of parts whose losses exceed a bar by the most in all. */
struct window find_burst(const struct losses_in_time *losses, uint32_t cause)
{
	double bar = 0;
	for (uint32_t part = 0; part < PARTS; part++)
		bar += (double)int_map_get(&losses->ns, pair_key(cause, part));
	bar *= (double)BURST_PER_AVERAGE / PARTS;

	struct window best = {0};
	double excess = 0, best_excess = 0;
	uint64_t start = losses->window.from, end = start;
	for (uint32_t part = 0; part < PARTS; part++) {
		end = MIN(end + part_ns(losses), losses->window.to);
		excess += (double)int_map_get(&losses->ns, pair_key(cause, part)) - bar;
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
