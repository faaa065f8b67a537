#include "sched/block_io.h"

struct block_slot {
	struct block_request request;
	uint32_t sectors_left;
	bool is_used;
};

void block_tracker_deinit(struct block_tracker *tracker)
{
	int_map_deinit(&tracker->device_numbers);
	VEC_EACH (pending, &tracker->pending)
		int_map_deinit(pending);
	vec_deinit(&tracker->pending);
	vec_deinit(&tracker->slots);
	vec_deinit(&tracker->free_slots);
}

static struct int_map *pending_on(struct block_tracker *tracker, uint32_t device)
{
	return vec_slot(&tracker->pending, int_map_place(&tracker->device_numbers, device));
}

/*
 * The events carry no request id, so a request is known by its next sector. One without data, such
 * as a flush, has no sector and is known by its operation, at a position that no disk reaches.
 */
static uint64_t position_of(const struct event *event)
{
	if (event->block.sector_count)
		return event->block.sector;
	return UINT64_MAX - (event->block.rwbs.length ? (uint8_t)event->block.rwbs.data[0] : 0);
}

static void release(struct block_tracker *tracker, uint32_t index, uint64_t end, bool is_complete)
{
	struct block_slot *slot = &tracker->slots.items[index];
	slot->request.end = end;
	slot->request.is_complete = is_complete;
	slot->is_used = false;
	tracker->deliver(tracker->context, &slot->request);
	vec_push(&tracker->free_slots, index);
}

static uint32_t take_slot(struct block_tracker *tracker)
{
	if (tracker->free_slots.count)
		return tracker->free_slots.items[--tracker->free_slots.count];
	vec_push(&tracker->slots, (struct block_slot){0});
	return tracker->slots.count - 1;
}

/* A request that was waiting at `position` can no longer be told from the new one. */
static void place(struct block_tracker *tracker, struct int_map *pending, uint64_t position,
                  uint32_t index, uint64_t now)
{
	uint32_t displaced = int_map_id(pending, position);
	if (displaced != NO_ID)
		release(tracker, displaced, now, false);
	int_map_set_id(pending, position, index);
}

static void on_issue(struct block_tracker *tracker, const struct event *event, thread_id current)
{
	struct int_map *pending = pending_on(tracker, event->block.device);
	uint64_t position = position_of(event);
	uint32_t found = int_map_id(pending, position);

	/* The driver handed it back, so the device's time starts again. */
	bool is_requeued = found != NO_ID && event->block.sector_count &&
	                   tracker->slots.items[found].sectors_left == event->block.sector_count;
	uint32_t index = is_requeued ? found : take_slot(tracker);
	if (!is_requeued)
		place(tracker, pending, position, index, event->time);

	bool in_interrupt = event->context == CONTEXT_HARDIRQ || event->context == CONTEXT_SOFTIRQ;
	tracker->slots.items[index] = (struct block_slot){
		.request = {.start = event->time,
	                    .device = event->block.device,
	                    .issuer = in_interrupt ? NO_THREAD : current,
	                    .cpu = event->cpu},
		.sectors_left = event->block.sector_count,
		.is_used = true,
	};
}

static void on_stray_completion(struct block_tracker *tracker, const struct event *event)
{
	/* A write that needed a flush completes a second time, without data. */
	if (!event->block.sector_count)
		return;
	struct block_request request = {.start = event->time,
	                                .end = event->time,
	                                .device = event->block.device,
	                                .issuer = NO_THREAD,
	                                .cpu = UNKNOWN_ID};
	tracker->deliver(tracker->context, &request);
}

static void on_completion(struct block_tracker *tracker, const struct event *event)
{
	struct int_map *pending = pending_on(tracker, event->block.device);
	uint64_t position = position_of(event);
	uint32_t found = int_map_id(pending, position);
	if (found == NO_ID) {
		on_stray_completion(tracker, event);
		return;
	}
	int_map_set_id(pending, position, NO_ID);

	struct block_slot *slot = &tracker->slots.items[found];
	uint32_t done = event->block.sector_count;
	if (done < slot->sectors_left) {
		slot->sectors_left -= done;
		place(tracker, pending, position + done, found, event->time);
	} else {
		release(tracker, found, event->time, slot->request.start >= tracker->lost_until);
	}
}

void block_tracker_feed(struct block_tracker *tracker, const struct event *event, thread_id current)
{
	if (event->time == NO_TIME)
		return;
	if (event->kind == EVENT_BLOCK_ISSUE)
		on_issue(tracker, event, current);
	else if (event->kind == EVENT_BLOCK_COMPLETE)
		on_completion(tracker, event);
	else if (event->kind == EVENT_LOST)
		tracker->lost_until = MAX(tracker->lost_until, event->lost.until);
}

void block_tracker_finish(struct block_tracker *tracker, uint64_t end)
{
	for (uint32_t index = 0; index < tracker->slots.count; index++)
		if (tracker->slots.items[index].is_used)
			release(tracker, index, end, false);
}
