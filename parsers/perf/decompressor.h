/*
 * `perf record -z`: all compressed records of a file form one zstd stream, and the records inside
 * it straddle their boundaries.
 */
#pragma once

#include <stdint.h>
#include <zstd.h>

#include "base/slice.h"

/* A zeroed one is at the start of a stream. */
struct decompressor {
	ZSTD_DCtx *context;
	ZSTD_inBuffer input;
	bool has_more; /* of the last input */
	bool is_within_block;
	char *output;
	struct slice unread; /* in `output`; the caller drops what it has read */
	uint64_t bytes_in, bytes_out;
};

/* Leaves it zeroed. */
void decompressor_deinit(struct decompressor *decompressor);

/* `compressed` must last while `has_more` is set. */
void decompressor_feed(struct decompressor *decompressor, struct slice compressed);

/* Extends `unread`, which must be shorter than a record. Returns NULL, or the damage. */
const char *decompressor_step(struct decompressor *decompressor);

/* Whether more was to come, if the stream has ended. */
static inline bool decompressor_is_unfinished(const struct decompressor *decompressor)
{
	return decompressor->unread.length || decompressor->is_within_block;
}

bool decompressor_exceeds_limit(const struct decompressor *decompressor);
