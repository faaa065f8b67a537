#include "parse_ahead.h"

enum { ENTRIES_PER_BATCH = 1024 };

struct entry_batch {
	size_t count;
	struct parsed_entry items[ENTRIES_PER_BATCH];
};

static bool parse_event(struct ftrace_sources *sources, struct parsed_entry *parsed)
{
	parsed->source_id = ftrace_sources_find(sources, parsed->entry.name);
	if (parsed->source_id == NO_ID || parsed->entry.heading.time == NO_TIME)
		return false;
	parsed->source = sources->list.items[parsed->source_id];
	return !parsed->source.type ||
	       ftrace_parse_payload(parsed->source.type, parsed->entry.body, &parsed->values);
}

static bool fill_batch(void *context, size_t slot)
{
	struct parse_ahead *ahead = context;
	struct entry_batch *batch = ahead->batches[slot] =
		ahead->batches[slot] ?: NEW(struct entry_batch);
	for (batch->count = 0; batch->count < ENTRIES_PER_BATCH; batch->count++) {
		struct parsed_entry *parsed = &batch->items[batch->count];
		if (!ftrace_entries_next(&ahead->entries, &parsed->entry))
			return false;
		if (parsed->entry.kind == FTRACE_EVENT && !parse_event(ahead->sources, parsed))
			parsed->entry.kind = FTRACE_STRAY;
	}
	return true;
}

void parse_ahead_start(struct parse_ahead *ahead, struct ftrace_entries entries,
                       struct ftrace_sources *sources)
{
	ahead->entries = entries;
	ahead->sources = sources;
	ahead->pipeline = pipeline_create(fill_batch, ahead);
}

void parse_ahead_deinit(struct parse_ahead *ahead)
{
	pipeline_destroy(ahead->pipeline);
	for (size_t slot = 0; slot < PIPELINE_SLOTS; slot++)
		free(ahead->batches[slot]);
}

bool parse_ahead_refill(struct parse_ahead *ahead)
{
	if (ahead->is_in_last_batch)
		return false;
	const struct entry_batch *batch = ahead->batches[pipeline_next(ahead->pipeline)];
	ahead->unread = batch->items;
	ahead->end = batch->items + batch->count;
	ahead->is_in_last_batch = batch->count < ENTRIES_PER_BATCH;
	return batch->count > 0;
}
