/* Every interval of the selected threads, kept compactly and thread by thread. */
#pragma once

#include "base/vec.h"
#include "model/interval.h"

/* How a timeline colours time: by its thread_state, unless it is one of these. */
enum shade {
	SHADE_THROTTLED = STATE_COUNT,
	SHADE_IDLE, /* a wait with nothing to do */
	SHADE_COUNT,
};

/* A state's name, "throttled" or "idle". */
const char *shade_name(unsigned shade);

/* An interval, clipped to the selected time. */
struct timeline_slice {
	uint64_t start, end; /* may be equal */
	thread_id waker;     /* a track, or NO_THREAD */
	int16_t cpu;         /* or UNKNOWN_ID */
	uint8_t state;       /* a thread_state */
	uint8_t waker_kind : 3;
	bool begins_at_wakeup : 1;              /* `start` is the moment at which the waker acted */
	bool began_earlier : 1, ends_later : 1; /* than the selected time, or the capture */
};

static inline bool slice_is_cut(const struct timeline_slice *slice)
{
	return slice->began_earlier || slice->ends_later;
}

/* Why a thread was off CPU in a slice. */
struct slice_cause {
	const char *reason; /* NULL if there is none */
	thread_id front;    /* the track that had its CPU for the longest, or NO_THREAD */
	uint32_t stack;     /* an index into the timeline's stacks */
	uint64_t throttled_ns;
	/* With a blame: the kind of cause that has most of the slice, or NULL; and its culprit. */
	const char *kind;
	thread_id culprit;
};

/* It lies within one slice. */
struct throttled_period {
	uint64_t start, end;
	const char *cgroup; /* may be NULL */
};

struct timeline_track {
	int32_t pid, tid, global_tid; /* each may be UNKNOWN_ID */
	const char *name;
	bool is_selected;                  /* other tracks are there to be named as wakers */
	VEC(struct timeline_slice) slices; /* in order, without gaps; empty unless selected */

	VEC(struct slice_cause) causes; /* by slice */
	VEC(struct throttled_period) throttled;
};

/* A zeroed timeline is empty. */
struct timeline {
	VEC(struct timeline_track) tracks; /* by thread_id */
	uint64_t start, end;               /* of all slices */
	VEC(struct stack) stacks;          /* with TIMELINE_STACKS; the first has no frames */
};

void timeline_deinit(struct timeline *timeline);

/* Whether a slice of `track` begins with a wakeup by another track, and both have a slice just
 * then.
 */
bool timeline_shows_wakeup(const struct timeline *timeline, const struct timeline_track *track,
                           const struct timeline_slice *slice);
