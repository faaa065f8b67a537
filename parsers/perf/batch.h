/* Decoded events in time order, packed to travel from the worker's cache to the analysis's. */
#pragma once

#include <stddef.h>

#include "format.h"
#include "model/event.h"
#include "run_store.h"

enum {
	BATCH_BYTES = 96 << 10,
	/* One record's event, stack and copied addresses always fit in this. */
	BATCH_RESERVE = 2 * MAX_RECORD_SIZE,
	EVENT_HEAD_SIZE = offsetof(struct event, switch_record),
};

#define EVENT_SIZE_WITH(member) (EVENT_HEAD_SIZE + sizeof((struct event *)0)->member)

struct batch {
	size_t count;
	char *free; /* in `bytes` */

	/* Runs that ended in this batch. Events point into them, so they go when it is refilled. */
	struct spent_runs spent;

	uint64_t lost_records; /* known when it was filled */
	struct error *error;   /* follows the events */
	bool is_last;

	const struct event *events[BATCH_BYTES / EVENT_HEAD_SIZE + 1];
	_Alignas(uint64_t) char bytes[BATCH_BYTES + BATCH_RESERVE];
};

static inline bool batch_is_full(const struct batch *batch)
{
	return batch->free >= batch->bytes + BATCH_BYTES;
}

/* Room for a part of the current record's event. */
static inline void *batch_take(struct batch *batch, size_t size)
{
	void *room = batch->free;
	batch->free += (size + sizeof(uint64_t) - 1) & -sizeof(uint64_t);
	return room;
}

/* An event of `size` bytes that says nothing yet. It counts once it is pushed. */
static inline struct event *batch_begin_event(struct batch *batch, size_t size, uint64_t time,
                                              int32_t cpu)
{
	struct event *event = batch_take(batch, size);
	event->source = 0;
	event->time = time;
	event->cpu = cpu;
	event->pid = event->tid = event->global_tid = UNKNOWN_ID;
	event->comm = slice_of("");
	event->context = CONTEXT_UNKNOWN;
	event->cgroup = NO_CGROUP;
	event->period = 1;
	event->stack = &empty_stack;
	return event;
}

static inline void batch_push(struct batch *batch, const struct event *event)
{
	batch->events[batch->count++] = event;
}
