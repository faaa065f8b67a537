#include "model/runnable.h"

const char *runnable_cause_name(enum runnable_cause cause)
{
	static const char *const names[RUNNABLE_CAUSE_COUNT] = {
		[RUNNABLE_UNKNOWN] = "unknown",       [RUNNABLE_THROTTLED] = "throttled",
		[RUNNABLE_PINNED] = "idle-cpu",       [RUNNABLE_CONTENDED] = "contention",
		[RUNNABLE_WAKING_CPU] = "waking-cpu",
	};
	return names[cause];
}

const char *throttle_evidence_name(enum throttle_evidence evidence)
{
	static const char *const names[] = {
		[THROTTLE_NONE] = "none",
		[THROTTLE_IDLE_CPU] = "idle-cpu",
		[THROTTLE_PERIOD_TIMER] = "period-timer",
		[THROTTLE_REAL_TIME] = "real-time",
		[THROTTLE_KERNEL_STACK] = "kernel-stack",
		[THROTTLE_FAIR_SERVER] = "fair-server",
		[THROTTLE_DEADLINE] = "deadline",
		[THROTTLE_FORCED_IDLE] = "forced-idle",
	};
	return names[evidence];
}

void runnable_split_add(struct runnable_split *split, const struct runnable_share *share,
                        uint64_t ns)
{
	split->ns[share->cause] += ns;
	split->maybe_throttled_ns += share->may_be_throttling ? ns : 0;
}

bool runnable_may_be_throttling(const struct runnable_split *split)
{
	uint64_t total = 0;
	for (int cause = 0; cause < RUNNABLE_CAUSE_COUNT; cause++)
		total += split->ns[cause];
	return split->maybe_throttled_ns > total / 4;
}
