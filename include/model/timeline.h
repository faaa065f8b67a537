/* Every interval of the selected threads, kept compactly and thread by thread. */
#pragma once

#include "base/vec.h"
#include "model/interval.h"

/* An interval, clipped to the selected time. */
struct timeline_slice {
	uint64_t start, end; /* may be equal */
	thread_id waker;     /* a track, or NO_THREAD */
	int16_t cpu;         /* or UNKNOWN_ID */
	uint8_t state;       /* a thread_state */
	uint8_t waker_kind : 3;
	bool begins_at_wakeup : 1; /* `start` is the moment at which the waker acted */
};

struct timeline_track {
	int32_t pid, tid, global_tid; /* each may be UNKNOWN_ID */
	const char *name;
	bool is_selected;                  /* other tracks are there to be named as wakers */
	VEC(struct timeline_slice) slices; /* in order, without gaps; empty unless selected */
};

/* A zeroed timeline is empty. */
struct timeline {
	VEC(struct timeline_track) tracks; /* by thread_id */
	uint64_t start, end;               /* of all slices */
};

void timeline_deinit(struct timeline *timeline);

/* Whether a slice of `track` begins with a wakeup by another track, and both have a slice just
 * then.
 */
bool timeline_shows_wakeup(const struct timeline *timeline, const struct timeline_track *track,
                           const struct timeline_slice *slice);
