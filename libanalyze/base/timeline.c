#include "base/timeline.h"

void timeline_deinit(struct timeline *timeline)
{
	VEC_EACH (lane, &timeline->lanes)
		vec_deinit(&lane->slices);
	vec_deinit(&timeline->lanes);
	*timeline = (struct timeline){0};
}
