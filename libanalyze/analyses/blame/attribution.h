/* What the files of the attribution share. */
#pragma once

#include "analyses/blame.h"
#include "trace/foresight.h"

/* What a walk carries down from the victim. It has no padding. */
struct context {
	uint32_t cause; /* of the innermost contention on the way, which takes all but stalls; or
	                   NO_ID */
	/* Whom that blames, and where, once the walk has gone on beyond it; else NO_THREAD. */
	thread_id blamed;
	stack_id stack; /* or else where a holder let go, for want of CPU samples */
	lock_id lock;   /* the innermost on the way, or NO_ID */
	thread_id holder;
	int16_t priority; /* the most urgent among those that wait for a lock */
	uint8_t rule;     /* of that contention */
	uint8_t flags;
};

enum context_flag {
	IS_AWAITED = 1,        /* some thread waits for a reply, a lock or its turn */
	IS_OF_CHILDREN = 2,    /* the victim waits for a child... */
	SKIPS_STALLS = 4,      /* ...which is the victim of its own stalls */
	IS_REQUEST = 8,        /* whatever the victim waits for, it needs */
	IS_BEHIND_READER = 16, /* its input is piling up, so the reader is not idle */
};

/* The first threads between a victim and a root, and then NO_THREAD. */
struct via {
	thread_id threads[3];
};

/* One wait or run of a victim. */
struct sufferer {
	thread_id thread;
	struct via via;
	struct window wait;
	uint32_t tag; /* for its verdicts */
};

/* A time in which a victim waits behind a thread, or behind whoever holds a lock. */
struct demand {
	uint64_t start, end;
	thread_id thread;   /* or NO_THREAD */
	uint32_t lock_wait; /* the id of any indexed_wait in the same queue, or NO_ID */
	uint32_t context;   /* interned, without its lock */
	lock_id lock;       /* which the first of a crowd names for all */
	struct sufferer sufferer;
};

/* The suspect of a part of some time, and the length of that part. */
struct lead {
	thread_id thread;
	uint64_t ns;
};

struct attribution {
	struct blame *blame;
	struct graph *graph;
	VEC(struct level) levels;
	bool *is_on_path; /* by thread_id */
	/* By thread_id: the last cause and suspect that it was the root of. The next are mostly the
	 * same. */
	struct last_root {
		struct cause_key cause_key;
		struct suspect_key suspect_key;
		uint32_t cause, suspect;
		bool has_cause, has_suspect;
	} * last_roots;
	VEC(struct runnable_share) shares; /* of the wait in hand */
	struct foresight *foresight;       /* of the victims' own waits; may be NULL */
	struct addition {
		uint64_t *sum, ns;
	} due[16]; /* to buckets; made by the end of blame_threads() */
	size_t additions;
	bool marks_awaited;
	verdict_fn *deliver; /* may be NULL */
	void *receiver;
	thread_id requester; /* whose request is being walked, or NO_THREAD */

	/* Time goes to one sufferer, or if that is NULL to so many of a crowd. */
	const struct sufferer *sufferer;
	uint64_t crowd_size;

	struct interner contexts;
	VEC(struct demand) demands;
	/* By cause: what one of the crowd that waited all along would have lost, at each time. */
	VEC(struct running_total {
		VEC(struct total_at {
			uint64_t time;
			uint64_t ns;
			struct lead lead;
		}) totals;
	}) of_cause;
	VEC(uint32_t) crowd_causes; /* those with any */
	uint64_t crowd_time;        /* the end of the time being walked */
};

/* Walks a step of the sufferer. Contention is left as a demand, for settle_demands(). */
void walk_step(struct attribution *attribution, const struct step *step, struct context context);
/* Walks part of a demand for the whole crowd. */
void walk_demand(struct attribution *attribution, const struct demand *demand,
                 struct context context, uint64_t from, uint64_t to);
void settle_demands(struct attribution *attribution);

/* The cause that a contention edge begins, behind `on`. */
uint32_t cause_of_contention(struct blame *blame, enum wait_rule rule, thread_id on, lock_id lock);
/* A shorter wait for a CPU is charged as ordinary, with nobody in front. */
uint64_t least_divided_ns(const struct blame *blame, thread_id thread, bool is_in_contention);
/* Charges a step that leads no further. */
void charge_root(struct attribution *attribution, const struct step *step,
                 const struct context *context, const struct via *via);
/* Charges a time in which the context's thread is not known, or not recorded. */
void charge_unseen(struct attribution *attribution, thread_id thread, uint64_t ns,
                   const struct context *context, const struct via *via);

void add_loss(struct blame *blame, uint32_t cause, const struct sufferer *sufferer,
              const struct via *via, uint64_t ns, struct lead lead);
void add_to_crowd(struct attribution *attribution, uint32_t cause, struct lead lead);
