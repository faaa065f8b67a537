#pragma once

#include <stdio.h>

#include "model/timeline.h"

/* A track per thread. The size depends on the number of tracks, which is bounded, and not on time.
 */
void timeline_write_svg(FILE *out, const struct timeline *timeline);

/* Trace-event JSON, for Perfetto and Chromium: a slice per interval, and a flow per wakeup. */
void timeline_write_trace(FILE *out, const struct timeline *timeline);
