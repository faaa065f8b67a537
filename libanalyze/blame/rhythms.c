#include "rhythms.h"

#include "base/text.h"

/* An unrecorded timeout shows only when the thread next runs, which may be a time slice later. */
#define LATENESS_NS (4500 * NS_PER_US)

static const struct rhythm rhythms[] = {
	{"libjvm", LOCK_MONITOR, 2, {1, 8, 64, 512, 1000}},
	{"python", LOCK_GIL, 1, {5, 5, 5, 5, 5}},
};

const struct rhythm *rhythm_of_process(const struct stacks *stacks, stack_id stack)
{
	for (size_t i = 0; i < COUNT_OF(rhythms); i++)
		if (stacks_process_maps(stacks, stack, rhythms[i].module))
			return &rhythms[i];
	return NULL;
}

static uint64_t timeout_ns(const struct rhythm *rhythm, unsigned beats)
{
	return rhythm->timeouts_ms[MIN(beats, RHYTHM_BEATS - 1)] * NS_PER_MS;
}

static bool may_have_timed_out(const struct lock_wait *sleep)
{
	return sleep->ending == ENDED_ALONE || sleep->ending == ENDED_UNSEEN;
}

bool rhythm_ends(const struct rhythm *rhythm, unsigned beats, const struct lock_wait *sleep)
{
	/* The timeout starts before the thread is switched out. */
	uint64_t timeout = timeout_ns(rhythm, beats), ns = sleep->end - sleep->start;
	return may_have_timed_out(sleep) && ns >= timeout - timeout / 10 &&
	       ns < timeout + LATENESS_NS;
}

bool rhythm_allows(const struct rhythm *rhythm, unsigned beats, const struct lock_wait *sleep)
{
	if (may_have_timed_out(sleep))
		return rhythm_ends(rhythm, beats, sleep);
	return sleep->end - sleep->start < timeout_ns(rhythm, beats) + LATENESS_NS;
}
