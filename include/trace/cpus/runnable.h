/* Divides one runnable interval by cause. */
#pragma once

#include "trace/cpus/cpu_log.h"

/* A whole woken or preempted interval. */
struct queued_time {
	thread_id thread;
	uint64_t start, end;
	int32_t cpu;    /* may be UNKNOWN_ID */
	bool has_moved; /* it was queued on another CPU for an unknown part of the time */
	bool is_woken;
	bool asks_only_throttling; /* so other time may come as unknown, which is quicker */
};

static inline struct queued_time queued_time_of(const struct interval *interval)
{
	bool is_woken = interval->state == STATE_WOKEN;
	return (struct queued_time){interval->thread,
	                            interval->start,
	                            interval->end,
	                            is_woken ? interval->cpu : interval->queued_cpu,
	                            interval->cpu != interval->queued_cpu,
	                            is_woken,
	                            false};
}

/* A quota's shortest usual period. Any busy CPU makes threads wait for less. */
#define DOUBTFUL_WAIT_NS (10 * NS_PER_MS)

/*
 * Delivers the shares of the part within `window`, in order of time and in logarithmic time. Their
 * lengths are exact. Where the CPU had over MAX_SINGLE_STAYS occupants in a row, they are added up
 * in blocks, and those with little of a block come as one share without an occupant.
 * Before cpu_log_finish(), a share may have a suspicion; keep it, and settle the share afterwards.
 */
enum { MAX_SINGLE_STAYS = 64 };
void cpu_log_divide(struct cpu_log *log, const struct queued_time *queued, struct window window,
                    runnable_share_fn *deliver, void *context);
void cpu_log_settle(const struct cpu_log *log, struct runnable_share *share);
