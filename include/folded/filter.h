/* Choosing and rewriting the stacks of a profile. */
#pragma once

#include "frames/renames.h"
#include "model/profile.h"

/* A pattern matches a frame by its name, with or without the suffix. */
struct patterns {
	VEC(struct pattern {
		regex_t *regex;
		bool spans_frames; /* it has ";", ".*" or ".+", so it is tried on whole stacks too
		                    */
	}) list;
};

void patterns_deinit(struct patterns *patterns);
struct error *patterns_add(struct patterns *patterns, const char *text);
bool patterns_match_frame(const struct patterns *patterns, struct slice name);

/* The steps apply in the order of the fields. A zeroed filter changes nothing. */
struct filter {
	struct patterns keep, drop; /* whole stacks */
	struct patterns focus;      /* the outermost match becomes the root */
	struct patterns prune;      /* the outermost match loses its callees, but not its state */
	struct patterns drop_frames;
	bool drops_kernel, drops_states;
	struct renames renames; /* a frame that is left without a name is taken out */
	bool merges_threads, masks_hex;
	bool collapses_recursion;
};

/* Cycles of up to this many frames count as recursion. */
enum { LONGEST_CYCLE = 16 };

void filter_deinit(struct filter *filter);

/* A stack that loses all of its frames keeps its weight, under "[dropped]". */
void filter_apply(const struct filter *filter, struct profile *profile);

/* Fails if a total would pass WEIGHT_MAX. */
struct error *profile_scale(struct profile *profile, weight factor);
