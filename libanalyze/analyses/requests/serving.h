/* Which of a server's threads served a request, where the log does not say. */
#pragma once

#include "analyses/requests.h"

/* What the log would call a thread: UNKNOWN_ID if it has no ids. False if it cannot have served. */
bool logged_id_of(const struct query *query, const struct request_log *log, thread_id thread,
                  int32_t *id);

/* Such a thread cannot have logged the request. */
bool slept_throughout(struct history *history, const struct request *request, uint64_t rounding_ns);

struct unassigned_request {
	struct request request;
	int32_t id;   /* as logged */
	unsigned fit; /* of the best thread so far; 0 at first */
};

struct unassigned_requests {
	VEC(struct unassigned_request) list;
};

static inline void unassigned_requests_deinit(struct unassigned_requests *unassigned)
{
	vec_deinit(&unassigned->list);
}

/* Sorts them, and sets their threads: NO_THREAD where none fits, or several fit as well. */
void find_serving_threads(const struct query *query, const struct request_log *log,
                          uint64_t rounding_ns, struct unassigned_requests *unassigned);
