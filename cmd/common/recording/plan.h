/* From what the user asks for to the options of `perf record`. */
#pragma once

#include "../options.h"
#include "model/findings.h"
#include "probes.h"

enum call_graph { CALL_GRAPH_AUTO, CALL_GRAPH_FP, CALL_GRAPH_DWARF, CALL_GRAPH_NONE };

struct recording_request {
	bool whole_machine;
	VEC(uint32_t) pids;
	const struct string_list *command; /* may be empty */
	const char *output;
	unsigned extra_needs; /* the NEED_ bits of --for */
	bool is_light;
	enum call_graph call_graph; /* a plan takes auto for fp */
	uint64_t dump_size;         /* 0 for the usual */
	uint64_t buffer_size;       /* for all CPUs together; 0 leaves the choice to the plan */
	bool is_ring;               /* new events overwrite the oldest in the buffers */
	uint64_t ring_ns;           /* what the ring is to hold, if its size is not given */
	const char *pressure; /* the file of /proc/pressure that ends the recording, or NULL */
	uint64_t pressure_ns; /* of stall within two seconds */
	struct user_probes probes;
};

struct recording_plan {
	unsigned needs;
	struct words options;   /* those that supply the needs */
	struct buffer left_out; /* the options that this machine lacks */
	unsigned unmet_needs;
	bool has_tracepoints, compresses, takes_orders;
	uint64_t buffer_size; /* for each CPU; 0 leaves it to perf */
	double ring_rate;     /* bytes a second on the busiest CPU, if measured beforehand */
};

void recording_plan_deinit(struct recording_plan *plan);

/* With `asks_perf`, options that this machine lacks are left out. Nothing is recorded. */
struct error *recording_plan_init(struct recording_plan *plan,
                                  const struct recording_request *request, bool asks_perf,
                                  bool has_tracepoints);

/* Fails unless perf may record. Shrinks the buffers if they may not be so large. */
struct error *recording_plan_try(struct recording_plan *plan,
                                 const struct recording_request *request);

/* perf's line, up to its target. */
struct words recording_options(const struct recording_plan *plan,
                               const struct recording_request *request, const char *output);

/* The line with which a user could record by hand. */
struct words recording_command(const struct recording_plan *plan,
                               const struct recording_request *request);
