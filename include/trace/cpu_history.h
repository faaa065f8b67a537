/*
 * What a history that keeps HISTORY_CPUS knows about the CPUs: why threads were runnable, what
 * interrupted them, and their cgroups and priorities. A query about a slice takes logarithmic time,
 * however many threads had the CPU meanwhile.
 */
#pragma once

#include "model/runnable.h"
#include "trace/history.h"

/* The cpu_insights that the capture gives. */
unsigned history_cpu_insights(const struct history *history);

/* `slice` is woken or preempted. */
struct runnable_split history_split_runnable(struct history *history,
                                             const struct time_slice *slice);

/* A part of a runnable slice that has one cause and one culprit. */
struct runnable_share {
	enum runnable_cause cause;
	uint64_t ns;
	uint64_t start, end; /* where it lies; it fills that time unless causes alternate in it */
	int32_t cpu;         /* on which the thread was queued; may be UNKNOWN_ID */
	bool may_be_throttling;

	thread_id occupant; /* the thread in front, or NO_THREAD */
	int32_t idle_cpu;   /* with RUNNABLE_PINNED, one that idled; otherwise UNKNOWN_ID */

	const char *throttled_cgroup; /* the one with the limit; NULL if unknown or not throttled */
	enum throttle_evidence evidence;
};

/* The cause at one instant of the slice. `start` and `end` say for how long it held. */
struct runnable_share history_runnable_at(struct history *history, const struct time_slice *slice,
                                          uint64_t time);

typedef void runnable_share_fn(void *context, const struct runnable_share *share);

/*
 * Delivers shares in order of time, which add up to history_split_runnable() cause by cause. Where
 * a CPU had more than MAX_EXACT_OCCUPANTS in a row, that many stand for all, chosen evenly in time.
 */
void history_share_runnable(struct history *history, const struct time_slice *slice,
                            runnable_share_fn *deliver, void *context);
enum { MAX_EXACT_OCCUPANTS = 16 };

/* `slice` is running. */
struct interruption history_interruption(struct history *history, const struct time_slice *slice);

/* A thread's last cgroup, or NULL. */
const char *history_cgroup(const struct history *history, thread_id thread);

/* The kernel's priority of a thread at a time, with any inherited boost; or UNKNOWN_PRIORITY. */
int32_t history_priority(const struct history *history, thread_id thread, uint64_t time);

/* Whether runnable_may_be_throttling() holds for all of a thread's selected time. */
bool history_may_be_throttled(const struct history *history, thread_id thread);

struct throttlings {
	const struct throttling *items;
	size_t count;
};

/* Within the trace's selected time, longest first. */
struct throttlings history_throttlings(const struct history *history);
