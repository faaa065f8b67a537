#pragma once

#include <stdio.h>

#include "model/timeline.h"

/* A track per thread, in a file of bounded size. It needs the causes. */
void timeline_write_svg(FILE *out, const struct timeline *timeline);

/* Trace-event JSON, for Perfetto and Chromium: a slice per interval, and a flow per wakeup. It
 * needs the stacks. */
void timeline_write_trace(FILE *out, const struct timeline *timeline);
