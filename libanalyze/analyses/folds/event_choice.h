/* Which of a capture's events a CPU profile is made of. */
#pragma once

#include "base/error.h"
#include "model/capture_info.h"

/*
 * Finds the source that `name` means, or with no name the first fit one, preferring one that
 * measures time if `wants_time`. With no name, `ret` may be NULL.
 */
struct error *event_choose(const struct capture_info *info, const char *name, bool wants_time,
                           const struct event_source **ret);

/* A hybrid processor records one event once for each kind of core. `name` may single out one. */
bool event_counts_as(const struct event_source *source, const struct event_source *chosen,
                     const char *name);

/* Whether its periods are nanoseconds. */
bool event_is_clock(const struct event_source *source);
