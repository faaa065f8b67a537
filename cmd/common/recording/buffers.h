/* The size of perf's buffers: bytes for each CPU, always a power of two. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

uint64_t cpu_count(void);

/* Enough to ride out a burst, without taking much of the machine's memory. */
uint64_t buffer_size_wanted(bool has_stack_dumps);

/* The largest that keeps all CPUs' buffers within `total`; 0 if that is too small to be of use. */
uint64_t buffer_size_within(uint64_t total);

/* The smallest that holds `bytes`, unless all CPUs' would take more than an eighth of the memory.
 */
uint64_t buffer_size_to_hold(uint64_t bytes);

/* The largest that a user without CAP_IPC_LOCK may lock in memory. */
uint64_t buffer_size_unprivileged(void);

/* The size to try when `refused` could not be locked; 0 if none is left. */
uint64_t buffer_size_below(uint64_t refused);
