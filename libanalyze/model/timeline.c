#include "model/timeline.h"

const char *shade_name(unsigned shade)
{
	if (shade < STATE_COUNT)
		return state_name(shade);
	return shade == SHADE_THROTTLED ? "throttled" : "idle";
}

void timeline_deinit(struct timeline *timeline)
{
	VEC_EACH (track, &timeline->tracks) {
		vec_deinit(&track->slices);
		vec_deinit(&track->causes);
		vec_deinit(&track->throttled);
	}
	vec_deinit(&timeline->stacks);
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
