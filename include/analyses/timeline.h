/* The intervals of the selected threads, as a timeline. */
#pragma once

#include "analyses/query.h"
#include "model/timeline.h"

/* Each includes those before it. */
enum timeline_detail {
	TIMELINE_CAUSES, /* the history needs HISTORY_CPUS */
	TIMELINE_STACKS,
};

/* Fills an empty timeline. Its names belong to the trace. */
void timeline_build(const struct query *query, enum timeline_detail detail,
                    struct timeline *timeline);

struct graph;

/* Gives each wait of a timeline that has causes its kind and its culprit. */
void timeline_add_blame(struct graph *graph, struct timeline *timeline);
