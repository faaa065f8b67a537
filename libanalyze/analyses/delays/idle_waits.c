#include "analyses/delays/idle_waits.h"

/* A sleep is awaited wherever it happens, if others waited for one part in this many of it. */
enum { AWAITED_PART = 10 };

enum { NOTABLE_LATENCY_PART = 10 };

/* A pool's waits for its lock are idle, unless one part in this many is for something else. */
enum { NOTABLE_REST_PART = 5 };

static void add_to(struct int_map *sums, const struct time_slice *slice, uint64_t ns)
{
	int_map_add(sums, pair_key(slice->thread, slice->interval->stack), ns);
}

static void note_root(void *context, const struct root *root)
{
	struct idle_waits *idle = context;
	if (root->is_idle)
		add_to(&idle->pooled_ns, &idle->slice, root->ns);
	if ((root->kind == CAUSE_LOCK || root->kind == CAUSE_DEPENDENCY) &&
	    state_may_be_blocked(root->slice.interval->state))
		add_to(&idle->awaited_ns, &root->slice, root->ns);
}

static bool waits_for_lock(const struct delays *delays, const struct time_slice *slice)
{
	return lock_index_wait(delays->locks, slice).category == WAIT_FOR_LOCK;
}

void idle_waits_init(struct idle_waits *idle, struct delays *delays)
{
	*idle = (struct idle_waits){.delays = delays};
	for (thread_id thread = 0; thread < delays->history->threads.count; thread++) {
		struct history_cursor cursor = history_seek(delays->history, thread, 0, NO_TIME);
		for (struct time_slice slice; history_next(&cursor, &slice);) {
			if (!state_may_be_blocked(slice.interval->state))
				continue;
			add_to(&idle->asleep_ns, &slice, slice.end - slice.start);
			idle->slice = slice;
			if (waits_for_lock(delays, &slice) ||
			    delays_sense(delays, &slice) == SENSE_REPLY)
				delays_explain(delays, &slice, slice.end - slice.start,
				               FOLLOW_NEEDS, note_root, idle);
		}
	}
}

void idle_waits_deinit(struct idle_waits *idle)
{
	int_map_deinit(&idle->asleep_ns);
	int_map_deinit(&idle->awaited_ns);
	int_map_deinit(&idle->pooled_ns);
}

bool idle_waits_have(struct idle_waits *idle, const struct time_slice *slice)
{
	struct delays *delays = idle->delays;
	const struct thread_history *past = &delays->history->threads.items[slice->thread];
	const struct past_interval *interval = slice->interval;
	if (interval->state == STATE_WOKEN && !interval->begins_wait) {
		if (interval->end - interval[-1].end >
		    interval_wait_ns(past, interval) / NOTABLE_LATENCY_PART)
			return false;
		interval--;
	}
	if (!state_may_be_blocked(interval->state))
		return false;
	struct time_slice sleep = {slice->thread, interval, interval_start(past, interval),
	                           interval->end};
	enum sense sense = delays_sense(delays, &sleep);
	if (delays->parties.of_thread[slice->thread].is_background)
		return sense != SENSE_STALL && sense != SENSE_LOCK;
	uint64_t key = pair_key(slice->thread, interval->stack);
	uint64_t asleep_ns = int_map_get(&idle->asleep_ns, key);
	if (waits_for_lock(delays, &sleep))
		return int_map_get(&idle->pooled_ns, key) >
		       asleep_ns - asleep_ns / NOTABLE_REST_PART;
	return sense == SENSE_IDLE &&
	       int_map_get(&idle->awaited_ns, key) <= asleep_ns / AWAITED_PART;
}
