/* Tracks threads and CPUs from state to state. The handlers decide which move an event means. */
#pragma once

#include "wait.h"

struct cpu {
	struct task *occupant; /* NULL if idle or unknown */
	bool is_idle;
	uint64_t switched_at;
	uint64_t idled_at; /* when it last went idle */
};

struct tracker {
	const struct capture_info *info;
	struct coverage coverage;
	interval_fn *deliver;
	void *context;
	VEC(struct cpu) cpus;
	uint64_t now;
	uint64_t lost_until;  /* the end of the latest hole on any CPU */
	uint64_t blind_until; /* the same for holes whose CPU is unknown */
	bool misses_switch_ins;
};

struct cpu *tracker_add_cpu(struct tracker *tracker, int32_t number);

/* NULL for UNKNOWN_ID. It lasts until the next call. */
static inline struct cpu *tracker_cpu(struct tracker *tracker, int32_t number)
{
	if (UNLIKELY((size_t)number >= tracker->cpus.count))
		return number < 0 ? NULL : tracker_add_cpu(tracker, number);
	return &tracker->cpus.items[number];
}

/* From here on the thread has intervals. */
void tracker_trace(struct tracker *tracker, struct task *task);

/* tracker_see_running(), for a thread that is not known to be on that CPU. */
void tracker_find_running(struct tracker *tracker, struct task *task, int32_t cpu);

/* In these three, a NULL task is the idle one. */
ALWAYS_INLINE void tracker_see_running(struct tracker *tracker, struct task *task, int32_t cpu)
{
	bool is_known = task && task->phase == PHASE_ON_CPU && task->cpu == cpu &&
	                !task->early_switch_in.is_noted && (size_t)cpu < tracker->cpus.count &&
	                tracker->cpus.items[cpu].occupant == task;
	if (UNLIKELY(!is_known)) {
		tracker_find_running(tracker, task, cpu);
		return;
	}
	task->last_seen = tracker->now;
	tracker->cpus.items[cpu].is_idle = false;
}

void tracker_switch_in(struct tracker *tracker, struct task *task, int32_t cpu);
void tracker_switch_out(struct tracker *tracker, struct task *task, int32_t cpu,
                        enum task_state state, stack_id stack);

void tracker_create(struct tracker *tracker, struct task *task, struct waker parent);

/* For a thread with no events: its wait begins at `start`, or after the last hole. */
void tracker_sleep_throughout(struct tracker *tracker, struct task *task, uint64_t start,
                              enum task_state state, stack_id stack);

/* `event` is any of the wake events. */
void tracker_wake(struct tracker *tracker, struct task *task, const struct event *event,
                  struct waker waker);

void tracker_lose_records(struct tracker *tracker, int32_t number, uint64_t until);

/* What a running thread did after it was last seen is unknown. */
void tracker_lose_track(struct tracker *tracker, struct task *task);

/* Ends the span at the last thing known. */
void tracker_retire(struct tracker *tracker, struct task *task);

/* Ends the span now, with whatever is open. */
void tracker_close(struct tracker *tracker, struct task *task);

/* Moves what was noted under a thread's global id to the same thread under its namespace's id. */
void tracker_absorb(struct tracker *tracker, struct task *task, struct task *twin);

/* Time off CPU that the kernel measured itself. `end` may be NO_TIME. */
void tracker_add_measured_wait(struct tracker *tracker, struct task *task, uint64_t end,
                               uint64_t length, stack_id stack);
