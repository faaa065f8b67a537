/* Pairs the issues of block requests with their completions. */
#pragma once

#include "base/int_map.h"
#include "base/vec.h"
#include "model/interval.h"

struct block_request {
	uint64_t start, end;
	uint32_t device;  /* major << 20 | minor */
	thread_id issuer; /* NO_THREAD if it was an interrupt, or was not recorded */
	int32_t cpu;      /* of the issue, or UNKNOWN_ID */
	bool is_complete; /* both ends were recorded, and nothing was lost between */
};

/* Set the first two members and zero the rest. */
struct block_tracker {
	void (*deliver)(void *context, const struct block_request *request);
	void *context;

	struct int_map device_numbers;
	VEC(struct int_map) pending; /* by device number: from a position to a slot */
	VEC(struct block_slot) slots;
	VEC(uint32_t) free_slots;
	uint64_t lost_until;
};

void block_tracker_deinit(struct block_tracker *tracker);

/* Takes every event. `current` is the thread that it ran in. */
void block_tracker_feed(struct block_tracker *tracker, const struct event *event,
                        thread_id current);

/* Delivers the requests that are still in flight, as incomplete ones. */
void block_tracker_finish(struct block_tracker *tracker, uint64_t end);
