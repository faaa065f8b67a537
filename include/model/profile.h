/* Distinct stacks of named frames, each with a weight: what folded text holds. */
#pragma once

#include "base/error.h"
#include "base/interner.h"
#include "base/weight.h"

/* A differential profile uses both columns, a plain one only the last. */
enum profile_column { COLUMN_BEFORE, COLUMN_AFTER, COLUMN_COUNT };

/* Outermost first. */
struct path {
	const uint32_t *names;
	uint32_t depth;
};

struct profile_weights {
	weight of[COLUMN_COUNT];
};

struct profile_line {
	uint32_t path;
	struct profile_weights weights;
};

/* A zeroed profile is empty. */
struct profile {
	struct interner names;               /* frames as they are spelt in folded text */
	struct interner paths;               /* arrays of name ids */
	VEC(struct profile_weights) weights; /* by path id */
	bool is_differential;
	bool is_from_drawing; /* another tool's, which hides suffixes and may turn <> into () */
	char *unit; /* "us", "samples", ...; NULL if unknown. Set it with profile_set_unit(). */
	bool keeps_order; /* set it while the profile is empty, to have `lines` filled */
	VEC(struct profile_line) lines; /* every addition, in order and unmerged */
};

void profile_deinit(struct profile *profile);
void profile_add(struct profile *profile, struct path path, enum profile_column column,
                 weight amount);
void profile_add_weights(struct profile *profile, struct path path, struct profile_weights weights);

enum { BATCH_SIZE = 32 };

/* Stacks on their way into a profile. A large one takes them faster in batches than one by one. */
struct path_batch {
	struct profile *profile;
	VEC(uint32_t) names; /* push a stack's names here, then end it */
	size_t count, ends[BATCH_SIZE];
	struct profile_weights weights[BATCH_SIZE];
};

void path_batch_deinit(struct path_batch *batch);
void path_batch_end_stack(struct path_batch *batch, struct profile_weights weights);

/* Call it after the last stack. */
void path_batch_flush(struct path_batch *batch);

/* Adds all of `other`'s stacks. */
void profile_merge(struct profile *profile, const struct profile *other);

/*
 * Likewise but faster, for profiles that keep no order. `other` is left empty, and `profile` keeps
 * all its memory, so this is not for adding up many profiles.
 */
void profile_absorb(struct profile *profile, struct profile *other);

/* Like profile_merge(), where `renamed` has the id in `profile` for each of `other`'s names. */
void profile_merge_renamed(struct profile *profile, const struct profile *other,
                           const uint32_t *renamed);

/* Copies `unit`, which may be NULL. */
void profile_set_unit(struct profile *profile, const char *unit);

struct profile_weights profile_total(const struct profile *profile);

static inline uint32_t profile_name(struct profile *profile, struct slice name)
{
	return intern(&profile->names, name);
}

/* Any text as one frame: `;` becomes `:`, and a line break a space. */
uint32_t profile_name_of_text(struct profile *profile, struct slice text);

static inline uint32_t profile_path_count(const struct profile *profile)
{
	return interner_count(&profile->paths);
}

static inline struct path profile_path(const struct profile *profile, uint32_t id)
{
	struct slice key = interner_key(&profile->paths, id);
	return (struct path){(const uint32_t *)key.data, key.length / sizeof(uint32_t)};
}

/* The first of the columns in use. */
static inline enum profile_column profile_first_column(const struct profile *profile)
{
	return profile->is_differential ? COLUMN_BEFORE : COLUMN_AFTER;
}
