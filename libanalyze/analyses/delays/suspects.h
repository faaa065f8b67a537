/* Chooses the culprit among all that had a part in one cause. */
#pragma once

#include "analyses/delays/delays.h"

/* One thread at one stack, as it delayed one victim. */
struct suspect {
	struct suspect_key {
		uint32_t victim; /* the caller's number for it */
		thread_id thread, holder;
		stack_id stack;
		enum thread_state state;
		enum cause_evidence evidence;
	} key;
	struct root example;
	uint64_t ns, pinned_ns, maybe_throttled_ns;
};

struct suspects {
	VEC(const struct suspect *) list;
};

/* Fills in a cause that has its kind and its delay. It reorders and shortens `suspects`. */
void name_culprit(struct delays *delays, struct suspects *suspects, struct cause *cause,
                  struct arena *strings);
