#include "filters.h"

static struct error *option_stack_pattern(const struct option_spec *spec, const char *value,
                                          void *target)
{
	return patterns_add(target, value);
}

static struct error *option_frame_pattern(const struct option_spec *spec, const char *value,
                                          void *target)
{
	if (strchr(value, ';'))
		return error_usage("'%s' is matched against one frame, which has no ';'", value);
	return patterns_add(target, value);
}

static struct error *option_rename(const struct option_spec *spec, const char *value, void *target)
{
	const char *equals = strrchr(value, '=');
	if (!equals || equals == value)
		return error_usage("'%s' is not REGEX=TEXT", value);
	if (strpbrk(value, ";\r\n"))
		return error_usage("'%s' renames one frame, which has no ';' or line break", value);
	AUTO_FREE char *pattern = string_copy(slice_between(value, equals));
	return renames_add(target, pattern, equals + 1);
}

#define AT(field) offsetof(struct filter, field)
const struct option_spec filter_options[] = {
	{0, "keep", "REGEX", option_stack_pattern, AT(keep),
         "keep only stacks with a matching frame"},
	{0, "drop", "REGEX", option_stack_pattern, AT(drop), "drop stacks with a matching frame"},
	{0, "focus", "REGEX", option_frame_pattern, AT(focus),
         "re-root stacks at their outermost matching frame, and drop the others"},
	{0, "prune", "REGEX", option_frame_pattern, AT(prune),
         "fold a matching frame's callees into it"},
	{0, "drop-frames", "REGEX", option_frame_pattern, AT(drop_frames),
         "take matching frames out of their stacks"},
	{'U', "user-only", NULL, option_flag, AT(drops_kernel), "take out the frames marked _[k]"},
	{0, "ignore-state", NULL, option_flag, AT(drops_states), "take out the state frames"},
	{0, "rename", "REGEX=TEXT", option_rename, AT(renames),
         "replace each match in a frame's name; \\1 is the first group"},
	{0, "merge-threads", NULL, option_flag, AT(merges_threads),
         "take the numbers out of root frames: worker-3 becomes worker"},
	{'s', "strip-hex", NULL, option_flag, AT(masks_hex),
         "mask hex numbers: 0x7f3a becomes 0x..."},
	{0, "collapse-recursion", NULL, option_flag, AT(collapses_recursion),
         "keep one turn of each repeated frame or cycle"},
	{0},
};

struct error *check_filtered(const struct profile *profile)
{
	if (profile_path_count(profile))
		return NULL;
	return error_new("no stack matches the selection");
}
