/* What wait-hist reports: one kind of duration, as a histogram per group. */
#pragma once

#include "base/histogram.h"
#include "base/interner.h"

/* Of the saved form. It rises only when an older reader would misread a file. */
enum { DISTRIBUTION_VERSION = 1 };
#define DISTRIBUTION_FORMAT "wait-hist"

#define QUANTITY_NAMES "woken|preempted|runnable|blocked|offcpu|running|block-io"
enum quantity {
	OF_WOKEN,
	OF_PREEMPTED,
	OF_RUNNABLE,
	OF_BLOCKED,
	OF_OFFCPU,
	OF_RUNNING,
	OF_BLOCK_IO,
	QUANTITY_COUNT,
};

#define GROUPING_NAMES "none|comm|tid|cpu|reason|device|cgroup"
enum grouping { BY_NONE, BY_COMM, BY_TID, BY_CPU, BY_REASON, BY_DEVICE, BY_CGROUP, GROUPING_COUNT };

extern const char *const quantity_names[QUANTITY_COUNT];
extern const char *const grouping_names[GROUPING_COUNT];

/* When and to whom a duration happened. */
struct incident {
	uint64_t start_ns;
	int32_t pid, tid, cpu;   /* each may be UNKNOWN_ID */
	const char *comm, *host; /* printable; each may be NULL */
};

struct group {
	const char *key;            /* printable */
	const char *comm;           /* with BY_TID, where it is part of the identity; else NULL */
	struct histogram histogram; /* of the complete durations */
	struct incident worst;      /* of the histogram's maximum, if it has one */
	uint64_t censored;          /* durations whose length is not known */
	uint64_t censored_max_ns;   /* one of those is known to have lasted this long */
};

/* A zeroed one is empty. */
struct distribution {
	enum quantity of;
	enum grouping by;
	VEC(struct group) groups;
	struct group all; /* their sum */
	struct interner identities, names;
};

void distribution_deinit(struct distribution *distribution);

/*
 * Adds `part` to the group with its key and comm, copying its names. The result does not depend on
 * the order of the calls. Counts must stay within 64 bits.
 */
void distribution_add(struct distribution *distribution, const struct group *part);

/* Orders the groups by falling total. Nothing may be added afterwards. */
void distribution_sort(struct distribution *distribution);
