/* When each CPU idled for long, and when the machine had any CPU to spare. */
#pragma once

#include "base/text.h"
#include "base/vec.h"
#include "model/interval.h"

/* A shorter idle time says nothing about throttling, and is not kept. */
#define SHORTEST_IDLE_SPAN_NS (500 * NS_PER_US)

struct idle_span {
	uint64_t end, start; /* `end` is NO_TIME while it lasts */
	thread_id
		leaver; /* the thread that left the CPU idle though it was runnable, or NO_THREAD */
};

/* A zeroed one is empty. */
struct idleness {
	size_t kept; /* the latest entries of each list that are sure to be kept; 0 keeps all */
	VEC(struct cpu_idleness {
		VEC(struct idle_span) spans;
		uint32_t place; /* in `idle_cpus`, plus one; 0 while it is busy */
	}) cpus;
	VEC(int32_t) idle_cpus;
	VEC(struct spare_change {
		uint64_t time;
		uint64_t spare_ns; /* before `time`, since the capture began */
		int32_t idle_cpu;  /* one that idles from `time` on, or UNKNOWN_ID */
	}) changes;
	size_t hint;
};

void idleness_deinit(struct idleness *idleness);

/* Times never decrease. Ending what has not begun does nothing. */
void idleness_begin(struct idleness *idleness, int32_t cpu, uint64_t time, thread_id leaver);
void idleness_end(struct idleness *idleness, int32_t cpu, uint64_t time);

struct idle_spans {
	const struct idle_span *items;
	size_t count;
};

/* Those of a CPU that overlap a time. */
struct idle_spans idleness_spans(const struct idleness *idleness, int32_t cpu, uint64_t from,
                                 uint64_t to);

struct spare_time {
	uint64_t ns;
	int32_t idle_cpu; /* one of those that idled, unless `ns` is 0 */
};

/* The part of a time in which at least one CPU idled. */
struct spare_time idleness_spare(struct idleness *idleness, uint64_t from, uint64_t to);
