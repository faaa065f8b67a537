/*
 * An event loop hands a request on and turns to others, so its own waits say little about that
 * request. The server that it woke near the start, and that was done near the end, says more.
 */
#pragma once

#include "analyses/requests.h"

/* That server and its time, without an interval; NO_THREAD unless it fills half of the request. */
struct time_slice find_service(struct delays *delays, const struct request *request,
                               uint64_t rounding_ns);
