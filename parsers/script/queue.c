#include "queue.h"

void queue_deinit(struct queue *queue)
{
	vec_deinit(&queue->ring);
	vec_deinit(&queue->latest_on_cpu);
	int_map_deinit(&queue->latest_of_thread);
	vec_deinit(&queue->due);
}

static struct queued_event *numbered(struct queue *queue, uint64_t number)
{
	return &queue->ring.items[number % QUEUE_LENGTH];
}

struct text_event *queue_vacancy(struct queue *queue)
{
	return &vec_slot(&queue->ring, queue->tail % QUEUE_LENGTH)->text;
}

/* Returns what it replaces. */
static uint64_t note_latest(struct queue *queue, const struct event *event)
{
	uint64_t previous;
	if (event->cpu == UNKNOWN_ID) {
		previous = int_map_get(&queue->latest_of_thread, event->tid);
		int_map_set(&queue->latest_of_thread, event->tid, queue->tail + 1);
	} else {
		uint64_t *latest = vec_slot(&queue->latest_on_cpu, event->cpu);
		previous = *latest;
		*latest = queue->tail + 1;
	}
	return previous;
}

void queue_push(struct queue *queue)
{
	struct queued_event *added = numbered(queue, queue->tail);
	const struct event *event = &added->text.event;
	added->hole = 0;
	uint64_t previous = event->time == NO_TIME ? 0 : note_latest(queue, event);
	if (event->kind == EVENT_LOST && previous > queue->head)
		numbered(queue, previous - 1)->hole = queue->tail + 1 - previous;
	else if (event->kind == EVENT_LOST)
		vec_push(&queue->due, *event);
	queue->tail++;
}

/* A hole that was open from the start begins with the first timed event. */
static struct text_event *announce_hole(struct queue *queue, uint64_t time)
{
	queue->announced.event = queue->due.items[--queue->due.count];
	queue->announced.event.time = time;
	return &queue->announced;
}

struct text_event *queue_pop(struct queue *queue)
{
	while (queue->head < queue->tail) {
		struct queued_event *next = numbered(queue, queue->head);
		uint64_t time = next->text.event.time;
		if (time != NO_TIME && !queue->time)
			queue->time = time;
		if (queue->due.count && (queue->time || next->text.event.kind == EVENT_LOST))
			return announce_hole(queue, queue->time ?: time);

		if (time != NO_TIME)
			queue->time = time;
		if (next->hole)
			vec_push(&queue->due,
			         numbered(queue, queue->head + next->hole)->text.event);
		queue->head++;
		if (next->text.event.kind != EVENT_LOST)
			return &next->text;
	}
	return NULL;
}
