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
#include "trace/cpus/refills.h"

/* The threads that may share a quota: a cgroup, or a process where the cgroup is not known. */
typedef uint32_t group_id;

/* What a suspicion rests on. */
enum {
	CLASS_LEFT_IDLE,    /* a member left its CPU idle, though runnable */
	CLASS_IDLE_CPU,     /* a CPU idled with a member in its queue */
	CLASS_STACK,        /* a member left its CPU in the kernel's code for throttling */
	FIRST_HOLDUP_CLASS, /* plus a length_class(): a holdup ended at a refill */
	CLASS_COUNT = FIRST_HOLDUP_CLASS + LENGTH_COUNT,
};

/* A time in which a group had threads queued on a CPU and none ran, up to a refill. */
struct holdup {
	uint64_t end, start;
	uint32_t suspicion;
};

enum holdup_end { ENDED_NO_HOLDUP, ENDED_WITHOUT_REFILL, ENDED_AFTER_REFILL };

struct group_member {
	optional_id queue; /* the latest that it was in */
	bool is_waiting;
	enum holdup_end ending; /* when it left that queue to run */
	uint64_t ran_ns;        /* since it was last woken */
};

/* A zeroed one is empty. */
struct quotas {
	size_t kept;        /* each queue's latest holdups that are sure to be kept; 0 keeps all */
	bool knows_refills; /* every one of them is reported */
	struct refills refills;
	struct interner group_keys;
	VEC(struct quota_group) groups;
	VEC(struct group_queue) queues;
	VEC(struct queue_count) counts;
	VEC(struct group_member) members;          /* by thread */
	VEC(struct group_run) runs;                /* by CPU */
	struct int_map queue_places, count_places; /* by group and CPU */
	struct arena names;
};

void quotas_deinit(struct quotas *quotas);

/* The thread's cgroup as it is now, or else its process. */
group_id quotas_group(struct quotas *quotas, const struct thread *thread, thread_id id);

/* A prefetcher, whose context is the quotas. */
void quotas_prefetch(const void *context, thread_id thread);

/* What happens, in order of time. */
void quotas_enqueue(struct quotas *quotas, thread_id thread, group_id group, int32_t cpu,
                    bool is_woken, uint64_t time);
enum dequeuing { DEQUEUED_TO_RUN, DEQUEUED_BY_END, DEQUEUED_UNSEEN };
void quotas_dequeue(struct quotas *quotas, thread_id thread, enum dequeuing how, uint64_t time);
void quotas_begin_run(struct quotas *quotas, thread_id thread, group_id group, int32_t cpu,
                      uint64_t time);
/* Does nothing if no run has begun on that CPU. */
void quotas_end_run(struct quotas *quotas, int32_t cpu, bool is_runnable, uint64_t time);

/*
 * Takes a preemption whose stack shows throttling, or any long one. Where timers are not known, the
 * first of them to end tells of the refill.
 */
void quotas_note_stack(struct quotas *quotas, group_id id, int32_t cpu, struct window wait,
                       bool shows_throttling);
bool quotas_saw_stack(const struct quotas *quotas, group_id id);

/* The first holdup of a group from a CPU that ends after `time`, or NULL. */
const struct holdup *quotas_holdup_after(const struct quotas *quotas, group_id group, int32_t cpu,
                                         uint64_t time);

/* That of CLASS_LEFT_IDLE is sure to be confirmed. */
static inline uint32_t quotas_suspicion(group_id group, unsigned class)
{
	return group * CLASS_COUNT + class + 1;
}

/* Notes that a CPU chose to idle for so long, with a member of the group in its queue. */
void quotas_note_passing_over(struct quotas *quotas, group_id id, uint64_t start, uint64_t end);

/* Notes whether any quota was refilled between `start` and now, when a suspected wait is over. */
void quotas_note_release(struct quotas *quotas, uint32_t suspicion, uint64_t start);

/* Counts suspected time once for its group and CPU, however many threads it held back. */
void quotas_count(struct quotas *quotas, uint32_t suspicion, int32_t cpu, uint64_t start,
                  uint64_t end, bool is_selected);

struct scheduler;

/* Weighs the evidence, and lists the throttling. Call it after the last event. */
void quotas_finish(struct quotas *quotas, const struct capture_info *info,
                   const struct scheduler *scheduler, struct throttlings *throttlings);

/* Makes a share with a suspicion throttled, if that was confirmed. */
void quotas_settle(const struct quotas *quotas, struct runnable_share *share);
/* Whether that would find a suspicion to be throttling. */
bool quotas_confirm(const struct quotas *quotas, uint32_t suspicion);
