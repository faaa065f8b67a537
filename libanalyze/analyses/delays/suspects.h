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
	/* Of its first root, or for the CPUs its last pinned one. There may be millions of these.
	 */
	const struct past_interval *interval; /* where the chain ends; may be NULL */
	const char *handler, *throttled_cgroup;
	thread_id last_thread; /* whose interval that is */
	lock_id lock;
	int16_t cpu, idle_cpu;
	enum cause_kind kind : 8;
	enum throttle_evidence throttle_evidence : 8;
	uint64_t ns, pinned_ns, maybe_throttled_ns;
};

struct suspects {
	VEC(const struct suspect *) list;
};

/* Fills in a cause that has its kind and its delay. It reorders and shortens `suspects`. */
void name_culprit(struct delays *delays, struct suspects *suspects, struct cause *cause,
                  struct arena *strings);
