/* Which of a capture's events a CPU profile is made of. */
#pragma once

#include "base/error.h"
#include "model/capture_info.h"

/*
 * Finds the source that `name` means, or with no name a clock, else cycles, else the event with the
 * most samples. With no name, `ret` may be NULL.
 */
struct error *event_choose(const struct capture_info *info, const char *name, bool wants_time,
                           const struct event_source **ret);

/*
 * One event may be recorded once for each kind of core, or for user and for kernel code. `name` may
 * single out one of those.
 */
bool event_counts_as(const struct event_source *source, const struct event_source *chosen,
                     const char *name);

/* A sentence on the events that were taken and left; NULL if none was left. The caller frees it. */
char *event_describe_choice(const struct capture_info *info, const struct event_source *chosen);

/* What its periods count, as one word. The caller frees it. */
char *event_unit(const struct event_source *source);

/* The tracepoint that is most worth folding when there are no CPU samples, or NULL. */
const struct event_source *event_other_tracepoint(const struct capture_info *info);

/* Whether its periods are nanoseconds. */
bool event_is_clock(const struct event_source *source);
