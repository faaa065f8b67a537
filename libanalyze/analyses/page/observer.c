#include "analyses/page.h"

/* After this many losses, the last one grows to cover the rest. */
enum { MAX_LOSSES = 2000 };

static const struct {
	enum quantity of;
	enum grouping by;
} measures[PAGE_DISTRIBUTIONS] = {
	{OF_RUNNABLE, BY_COMM}, {OF_BLOCKED, BY_REASON}, {OF_BLOCK_IO, BY_DEVICE}};

void page_observer_deinit(struct page_observer *observer)
{
	for (int i = 0; i < PAGE_DISTRIBUTIONS; i++)
		durations_destroy(MOVE(observer->durations[i]));
}

static void on_interval(void *context, const struct interval *interval)
{
	struct page_observer *observer = context;
	for (int i = 0; i < PAGE_DISTRIBUTIONS; i++)
		if (measures[i].of != OF_BLOCK_IO)
			durations_add_interval(observer->durations[i], interval);
}

static void add_loss(struct page *page, const struct event *event)
{
	if (page->losses.count < MAX_LOSSES) {
		vec_push(&page->losses,
		         (struct page_loss){event->time, event->lost.until, event->cpu});
		return;
	}
	struct page_loss *last = &page->losses.items[MAX_LOSSES - 1];
	*last = (struct page_loss){last->start, MAX(last->end, event->lost.until), UNKNOWN_ID};
}

static void on_event(void *context, const struct event *event, thread_id current, stack_id stack)
{
	struct page_observer *observer = context;
	if (event->kind == EVENT_LOST && event->time != NO_TIME)
		add_loss(observer->page, event);
	for (int i = 0; i < PAGE_DISTRIBUTIONS; i++)
		if (measures[i].of == OF_BLOCK_IO)
			durations_add_event(observer->durations[i], event, current);
}

void page_observe(struct page_observer *observer, struct trace *trace)
{
	for (int i = 0; i < PAGE_DISTRIBUTIONS; i++)
		observer->durations[i] = durations_create(trace, measures[i].of, measures[i].by);
	trace_observe(trace, (struct observer){0, on_interval, on_event, observer});
}

void page_observer_finish(struct page_observer *observer)
{
	for (int i = 0; i < PAGE_DISTRIBUTIONS; i++) {
		struct distribution *distribution = &observer->page->distributions[i];
		*distribution = (struct distribution){.of = measures[i].of, .by = measures[i].by};
		struct error *lack = durations_finish(observer->durations[i], distribution);
		if (lack) {
			error_destroy(lack);
			distribution_deinit(distribution);
			*distribution = (struct distribution){0};
		}
		distribution_sort(distribution);
	}
}
