/* Follows a thread's time to its root causes, across locks, replies and children. */
#pragma once

#include "analyses/delays/parties.h"
#include "analyses/lock_index.h"
#include "analyses/query.h"
#include "model/cause.h"

/* All that the history of a trace needs for this. */
#define DELAYS_HISTORY (HISTORY_CPUS | HISTORY_LOCK_WAITS)

struct delays {
	struct query *query;
	struct history *history;
	struct parties parties;
	struct lock_index *locks;

	/* Private. */
	struct int_map hung_waits; /* by the id of the wait */
	int64_t credit;            /* slices that may still be visited one by one */
};

void delays_init(struct delays *delays, struct query *query);
void delays_deinit(struct delays *delays);

/* What a thread was doing in a slice, seen from its own side. */
enum sense {
	SENSE_RUNNING,
	SENSE_RUNNABLE,
	SENSE_LOCK,
	SENSE_STALL,       /* on a disk, for memory, or stopped */
	SENSE_UNEXPLAINED, /* uninterruptible, and no stack says why */
	SENSE_REPLY,       /* from a thread of this machine */
	SENSE_CHILD,       /* for a process or thread to end */
	SENSE_REMOTE,      /* on a socket, for something that the capture cannot see */
	SENSE_KERNEL_WORK, /* the time that some call takes, such as a grace period of RCU */
	SENSE_UNCERTAIN,
	SENSE_IDLE, /* for work, or for its own timer */
};

/* A wait for a lock may cover part of the slice only, and is not looked for here. */
enum sense delays_sense(struct delays *delays, const struct time_slice *slice);

/* The thread that a wait was for, or NO_THREAD. One that never ended is for whoever answered last.
 */
thread_id delays_awaited(struct delays *delays, const struct time_slice *slice);

/* A part of a victim's time, and its cause. */
struct root {
	enum cause_kind kind; /* CAUSE_CPU_CONTENTION stands for CAUSE_PINNED too */
	enum cause_evidence evidence;
	uint64_t ns;
	enum sense sense; /* of the victim at the time */
	bool is_idle;     /* it queued behind a thread that had nothing to do either */

	/* Where the chain ends, and whom that blames. They differ for a thread in front. */
	struct time_slice slice;
	thread_id culprit;      /* may be NO_THREAD */
	stack_id release_stack; /* where a holder let go, or NO_STACK */

	lock_id lock; /* the innermost on the way, or NO_ID */
	thread_id holder;
	const char *handler;         /* of interrupts */
	struct runnable_share share; /* if the chain ends runnable */
};

typedef void root_fn(void *context, const struct root *root);

/* Whose waits are followed. */
enum following {
	FOLLOW_NEEDS,  /* those for locks, replies and children */
	FOLLOW_WAKERS, /* all that a thread ended: the victim is in the middle of a request */
};

/*
 * Delivers roots that add up to `ns`, which is the slice's length unless it stands for others too.
 * The work is linear in the history: when chains grow too long, moments of them stand for all.
 */
void delays_explain(struct delays *delays, const struct time_slice *slice, uint64_t ns,
                    enum following following, root_fn *deliver, void *context);

/*
 * The same for a victim that serves several requests at once. It follows the chain of wakeups that
 * led to the end of `time`, on that slice's thread, whatever else the victim did meanwhile.
 */
void delays_explain_shared(struct delays *delays, thread_id victim, const struct time_slice *time,
                           root_fn *deliver, void *context);
