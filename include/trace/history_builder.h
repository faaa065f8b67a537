/* The observer that keeps a trace's history, and completes its table of wakeups at the end. */
#pragma once

#include "sched/block_io.h"
#include "trace/history.h"
#include "trace/lock_waits/wait_table.h"

/* What to keep. Any of these gives the intervals, CPU samples and wakeups. */
enum history_part {
	HISTORY_INTERVALS = 1,
	HISTORY_CPUS = 2,
	HISTORY_LOCK_WAITS = 4,
	/* Alone, it keeps nothing if the events name every waker that can be known. */
	HISTORY_WAKERS = 8,
	/* Alone, these keep no history, but only the CPUs' recent past. See cpu_log.h. */
	HISTORY_RECENT_CPUS = 16,
	HISTORY_RECENT_OCCUPANTS = 32,
};

#define HISTORY_RECENT (HISTORY_RECENT_CPUS | HISTORY_RECENT_OCCUPANTS)
#define HISTORY_STACKS (LOCK_LOG_STACKS | EVENT_BIT(EVENT_SAMPLE))

/* A zeroed one keeps nothing. */
struct history_builder {
	unsigned parts;
	struct window kept; /* the selected time, with some context on each side */
	uint64_t interval_count;
	struct history history;
	struct cpu_log cpus;
	struct block_tracker disks;
	struct lock_log lock_log;
	struct wait_table lock_waits;
};

/* Unless there is nothing to keep, observes `trace`, which needs HISTORY_STACKS, and sets its
 * `history`. */
void history_builder_init(struct history_builder *builder, struct trace *trace, unsigned parts);
void history_builder_deinit(struct history_builder *builder);

/* Call it after trace_finish().  */
void history_builder_finish(struct history_builder *builder);
