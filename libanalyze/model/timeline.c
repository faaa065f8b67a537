#include "model/timeline.h"

void timeline_deinit(struct timeline *timeline)
{
	VEC_EACH (track, &timeline->tracks)
		vec_deinit(&track->slices);
	vec_deinit(&timeline->tracks);
	*timeline = (struct timeline){0};
}

static bool covers(const struct timeline_track *track, uint64_t time)
{
	size_t count = track->slices.count;
	return count && track->slices.items[0].start <= time &&
	       time < track->slices.items[count - 1].end;
}

bool timeline_shows_wakeup(const struct timeline *timeline, const struct timeline_track *track,
                           const struct timeline_slice *slice)
{
	return slice->begins_at_wakeup && slice->waker != NO_THREAD &&
	       covers(track, slice->start) &&
	       covers(&timeline->tracks.items[slice->waker], slice->start);
}
