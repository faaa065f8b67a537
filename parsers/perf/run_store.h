/*
 * Keeps runs of records until their turn comes, in bounded memory though a round can be as large as
 * the capture. Those of a mapped file stay where they are, and its pages are given back. Streamed
 * or decompressed ones are copied, and what exceeds a budget waits in a temporary file.
 */
#pragma once

#include "base/vec.h"
#include "parsers/input.h"
#include "spill.h"

struct stored_bytes {
	const char *data;     /* NULL while they are in the temporary file */
	struct input *lender; /* that has them mapped; NULL if they are our copy */
	uint64_t file_offset;
	uint32_t length;
};

/* Runs that have been read, but may still be pointed into. */
struct spent_runs {
	VEC(struct stored_bytes) list;
	size_t bytes;
};

/* An aligned part of a mapped input, as large as one page fault can bring in. */
struct region {
	struct input *input;
	uint64_t number;
};

enum { RESIDENT_REGIONS = 4 };

/* A zeroed store is empty. */
struct run_store {
	size_t in_memory;
	struct spill spill;

	struct region resident[RESIDENT_REGIONS]; /* the latest first */
	size_t borrowers;                         /* runs being read where they are mapped */
};

void run_store_deinit(struct run_store *store);

/* `bytes` lie in the mapped input `lender`; if that is NULL, they are copied. */
struct error *run_store_keep(struct run_store *store, struct slice bytes, struct input *lender,
                             struct stored_bytes *ret);

/* Makes the bytes ready to be read. */
struct error *run_store_load(struct run_store *store, struct stored_bytes *bytes);

/* Loaded bytes have been read. They stay valid until run_store_release(), which empties `spent`. */
void run_store_retire(struct run_store *store, struct stored_bytes bytes, struct spent_runs *spent);
void run_store_release(struct run_store *store, struct spent_runs *spent);

/* For bytes that will never be read. */
void stored_bytes_deinit(struct stored_bytes *bytes);

/* Notes that some bytes of a mapped input were read, so that their pages are given back in time. */
void run_store_touch(struct run_store *store, struct input *input, struct slice bytes);
