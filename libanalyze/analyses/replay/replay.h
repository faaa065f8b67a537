/*
 * A replay has three stages. The cast is the work and the threads that it keeps step with. The
 * script turns their time into acts. A performance gives each act its changed length and plays all.
 */
#pragma once

#include "analyses/what_if.h"

enum part {
	PART_NONE,
	PART_SERVER, /* what it does for the cast is copied into their strands */
	PART_HELPER, /* it has a strand of its own */
	PART_WORK,   /* likewise, and its end counts */
};

/* A link makes one strand wait until another has come to some point. */
struct cue {
	uint64_t time;
	uint32_t link;
	bool is_signal;
};

struct cast {
	struct graph *graph;
	struct window asked, window; /* the latter is the part in which the work went on */
	struct member {
		enum part part;
		bool is_paced, has_cued_start;
		uint64_t end;
		VEC(struct cue) cues; /* until the script has them */
	} * of;                       /* by thread_id */
	VEC(thread_id) threads;       /* the work, and then its helpers */
	uint32_t work_count, link_count;
};

/* The work is the selection; or else the job of a diagnosis's victims; or with NULL the main job.
 */
void cast_init(struct cast *cast, struct graph *graph, struct window asked,
               const struct diagnosis *diagnosis);
/* Adds the helpers and the cues. */
void cast_complete(struct cast *cast);
void cast_deinit(struct cast *cast);

/* Its servers are known only once the script is written. */
static inline bool is_in_cast(const struct cast *cast, thread_id thread)
{
	return thread != NO_THREAD && cast->of[thread].part != PART_NONE;
}

enum act_sort {
	ACT_RUN,    /* needs a CPU for its length */
	ACT_DELAY,  /* takes its length */
	ACT_QUEUED, /* was a wait for a CPU, which the performance may find again instead */
	ACT_UNTIL,  /* ends no earlier than it did */
	ACT_FREE,   /* takes no time; a cue at its end may */
	ACT_SERVED, /* stands for what another thread did meanwhile; it is in no script */
	ACT_WAIT,
	ACT_SIGNAL,
};

/* How an edge of one of the cast is replayed. */
enum act_sort cast_treatment(const struct cast *cast, thread_id thread, const struct edge *edge);

struct act {
	uint64_t start, end; /* as recorded */
	thread_id thread;    /* whose time it was */
	uint32_t other;      /* a link; the thread in front on a CPU; a lock_id; or NO_ID */
	uint8_t sort, rule;
	bool is_pinned : 1, is_pause : 1;
};

struct strand {
	thread_id thread;
	uint32_t first, end; /* acts */
	uint64_t start_ns;   /* into the replay */
	bool is_work;
};

struct script {
	struct cast cast;
	VEC(struct act) acts;
	VEC(struct strand) strands;
	uint32_t machine_cpus, cpus; /* the latter are those that the cast may use */
	double others_cpus;          /* the part of them that other programs keep busy */
	/* By diagnosis: what each act lost to it. */
	VEC(struct losses {
		VEC(struct act_loss {
			uint32_t act;
			uint64_t ns;
		}) list;
	}) lost;
};

/* Needs a complete cast. False if there would be over `most_acts`. */
bool script_write(struct script *script, size_t most_acts);
void script_deinit(struct script *script);

/* Sets the three numbers of CPUs. `ns_on_cpu` is how long the cast ran on each. */
void script_count_cpus(struct script *script, const struct int_map *ns_on_cpu);

/* Fills `lost` for these diagnoses. */
void script_blame(struct script *script, const struct diagnosis *const *diagnoses, size_t count);

/* Whether a performance finds this wait for a CPU again, by sharing the CPUs. */
static inline bool is_found_again(const struct script *script, const struct act *act)
{
	return act->sort == ACT_QUEUED && is_in_cast(&script->cast, act->other) &&
	       (!act->is_pinned || script->cpus < script->machine_cpus);
}

/* The changed script. */
struct staging {
	double *ns; /* by act; a negative length cancels a wait */
	double cpus;
	bool has_more_servers, is_bound;
};

void stage_removal(const struct script *script, const struct diagnosis *diagnosis,
                   const struct losses *lost, struct staging *staging);
/* False if no stack of the capture has the function. */
bool stage_speedup(const struct script *script, struct speedup speedup, struct staging *staging);

/* Appends the functions in which the cast and those it waits behind spend most, heaviest first. */
struct function_list {
	VEC(const char *) names;
};
void list_heavy_functions(const struct script *script, struct function_list *heavy);

struct performance {
	double elapsed_ns, busy_ns; /* the former is 0 if the strands wait for each other */
	struct limit limit;
};

struct performance perform(const struct script *script, const struct staging *staging);
