#include "base/profile.h"

void profile_deinit(struct profile *profile)
{
	interner_deinit(&profile->names);
	interner_deinit(&profile->paths);
	vec_deinit(&profile->weights);
	*profile = (struct profile){0};
}

void profile_add(struct profile *profile, struct path path, enum profile_column column,
                 weight amount)
{
	struct slice key = {(const char *)path.names, path.depth * sizeof *path.names};
	vec_slot(&profile->weights, intern(&profile->paths, key))->of[column] += amount;
}
