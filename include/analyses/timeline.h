/* The intervals of the selected threads, as a timeline. */
#pragma once

#include "analyses/query.h"
#include "model/timeline.h"

/* Each includes those before it. */
enum timeline_detail {
	TIMELINE_STATES,
	TIMELINE_CAUSES, /* the history needs HISTORY_CPUS */
	TIMELINE_STACKS,
};

/* Fills an empty timeline. Its names belong to the trace. */
void timeline_build(const struct query *query, enum timeline_detail detail,
                    struct timeline *timeline);
