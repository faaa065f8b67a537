/*
 * Throttling by CPU quotas. The kernel sends no event for it, but a throttled group gets its CPU
 * back soon after the timer that refills its quota. Any one wait may end then by chance, so each is
 * only a suspicion until the whole capture has been read. docs/states.md gives the method.
 */
#pragma once

#include "base/int_map.h"
#include "base/interner.h"
#include "model/capture_info.h"
#include "model/runnable.h"

/* The threads that may share a quota: a cgroup, or a process where the cgroup is not known. */
typedef uint32_t group_id;

/*
 * What a suspicion rests on: a member that left its CPU idle though runnable; a CPU that idled with
 * a member in its queue; or an absence that ended at a refill, classed by length in powers of two.
 */
enum { CLASS_CERTAIN, CLASS_IDLE_CPU, FIRST_ABSENCE_CLASS, CLASS_COUNT = FIRST_ABSENCE_CLASS + 10 };

/* A time in which a group had threads queued on a CPU and none ran, up to a refill. */
struct absence {
	uint64_t end, start;
	uint32_t suspicion;
};

/* A zeroed one is empty. */
struct quotas {
	size_t kept;        /* each queue's latest absences that are sure to be kept; 0 keeps all */
	bool knows_refills; /* every one of them is reported */
	struct interner group_keys, suspicion_keys;
	VEC(struct quota_group) groups;
	VEC(struct group_queue) queues;
	VEC(struct period_timer) timers;
	VEC(struct timer_fit) fits;
	VEC(struct refill) refills;
	VEC(uint32_t) queue_of_thread;                         /* each plus one */
	struct int_map queue_places, timer_places, fit_places; /* likewise */
	struct arena names;
};

void quotas_deinit(struct quotas *quotas);

/* The thread's cgroup as it is now, or else its process. */
group_id quotas_group(struct quotas *quotas, const struct thread *thread, thread_id id);

/* What happens, in order of time. */
void quotas_refill(struct quotas *quotas, uint64_t timer, uint64_t time);
void quotas_enqueue(struct quotas *quotas, thread_id thread, group_id group, int32_t cpu,
                    uint64_t time);
void quotas_set_running(struct quotas *quotas, group_id group, int32_t cpu, bool is_running,
                        uint64_t time);
enum dequeuing { DEQUEUED_TO_RUN, DEQUEUED_BY_END, DEQUEUED_UNSEEN };
void quotas_dequeue(struct quotas *quotas, thread_id thread, enum dequeuing how, uint64_t time);

/* The first absence of a group from a CPU that ends after `time`, or NULL. */
const struct absence *quotas_absence_after(const struct quotas *quotas, group_id group, int32_t cpu,
                                           uint64_t time);

/* The suspicion of a class. That of CLASS_CERTAIN is sure to be confirmed. */
uint32_t quotas_suspicion(struct quotas *quotas, group_id group, unsigned class);

/* Notes that a CPU chose to idle for so long, with a member of the group in its queue. */
void quotas_note_passing_over(struct quotas *quotas, group_id id, uint64_t start, uint64_t end);

/* Counts suspected time once for its group and CPU, however many threads it held back. */
void quotas_count(struct quotas *quotas, uint32_t suspicion, int32_t cpu, uint64_t start,
                  uint64_t end, bool is_selected);

struct scheduler;

/* Weighs the evidence, and lists the throttling. Call it after the last event. */
void quotas_finish(struct quotas *quotas, const struct capture_info *info,
                   const struct scheduler *scheduler, struct throttlings *throttlings);

/* Makes a share with a suspicion throttled, if that was confirmed. */
void quotas_settle(const struct quotas *quotas, struct runnable_share *share);
