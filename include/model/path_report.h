/* What some threads were ultimately waiting for. It lasts as long as its trace and its finder. */
#pragma once

#include "base/vec.h"
#include "model/activity.h"
#include "model/runnable.h"

/* Why a path stops at a blocked thread. */
enum path_end {
	PATH_NOT_BLOCKED,
	PATH_INTERRUPT,
	PATH_UNKNOWN_WAKER,
	PATH_UNRECORDED_WAKER, /* the waker is known, but not what it was doing */
	PATH_REPEATED_THREAD,
	PATH_STILL_WAITING,
};

/* A longer path keeps its first nodes and its last, with a gap between. */
enum { MAX_PATH_DEPTH = 128 };
#define PATH_GAP_FRAME "[more threads]"
#define NO_NODE UINT32_MAX

/* Paths form a tree, in which each node waits for its children. */
struct path_node {
	struct activity activity;
	uint64_t ns;       /* of the path that ends here */
	const char *waker; /* the name of an unrecorded or repeated waker */
	uint32_t parent;   /* NO_NODE for a selected thread itself */
	enum path_end end;
	enum runnable_cause cause; /* where it ends runnable */
	bool is_gap;
};

/* All paths that end in the same way. */
struct path_cause {
	struct actor actor;
	uint64_t ns;
	uint32_t main_node; /* the end of the heaviest whose route is known */
};

/* Runnable time with one cause, behind one thread. */
struct cpu_occupant {
	struct actor actor;    /* nobody, unless the cause is a thread in front */
	struct call_site site; /* what that was mostly running */
	const char *cgroup;    /* its own, or the one that was throttled; may be NULL */
	enum runnable_cause cause;
	enum throttle_evidence evidence;
	uint64_t ns;
	uint64_t idle_cpu_ns; /* the part in which another CPU idled */
	int32_t cpu, idle_cpu;
};

struct cgroup_in_front {
	const char *cgroup;
	uint64_t ns;
};

/* The paths that end in threads of one name, whatever those were doing. */
struct path_share {
	const char *comm;
	uint64_t ns;
};

struct explanation {
	uint64_t ns; /* which the nodes, the causes and the states each add up to */
	uint64_t state_ns[STATE_COUNT];
	VEC(struct path_node) nodes;
	VEC(struct path_cause) causes;       /* heaviest first */
	VEC(struct path_share) shares;       /* heaviest first */
	VEC(struct cpu_occupant) occupants;  /* heaviest first; they add up to the runnable time */
	VEC(struct cgroup_in_front) cgroups; /* heaviest first */
	struct runnable_split runnable;
	struct interruption interruption; /* of the running time */
};

struct explained_wait {
	struct activity activity; /* at its switch-out */
	uint64_t start;
	struct explanation explanation;
};

struct path_thread {
	struct actor actor;
	uint64_t span_ns;
};

/* A zeroed report is empty. */
struct path_report {
	VEC(struct path_thread) threads;
	bool is_by_wait;
	struct explanation whole;         /* unless by wait */
	VEC(struct explained_wait) waits; /* longest first */
};

void path_report_deinit(struct path_report *report);

/* Lists the nodes from a selected thread down to `last`, and returns their number. */
uint32_t explanation_route(const struct explanation *explanation, uint32_t last,
                           const struct path_node *route[static MAX_PATH_DEPTH]);
