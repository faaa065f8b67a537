/* How every report words why a thread was runnable, and what to change. The text is printable. */
#pragma once

#include "base/buffer.h"
#include "model/runnable.h"

/* A path as people know it: "/api", "nginx.service", "pod 3f2a9c1e container 8d1b07aa52c4". */
void append_cgroup(struct buffer *line, const char *path);

/* Each name may be NULL, and each CPU UNKNOWN_ID. */
struct runnable_story {
	enum runnable_cause cause;
	enum throttle_evidence evidence;
	const char *front;
	const char *cgroup; /* with the limit; or of the thread in front, if that is another */
	int32_t cpu, idle_cpu;
};

/* "throttled by its cgroup's CPU limit", "shares CPU 1 with gzip while CPU 0 idles" */
void append_runnable_story(struct buffer *line, const struct runnable_story *story);

/* What usually cures it; NULL if nothing is known to. */
const char *runnable_cure(enum runnable_cause cause, enum throttle_evidence evidence);
#define INTERRUPT_CURE                                                                             \
	"steer the interrupts to other CPUs (smp_affinity, RPS), or move the thread away from "    \
	"them"
