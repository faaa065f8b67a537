#include "model/profile.h"

void profile_deinit(struct profile *profile)
{
	interner_deinit(&profile->names);
	interner_deinit(&profile->paths);
	vec_deinit(&profile->weights);
	vec_deinit(&profile->lines);
	free(profile->unit);
	*profile = (struct profile){0};
}

static struct slice key_of(struct path path)
{
	return (struct slice){(const char *)path.names, path.depth * sizeof *path.names};
}

static void add_to_path(struct profile *profile, uint32_t id, struct profile_weights weights)
{
	struct profile_weights *sum = vec_slot(&profile->weights, id);
	for (int column = 0; column < COLUMN_COUNT; column++)
		sum->of[column] += weights.of[column];
	if (profile->keeps_order)
		vec_push(&profile->lines, (struct profile_line){id, weights});
}

void profile_add_weights(struct profile *profile, struct path path, struct profile_weights weights)
{
	add_to_path(profile, intern(&profile->paths, key_of(path)), weights);
}

void profile_add(struct profile *profile, struct path path, enum profile_column column,
                 weight amount)
{
	struct profile_weights weights = {0};
	weights.of[column] = amount;
	profile_add_weights(profile, path, weights);
}

void path_batch_deinit(struct path_batch *batch)
{
	vec_deinit(&batch->names);
}

void path_batch_end_stack(struct path_batch *batch, struct profile_weights weights)
{
	batch->ends[batch->count] = batch->names.count;
	batch->weights[batch->count] = weights;
	if (++batch->count == BATCH_SIZE)
		path_batch_flush(batch);
}

void path_batch_flush(struct path_batch *batch)
{
	struct slice keys[BATCH_SIZE] = {0};
	uint32_t ids[BATCH_SIZE];
	for (size_t i = 0, start = 0; i < batch->count; start = batch->ends[i++])
		keys[i] = key_of((struct path){batch->names.items + start, batch->ends[i] - start});
	intern_all(&batch->profile->paths, keys, batch->count, ids);
	for (size_t i = 0; i < batch->count; i++)
		add_to_path(batch->profile, ids[i], batch->weights[i]);
	batch->count = batch->names.count = 0;
}

/* The id in `profile` of each of `other`'s names. The caller frees it. */
static uint32_t *import_names(struct profile *profile, const struct profile *other)
{
	uint32_t *renamed = NEW_ARRAY(uint32_t, interner_count(&other->names));
	for (uint32_t name = 0; name < interner_count(&other->names); name++)
		renamed[name] = profile_name(profile, interner_key(&other->names, name));
	return renamed;
}

void profile_merge(struct profile *profile, const struct profile *other)
{
	AUTO_FREE uint32_t *renamed = import_names(profile, other);
	profile_merge_renamed(profile, other, renamed);
}

void profile_absorb(struct profile *profile, struct profile *other)
{
	AUTO_FREE uint32_t *renamed = import_names(profile, other);
	uint32_t count = profile_path_count(other);
	for (uint32_t id = 0; id < count; id++) {
		struct path path = profile_path(other, id);
		uint32_t *names = (uint32_t *)path.names;
		for (uint32_t level = 0; level < path.depth; level++)
			names[level] = renamed[names[level]];
	}
	AUTO_FREE uint32_t *ids = NEW_ARRAY(uint32_t, count);
	interner_absorb(&profile->paths, &other->paths, ids);
	for (uint32_t id = 0; id < count; id++)
		add_to_path(profile, ids[id], other->weights.items[id]);
	profile_deinit(other);
}

void profile_merge_renamed(struct profile *profile, const struct profile *other,
                           const uint32_t *renamed)
{
	SCOPED(path_batch) batch = {.profile = profile};
	size_t count = other->keeps_order ? other->lines.count : profile_path_count(other);
	for (size_t i = 0; i < count; i++) {
		struct profile_line line =
			other->keeps_order ? other->lines.items[i]
					   : (struct profile_line){i, other->weights.items[i]};
		struct path path = profile_path(other, line.path);
		vec_reserve(&batch.names, batch.names.count + path.depth);
		for (uint32_t level = 0; level < path.depth; level++)
			batch.names.items[batch.names.count++] = renamed[path.names[level]];
		path_batch_end_stack(&batch, line.weights);
	}
	path_batch_flush(&batch);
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
