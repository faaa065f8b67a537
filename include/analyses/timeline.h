/* The intervals of the selected threads, as a timeline. */
#pragma once

#include "analyses/query.h"
#include "model/timeline.h"

/* Fills an empty timeline. Its names belong to the trace. */
void timeline_build(const struct query *query, struct timeline *timeline);
