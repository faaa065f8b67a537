/* Some runtimes park a thread in the same way for a lock as for work, so only they can tell. */
#pragma once

#include "analyses/graph/graph.h"

/* Adds a finding for each process whose parked threads could be in a deadlock. Returns if any. */
bool add_parked_threads(struct graph *graph);
