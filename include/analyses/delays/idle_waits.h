/* Tells the waits in which a thread had nothing to do, and kept nobody waiting. */
#pragma once

#include "analyses/delays/delays.h"

struct idle_waits {
	struct delays *delays;
	/* By thread and stack: how long it slept there, and how long others waited for that. */
	struct int_map asleep_ns, awaited_ns;
	struct int_map pooled_ns; /* likewise: behind a lock's holder that waited for work */
	struct time_slice slice;  /* being explained */
};

void idle_waits_init(struct idle_waits *idle, struct delays *delays);
void idle_waits_deinit(struct idle_waits *idle);

/* An idle wait's wake-up latency is idle too, unless it is a good part of the wait. */
bool idle_waits_have(struct idle_waits *idle, const struct time_slice *slice);
