#include "base/profile.h"

void profile_deinit(struct profile *profile)
{
	interner_deinit(&profile->names);
	interner_deinit(&profile->paths);
	vec_deinit(&profile->weights);
	vec_deinit(&profile->lines);
	free(profile->unit);
	*profile = (struct profile){0};
}

void profile_add_weights(struct profile *profile, struct path path, struct profile_weights weights)
{
	struct slice key = {(const char *)path.names, path.depth * sizeof *path.names};
	uint32_t id = intern(&profile->paths, key);
	struct profile_weights *sum = vec_slot(&profile->weights, id);
	for (int column = 0; column < COLUMN_COUNT; column++)
		sum->of[column] += weights.of[column];
	if (profile->keeps_order)
		vec_push(&profile->lines, (struct profile_line){id, weights});
}

void profile_add(struct profile *profile, struct path path, enum profile_column column,
                 weight amount)
{
	struct profile_weights weights = {0};
	weights.of[column] = amount;
	profile_add_weights(profile, path, weights);
}

void profile_merge(struct profile *profile, const struct profile *other)
{
	AUTO_FREE uint32_t *renamed = NEW_ARRAY(uint32_t, interner_count(&other->names));
	for (uint32_t name = 0; name < interner_count(&other->names); name++)
		renamed[name] = profile_name(profile, interner_key(&other->names, name));

	AUTO_VEC VEC(uint32_t) names = {0};
	size_t count = other->keeps_order ? other->lines.count : profile_path_count(other);
	for (size_t i = 0; i < count; i++) {
		struct profile_line line =
			other->keeps_order ? other->lines.items[i]
					   : (struct profile_line){i, other->weights.items[i]};
		struct path path = profile_path(other, line.path);
		vec_reserve(&names, path.depth);
		for (uint32_t level = 0; level < path.depth; level++)
			names.items[level] = renamed[path.names[level]];
		profile_add_weights(profile, (struct path){names.items, path.depth}, line.weights);
	}
}

void profile_set_unit(struct profile *profile, const char *unit)
{
	char *copy = unit ? string_copy(slice_of(unit)) : NULL;
	free(profile->unit);
	profile->unit = copy;
}

struct profile_weights profile_total(const struct profile *profile)
{
	struct profile_weights total = {0};
	VEC_EACH (weights, &profile->weights)
		for (int column = 0; column < COLUMN_COUNT; column++)
			total.of[column] += weights->of[column];
	return total;
}

uint32_t profile_name_of_text(struct profile *profile, struct slice text)
{
	AUTO_FREE char *name = string_copy(text);
	for (size_t i = 0; i < text.length; i++) {
		if (name[i] == ';')
			name[i] = ':';
		else if (name[i] == '\n' || name[i] == '\r')
			name[i] = ' ';
	}
	return profile_name(profile, (struct slice){name, text.length});
}
