/* What every capture parser promises of its events. */
#pragma once

#include <assert.h>

#include "parsers/capture.h"

/* `check` adds the parser's own promises. `latest` is the highest time so far. */
static inline struct error *check_events(struct capture *capture,
                                         void (*check)(const struct capture_info *info,
                                                       const struct event *event, uint64_t latest))
{
	uint64_t latest = 0;
	for (;;) {
		const struct event *event;
		TRY(capture->next(capture, &event));
		if (!event)
			return NULL;
		assert(event->cpu >= UNKNOWN_ID && event->cpu < MAX_CPUS);
		assert(!event_is_sample(event->kind) ||
		       event->source < capture->info.sources.count);
		assert(event->time >= latest);
		latest = event->time == NO_TIME ? latest : event->time;
		check(&capture->info, event, latest);
	}
}

static inline void check_named_frames(const struct capture_info *info,
                                      const struct raw_stack *stack)
{
	for (uint32_t i = 0; i < stack->kernel.count; i++)
		assert(stack->kernel.items[i] < info->named_frames.count);
	for (uint32_t i = 0; i < stack->user.count; i++)
		assert(stack->user.items[i] < info->named_frames.count);
}
