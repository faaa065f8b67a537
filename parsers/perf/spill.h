/*
 * A temporary file for runs of records that do not fit in memory. It is made of blocks, and each is
 * used again once its runs are read: that bounds the file, and spares the kernel finding new pages.
 */
#pragma once

#include <stdint.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/vec.h"

enum { SPILL_BLOCK_SIZE = 256 << 10 };

/* A zeroed spill has no file yet. */
struct spill {
	enum { SPILL_UNOPENED, SPILL_OPEN, SPILL_UNAVAILABLE } state;
	int fd;
	VEC(uint32_t) unread_runs; /* by block */
	VEC(uint32_t) free_blocks;
	uint32_t open_block; /* where `unwritten` will go, unless that is empty */
	struct buffer unwritten;
};

void spill_deinit(struct spill *spill);

/* False if no temporary file can be made. */
bool spill_open(struct spill *spill);

/* `run` is not empty, and no larger than a block. */
struct error *spill_put(struct spill *spill, struct slice run, uint64_t *offset);

/* Each run can be taken once. */
struct error *spill_take(struct spill *spill, uint64_t offset, size_t length, char *into);
