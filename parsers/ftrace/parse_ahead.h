/* Takes lines and payloads apart on a worker thread, a few batches ahead of the reader. */
#pragma once

#include "base/parallel.h"
#include "base/pipeline.h"
#include "entries.h"
#include "sources.h"

struct parsed_entry {
	struct ftrace_entry entry;
	/* The rest is set for an FTRACE_EVENT. One that cannot be read comes as an FTRACE_STRAY. */
	uint32_t source_id;
	struct ftrace_source source;
	struct field_values values; /* if the source has a type */
};

struct parse_ahead {
	struct pipeline *pipeline;
	const struct parsed_entry *unread, *end;
	bool is_in_last_batch;

	/* The worker's. */
	UNSHARED struct ftrace_entries entries;
	struct ftrace_sources *sources;
	struct entry_batch *batches[PIPELINE_SLOTS];
};

/* `sources` is the worker's from now on. */
void parse_ahead_start(struct parse_ahead *ahead, struct ftrace_entries entries,
                       struct ftrace_sources *sources);
void parse_ahead_deinit(struct parse_ahead *ahead);

/* False at the end. */
bool parse_ahead_refill(struct parse_ahead *ahead);

/* NULL at the end. It lasts until parse_ahead_take() has been called, and then this again. */
static inline const struct parsed_entry *parse_ahead_peek(struct parse_ahead *ahead)
{
	return ahead->unread != ahead->end || parse_ahead_refill(ahead) ? ahead->unread : NULL;
}

static inline void parse_ahead_take(struct parse_ahead *ahead)
{
	ahead->unread++;
}
