/* A profile's frames, ranked by their weight. */
#pragma once

#include "model/frame_name.h"

/* In the order of the option's argument, "self|total". */
enum measure { MEASURE_SELF, MEASURE_TOTAL, MEASURE_COUNT };

struct ranked_frame {
	struct slice name; /* borrowed from the profile */
	/* A stack counts once in a total, however often the frame is in it. */
	weight of[MEASURE_COUNT];
	weight by_state[MEASURE_COUNT][STATE_COUNT];
};

enum relation { RELATION_ANY, RELATION_CALLERS, RELATION_CALLEES };

struct ranking {
	VEC(struct ranked_frame) frames; /* heaviest first; none has a total of zero */
	enum measure order;
	/* Waits all end in the scheduler, so their self weight may go to the code that waited. */
	bool credits_waiters, has_credited_waiters;
	struct ranked_frame all; /* the whole profile */
	enum relation relation;
	struct ranked_frame
		subject;       /* whose callers or callees they are; its name is the pattern */
	bool is_subject_regex; /* no frame has that very name */
	const char *unit;
};

static inline void ranking_deinit(struct ranking *ranking)
{
	vec_deinit(&ranking->frames);
}
