/* Works out what `capture_info` says from all that is known of a recording. */
#pragma once

#include "recording.h"

/* Fills in the sources, and binds each tracepoint to its format. May be repeated. */
void describe_events(struct recording *recording);

/* Call it once the first samples have been scanned. */
void describe_scope(struct recording *recording);
