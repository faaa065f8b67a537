/*
 * What this machine lets perf record. Only perf can tell: it may have capabilities that we lack,
 * and it checks both its own features and the kernel's.
 */
#pragma once

#include "process.h"

/* Whether perf and the kernel know these options of `perf record`. Nothing is recorded. */
bool perf_accepts(const struct words *options);

/* Fails, with the cure, unless perf is installed, and sees tracepoints if it was built to. */
struct error *perf_check_installed(bool *has_tracepoints);

/*
 * Traces a process of a few milliseconds, with buffers of `buffer_size` bytes for each CPU, or
 * perf's default for 0. Fails with the cure.
 */
struct error *perf_check_permitted(uint64_t buffer_size, bool has_tracepoints);

/* The line of a failed perf's output that best says why. */
struct slice perf_complaint(const struct buffer *output);
