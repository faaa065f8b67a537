/* The events of another recording, for tools whose command line is not perf's. */
#pragma once

#include "base/interner.h"
#include "model/capture_info.h"

/* Adds the tracepoints that were recorded and that we read, then the events that are needed. */
void add_needed_events(struct interner *events, const struct capture_info *info, unsigned needs);
