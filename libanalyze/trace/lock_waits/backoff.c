#include "trace/lock_waits/backoff.h"

#include "base/text.h"

/* An unrecorded timeout shows only when the thread next runs, which may be a time slice later. */
#define LATENESS_NS (4500 * NS_PER_US)

static const struct backoff backoffs[] = {
	{"libjvm", LOCK_MONITOR, 2, {1, 8, 64, 512, 1000}},
	{"python", LOCK_GIL, 1, {5, 5, 5, 5, 5}},
};

const struct backoff *backoff_of_process(const struct stacks *stacks, stack_id stack)
{
	for (size_t i = 0; i < COUNT_OF(backoffs); i++)
		if (stacks_process_maps(stacks, stack, backoffs[i].module))
			return &backoffs[i];
	return NULL;
}

static uint64_t timeout_ns(const struct backoff *backoff, unsigned timeouts)
{
	return backoff->timeouts_ms[MIN(timeouts, BACKOFF_LENGTH - 1)] * NS_PER_MS;
}

static bool may_have_timed_out(const struct lock_wait *sleep)
{
	return sleep->ending == ENDED_ALONE || sleep->ending == ENDED_UNSEEN;
}

bool backoff_ends(const struct backoff *backoff, unsigned timeouts, const struct lock_wait *sleep)
{
	/* The timeout starts before the thread is switched out. */
	uint64_t timeout = timeout_ns(backoff, timeouts), ns = sleep->end - sleep->start;
	return may_have_timed_out(sleep) && ns >= timeout - timeout / 10 &&
	       ns < timeout + LATENESS_NS;
}

bool backoff_allows(const struct backoff *backoff, unsigned timeouts, const struct lock_wait *sleep)
{
	if (may_have_timed_out(sleep))
		return backoff_ends(backoff, timeouts, sleep);
	return sleep->end - sleep->start < timeout_ns(backoff, timeouts) + LATENESS_NS;
}
