#include "frames/patterns.h"

static struct slice bare_name(struct slice name)
{
	static const char *const wrappers[] = {"x64_sys_",   "ia32_sys_",  "arm64_sys_",
	                                       "riscv_sys_", "s390x_sys_", "se_sys_",
	                                       "do_sys_"};
	name = slice_split(&name, '.');
	while (slice_starts_with(name, "_"))
		name = slice_from(name, 1);
	for (size_t i = 0; i < COUNT_OF(wrappers); i++)
		if (slice_starts_with(name, wrappers[i]))
			return slice_from(name, strlen(wrappers[i]) - strlen("sys_"));
	return name;
}

static bool matches(const char *pattern, struct slice name)
{
	size_t same = 0;
	while (same < name.length && pattern[same] && pattern[same] != '*' &&
	       pattern[same] == name.data[same])
		same++;
	return pattern[same] == '*' || (!pattern[same] && same == name.length);
}

const void *row_of_name(struct pattern_table table, struct slice name)
{
	name = bare_name(name);
	for (size_t i = 0; i < table.count; i++) {
		const void *row = (const char *)table.rows + i * table.row_size;
		if (matches(*(const char *const *)row, name))
			return row;
	}
	return NULL;
}

const void *row_of_frame(struct pattern_table table, const struct frame *frame,
                         struct pattern_cache *cache)
{
	if (!frame->function)
		return NULL;
	if (!cache)
		return row_of_name(table, slice_of(frame->function));
	struct cached_row *cached = vec_slot(&cache->by_frame, frame->id);
	if (!cached->is_known)
		*cached = (struct cached_row){row_of_name(table, slice_of(frame->function)), true};
	return cached->row;
}

void pattern_cache_deinit(struct pattern_cache *cache)
{
	vec_deinit(&cache->by_frame);
}
