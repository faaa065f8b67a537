/* Weighs each runnable interval as evidence of throttling, and counts it for its cgroup and CPU. */
#pragma once

#include "trace/cpus/cpu_log.h"

/* Call it right after cpu_log_init(), since other observers of intervals rely on it. */
void throttle_count_observe(struct cpu_log *log);
