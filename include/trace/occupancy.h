/* Who was on each CPU, and so who kept a runnable thread off it. */
#pragma once

#include "model/path_report.h"
#include "trace/history.h"

/* A zeroed one is empty. */
struct occupancy {
	VEC(struct cpu_history {
		VEC(struct stay {
			uint64_t start;
			thread_id thread; /* NO_THREAD if idle or unknown */
		}) stays;
		size_t hint;
	}) cpus;
	VEC(uint64_t) ns;       /* charged so far, by thread_id */
	VEC(thread_id) charged; /* the threads with any */
	uint64_t nobodys_ns;
};

void occupancy_deinit(struct occupancy *occupancy);
void occupancy_follow(struct occupancy *occupancy, const struct trace *trace,
                      const struct event *event);

struct stays {
	const struct stay *items;
	size_t count;
};

/* Those that overlap a time, on a CPU that has been seen. */
struct stays occupancy_between(struct occupancy *occupancy, int32_t cpu, uint64_t from,
                               uint64_t to);

/* Charges a runnable slice, `times` over, to whoever had the CPU. */
void occupancy_charge(struct occupancy *occupancy, const struct history *history,
                      const struct time_slice *slice, uint64_t times);

/* Moves what was charged so far to the explanation. */
void occupancy_report(struct occupancy *occupancy, const struct trace *trace,
                      struct explanation *explanation);
