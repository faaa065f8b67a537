/* Every interval of the selected threads, kept compactly and thread by thread. */
#pragma once

#include "base/interval.h"
#include "base/vec.h"

/* An interval, clipped to the selected time. */
struct timeline_slice {
	uint64_t start, end; /* may be equal */
	thread_id waker;     /* a lane, or NO_THREAD */
	int16_t cpu;         /* or UNKNOWN_ID */
	uint8_t state;       /* a thread_state */
	uint8_t waker_kind : 2;
	bool begins_at_wakeup : 1; /* `start` is the moment at which the waker acted */
};

struct timeline_lane {
	int32_t pid, tid, global_tid; /* each may be UNKNOWN_ID */
	const char *name;
	bool is_selected;                  /* other lanes are there to be named as wakers */
	VEC(struct timeline_slice) slices; /* in order, without gaps; empty unless selected */
};

/* A zeroed timeline is empty. */
struct timeline {
	VEC(struct timeline_lane) lanes; /* by thread_id */
	uint64_t start, end;             /* of all slices */
};

void timeline_deinit(struct timeline *timeline);

/* Whether a slice of `lane` begins with a wakeup by another lane, and both have a slice just then.
 */
bool timeline_shows_wakeup(const struct timeline *timeline, const struct timeline_lane *lane,
                           const struct timeline_slice *slice);
