/* Distinct stacks of named frames, each with a weight: what folded text holds. */
#pragma once

#include "base/error.h"
#include "base/interner.h"

/* Billionths of the profile's unit, so that fractions and counts up to 2^64 both add exactly. */
typedef unsigned __int128 weight;
#define WEIGHT_ONE ((weight)1000000000)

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

/* A zeroed profile is empty. */
struct profile {
	struct interner names;               /* frames as they are spelt in folded text */
	struct interner paths;               /* arrays of name ids */
	VEC(struct profile_weights) weights; /* by path id */
	bool is_differential;
};

void profile_deinit(struct profile *profile);
void profile_add(struct profile *profile, struct path path, enum profile_column column,
                 weight amount);

static inline uint32_t profile_name(struct profile *profile, struct slice name)
{
	return intern(&profile->names, name);
}

static inline uint32_t profile_path_count(const struct profile *profile)
{
	return interner_count(&profile->paths);
}

static inline struct path profile_path(const struct profile *profile, uint32_t id)
{
	struct slice key = interner_key(&profile->paths, id);
	return (struct path){(const uint32_t *)key.data, key.length / sizeof(uint32_t)};
}

/* Folded time is in microseconds. */
static inline weight weight_of_ns(uint64_t ns)
{
	return ns * (WEIGHT_ONE / 1000);
}
