/* Counts and ranks requests, in linear time. */
#pragma once

#include "analyses/requests.h"

/* Marks those that overlap on one thread, and returns their number. It reorders the list. */
uint64_t mark_shared_requests(struct requests *requests, size_t thread_count);

/* Fills the report's `all` and `labels`. */
void measure_requests(const struct requests *requests, struct request_report *report);

/* The durations that so many requests, and one more, stay within. `ranks` rise. */
void durations_at_ranks(const struct requests *requests, const size_t *ranks, size_t count,
                        uint64_t *ns);
