/* How long some work would take after a change. Its strings belong to the report that holds it. */
#pragma once

#include "base/vec.h"
#include "model/cause.h"

/* The work whose time counts, as it was recorded and as it replays with nothing changed. */
struct baseline {
	const char *name;
	uint32_t threads, cpus;
	uint64_t start, elapsed_ns, replayed_ns;
	uint64_t busy_ns;  /* summed over its threads, without their pauses */
	bool is_faithful;  /* the two times agree well enough for predictions */
	bool is_ongoing;   /* it had not ended when the time examined did */
	bool is_from_part; /* only a part was replayed, and the busy times are of that part */
	bool is_paced;     /* a clock, or somebody who was not recorded, says when it has work */
};

/* What takes the most time on the longest chain of a replay. */
struct limit {
	enum limit_sort { LIMIT_RUNNING, LIMIT_CPUS, LIMIT_SCHEDULE, LIMIT_WAIT } sort;
	enum wait_rule rule; /* of LIMIT_WAIT */
	uint32_t thread;     /* in the capture's history */
	const char *comm;
};

struct prediction {
	struct baseline work;        /* its `elapsed_ns` is 0 if nothing was predicted */
	const char *change;          /* as options: "--remove 1 --cpus 4" */
	const struct cause *removed; /* if that is the whole change, in what-if; else NULL */
	uint64_t predicted_ns, busy_ns;
	bool is_bound;      /* the gain is an upper limit */
	bool spares_others; /* a removed cause delayed none of this work */
	struct limit limit;
};

struct forecast {
	struct baseline work;
	VEC(struct prediction) predictions; /* by falling gain */
	bool is_ranking;
};

/* Whether the work's busy time gains much more than its elapsed time, which pauses fill up. */
static inline bool prediction_gains_latency(const struct prediction *prediction)
{
	double busy = 1 - (double)prediction->busy_ns / (double)MAX(prediction->work.busy_ns, 1),
	       elapsed = 1 - (double)prediction->predicted_ns / (double)prediction->work.elapsed_ns;
	return prediction->work.is_paced && busy > 0.1 && busy > 2 * elapsed;
}
