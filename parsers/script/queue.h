/*
 * The events that have been read but not yet delivered. perf prints a loss where it ends, so the
 * queue is what lets us announce it where it begins: after its CPU's last record.
 */
#pragma once

#include "base/int_map.h"
#include "translator.h"

enum { QUEUE_LENGTH = 1 << 17 };

struct queued_event {
	struct text_event text;
	uint32_t hole; /* the distance to the LOST event that belongs right after this one, or 0 */
};

struct queue {
	VEC(struct queued_event) ring;
	uint64_t head, tail; /* events are numbered from 0 */

	/* The number of the latest event, plus 1. Threads stand in for CPUs that were not printed.
	 */
	VEC(uint64_t) latest_on_cpu;
	struct int_map latest_of_thread;

	VEC(struct event) due; /* LOST events to deliver first */
	struct text_event announced;
	uint64_t time; /* of the last event delivered; 0 before the first */
};

void queue_deinit(struct queue *queue);

static inline bool queue_is_full(const struct queue *queue)
{
	return queue->tail - queue->head == QUEUE_LENGTH;
}

/* The place for the next event. queue_push() adds what has been put there. */
struct text_event *queue_vacancy(struct queue *queue);
void queue_push(struct queue *queue);

/* NULL if the queue is empty. The event lasts until the next call of any of these. */
struct text_event *queue_pop(struct queue *queue);
