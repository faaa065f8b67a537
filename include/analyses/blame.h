/*
 * Follows the edges of a wait graph to their roots, exactly, and adds up who lost how much to what.
 * Diagnoses, requests and comparisons are groupings of these rows.
 */
#pragma once

#include "analyses/graph/graph.h"
#include "model/profile.h"

/* Roots with equal keys are one cause. Each member is a name, or stands for one. No padding. */
struct cause_key {
	const char
		*name; /* a cgroup or an interrupt's handler, in the trace's own string; or NULL */
	role_id role;  /* or program; NO_ID if there is none */
	stack_id site; /* a representative of SITE_CALLER, or NO_STACK */
	uint8_t kind;  /* CAUSE_CPU_CONTENTION stands for CAUSE_PINNED too */
	uint8_t rule;  /* or one that stands for several */
	uint8_t lock_kind;
	bool is_of_main_holder; /* of a lock, whose other holders are a cause of their own */
	uint16_t is_of_children;
	uint16_t is_in_own_process; /* the threads in front on a CPU */
};

struct blamed_cause {
	struct cause_key key;
	uint64_t ns;
	uint64_t pinned_ns;             /* the part in which another CPU idled */
	VEC(uint32_t) losses, suspects; /* indexes */
	uint64_t *brief_ns; /* by bucket, for all victims: parts too many for `in_time`; or NULL */

	/* Private. */
	uint32_t in_order; /* the first so many losses are in the order of their victims */
	thread_id highest_victim;
};

/* What one victim lost to one cause. */
struct loss {
	uint32_t cause;
	thread_id thread;
	uint64_t ns, count;
	uint64_t worst_ns;
	struct window worst; /* the wait or run in which it lost the most */

	/* Private. */
	uint64_t latest_ns, latest_start, lead_ns;
	thread_id lead;
};

/* A thread doing one thing at the root of a cause, and what that cost all victims. */
struct suspect {
	struct suspect_key {
		uint32_t cause;
		thread_id victim; /* in a request; otherwise NO_THREAD */
		thread_id thread; /* may be NO_THREAD */
		stack_id stack;
		uint32_t object;  /* the lock_id of a lock on the way, or else a device; or NO_ID */
		thread_id holder; /* of that lock, or NO_THREAD */
		thread_id origin; /* the client that it acted for, or NO_THREAD */
		uint8_t state, reason, rule, has_lock;
	} key;
	uint64_t ns;
	uint64_t samples; /* of the CPU, each counted once for every victim */
	/* Of waiting for a CPU. */
	uint64_t pinned_ns, maybe_throttled_ns;
	int16_t cpu, idle_cpu;
	enum throttle_evidence throttle_evidence;
};

enum { TIME_BUCKETS = 1024 };

struct timed_loss {
	uint32_t loss, bucket;
	uint64_t ns;
};

/* Zero it and set `graph`, and any of the next three members. */
struct blame {
	struct graph *graph;
	bool keeps_own_time; /* the victims' own running and sleeping, and every wait for a CPU */
	bool sums_ordinary;  /* even so, nobody is sought for a wait for a CPU that any machine has
	                      */
	struct window buckets; /* unless empty, `in_time` is filled for stalls */

	VEC(struct blamed_cause) causes;
	VEC(struct loss) losses;
	VEC(struct suspect) suspects;
	VEC(struct timed_loss) in_time;
	struct int_map via_ns; /* by cause and thread: the delay that reached a victim through it */

	/* Private. */
	struct interner cause_keys, suspect_keys;
	struct int_map loss_places;
	struct attribution *attribution;
};

void blame_deinit(struct blame *blame);

/*
 * Blames the time of some threads, by thread_id, in a window. A delay counts once: the time in
 * which one of them works for another is that other's.
 */
void blame_threads(struct blame *blame, const bool *is_victim, struct window window);

/*
 * Blames all of a thread's time in a request. If it serves others meanwhile, the request is
 * followed to its backend instead, and its times may be off by `rounding_ns`.
 */
void blame_request(struct blame *blame, thread_id thread, struct window time, bool is_shared,
                   uint64_t rounding_ns);

/* What one wait or run lost to one cause, and the thread that had the longest part of that. */
struct verdict {
	thread_id victim, culprit;
	struct window wait;
	enum cause_kind kind;
	uint64_t ns;
	const struct cause_key *key; /* it lasts for the call */
	uint64_t added_ns;           /* since the last delivery */
	uint32_t tag;                /* of the time that it is part of */
};

typedef void verdict_fn(void *context, const struct verdict *verdict);

/*
 * Blames each wait in some times on its own. A wait's sums may be delivered as they grow, and are
 * whole only after blame_end_verdicts(), which also frees the blame.
 */
void blame_begin_verdicts(struct blame *blame, struct graph *graph, verdict_fn *deliver,
                          void *context);
void blame_waits_in(struct blame *blame, thread_id thread, struct window time, uint32_t tag);
void blame_end_verdicts(struct blame *blame);

/* Sets `is_awaited` in the edges that any other thread's wait leads to. */
void blame_mark_awaited(struct graph *graph);

/* Names the culprit of a cause. Its strings are copied to `strings`; `count` sums all losses. */
struct cause blame_describe(struct blame *blame, uint32_t index, struct arena *strings);

/* The same for a part of a cause: its key, some of its suspects, and their sum. */
struct cause blame_describe_part(struct blame *blame, const struct blamed_cause *blamed,
                                 struct arena *strings);

/* The index in `blame` of the cause with this key, or NO_ID. */
static inline uint32_t blame_find(const struct blame *blame, const struct cause_key *key)
{
	return interner_find(&blame->cause_keys, BYTES_OF(*key));
}

struct line_builder;

/* Adds a line for each victim, cause, culprit and stack, with its time divided by `divisor`. */
void blame_fold(const struct blame *blame, uint64_t divisor, enum profile_column column,
                struct line_builder *builder);
