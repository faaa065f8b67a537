#include "base/timeline.h"

void timeline_deinit(struct timeline *timeline)
{
	VEC_EACH (lane, &timeline->lanes)
		vec_deinit(&lane->slices);
	vec_deinit(&timeline->lanes);
	*timeline = (struct timeline){0};
}

static bool covers(const struct timeline_lane *lane, uint64_t time)
{
	size_t count = lane->slices.count;
	return count && lane->slices.items[0].start <= time &&
	       time < lane->slices.items[count - 1].end;
}

bool timeline_shows_wakeup(const struct timeline *timeline, const struct timeline_lane *lane,
                           const struct timeline_slice *slice)
{
	return slice->begins_at_wakeup && slice->waker != NO_THREAD && covers(lane, slice->start) &&
	       covers(&timeline->lanes.items[slice->waker], slice->start);
}
