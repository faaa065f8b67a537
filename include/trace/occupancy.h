/* Who was on each CPU, and when. */
#pragma once

#include "base/vec.h"
#include "model/interval.h"

/* An occupant's time on a CPU. It lasts until the next one starts. */
struct stay {
	uint64_t start;
	thread_id thread; /* IDLE_THREAD if the CPU idled, NO_THREAD if that is unknown */
	int32_t priority; /* the most urgent that it was seen with; or UNKNOWN_PRIORITY */
};

/* A zeroed one is empty. */
struct occupancy {
	VEC(struct cpu_history {
		VEC(struct stay) stays;
		size_t hint; /* where the last search ended */
	}) cpus;
	size_t kept;          /* each CPU's latest stays that are sure to be kept; 0 keeps all */
	struct window wanted; /* if it is set, stays outside it are kept only while they last */
};

void occupancy_deinit(struct occupancy *occupancy);

/* Says who is on `cpu` from `time` on. Times never decrease. */
void occupancy_note(struct occupancy *occupancy, int32_t cpu, uint64_t time, thread_id thread);

struct stays {
	const struct stay *items;
	size_t count;
};

/* NULL if the CPU has not been seen. */
static inline struct stay *occupancy_latest(const struct occupancy *occupancy, int32_t cpu)
{
	const struct cpu_history *history =
		(size_t)cpu < occupancy->cpus.count ? &occupancy->cpus.items[cpu] : NULL;
	return history && history->stays.count ? &history->stays.items[history->stays.count - 1]
	                                       : NULL;
}

/* Those that overlap a time. The first starts late if the CPU had not been seen by `from`. */
struct stays occupancy_between(struct occupancy *occupancy, int32_t cpu, uint64_t from,
                               uint64_t to);

static inline bool stay_is_of_thread(const struct stay *stay)
{
	return stay->thread < IDLE_THREAD;
}
