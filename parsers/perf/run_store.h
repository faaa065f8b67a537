/*
 * Keeps streamed or decompressed records until their turn comes. They stay in memory as a rule, but
 * a round can be as large as the capture, so what exceeds a budget waits in a temporary file.
 */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/slice.h"

struct stored_bytes {
	const char *data; /* NULL while they are in the file */
	uint64_t file_offset;
	uint32_t length;
	bool is_owned;
};

/* A zeroed store is empty. */
struct run_store {
	size_t in_memory;
	enum { SPILL_UNOPENED, SPILL_OPEN, SPILL_UNAVAILABLE } spill;
	int fd;
	uint64_t file_end, in_file;
};

void run_store_deinit(struct run_store *store);

static inline struct stored_bytes run_store_borrow(struct slice bytes)
{
	return (struct stored_bytes){.data = bytes.data, .length = bytes.length};
}

struct error *run_store_copy(struct run_store *store, struct slice bytes, struct stored_bytes *ret);

/* Brings bytes back from the file. */
struct error *run_store_load(struct run_store *store, struct stored_bytes *bytes);

void run_store_drop(struct run_store *store, struct stored_bytes *bytes);
