#pragma once

#include "analyses/work.h"

/* The threads of one work, as one capture has them. */
struct crew {
	struct graph *graph;
	struct measurements *measurements;
	bool *is_member; /* by thread_id */
	thread_id head;
	role_id program;      /* of `head` */
	bool is_chosen;       /* by the user, and not one of a machine's programs */
	uint64_t *stalled_ns; /* by thread_id: how long it stalled the clients and jobs of other
	                         crews */
};

/* The work's own program has no name, as two builds of it may have two. */
const char *crew_role_name(const struct crew *crew, role_id role);

/* Divides the blame of a crew into the parts of its work. */
void add_parts(const struct crew *crew, struct blame *blame, struct work *work);
