#include "base/capture_info.h"

void capture_info_deinit(struct capture_info *info)
{
	vec_deinit(&info->command_line);
	vec_deinit(&info->sources);
	vec_deinit(&info->build_ids);
	vec_deinit(&info->named_frames);
	arena_deinit(&info->strings);
}

const struct event_source *capture_source(const struct capture_info *info, enum event_kind kind)
{
	VEC_EACH (source, &info->sources)
		if (source->kind == kind && !source->is_dummy)
			return source;
	return NULL;
}
