/* Reads a descriptor in blocks, inflating it if it is gzip: libarchive would not check the CRC. */
#pragma once

#include <stdint.h>
#include <zlib.h>

#include "base/error.h"
#include "base/slice.h"

/* Zero it and set `fd`, which it borrows. */
struct gunzip {
	int fd;
	uint64_t bytes_read;
	bool is_gzip, at_end;
	const char *damage; /* why gzip data ended early; NULL if it did not */

	z_stream stream;
	bool is_in_member;
	unsigned char *stored, *inflated;
};

void gunzip_deinit(struct gunzip *gunzip);

/* The block lasts until the next call, and is empty at the end. Errors do not name the file. */
struct error *gunzip_read(struct gunzip *gunzip, struct slice *block);
