#include "decompressor.h"

#include <zstd_errors.h>

#include "format.h"
#include "parsers/input.h"
#include "spill.h"

enum { OUTPUT_SIZE = 2 * (MAX_RECORD_SIZE + 1), BLOCK_HEADER_SIZE = 3 };
_Static_assert((int)OUTPUT_SIZE <= SPILL_BLOCK_SIZE, "any run of it can be spilled");

void decompressor_deinit(struct decompressor *decompressor)
{
	ZSTD_freeDCtx(decompressor->context);
	free(decompressor->output);
	*decompressor = (struct decompressor){0};
}

void decompressor_feed(struct decompressor *decompressor, struct slice compressed)
{
	if (!decompressor->context) {
		decompressor->context = ZSTD_createDCtx();
		if (!decompressor->context)
			memory_exhausted();
		decompressor->output = reallocate(NULL, OUTPUT_SIZE, 1);
		decompressor->unread = (struct slice){decompressor->output, 0};
	}
	decompressor->input = (ZSTD_inBuffer){compressed.data, compressed.length, 0};
	decompressor->bytes_in += compressed.length;
	decompressor->has_more = compressed.length != 0;
}

const char *decompressor_step(struct decompressor *decompressor)
{
	size_t carried = decompressor->unread.length;
	memmove(decompressor->output, decompressor->unread.data, carried);
	ZSTD_outBuffer output = {decompressor->output, OUTPUT_SIZE, carried};
	size_t status = ZSTD_decompressStream(decompressor->context, &output, &decompressor->input);
	decompressor->unread = (struct slice){decompressor->output, output.pos};
	decompressor->bytes_out += output.pos - carried;
	decompressor->has_more =
		decompressor->input.pos < decompressor->input.size || output.pos == output.size;
	if (ZSTD_getErrorCode(status) == ZSTD_error_memory_allocation)
		memory_exhausted();
	/* The status is the number of bytes that zstd expects next. */
	decompressor->is_within_block = status != 0 && status != BLOCK_HEADER_SIZE;
	return ZSTD_isError(status) ? ZSTD_getErrorName(status) : NULL;
}

bool decompressor_exceeds_limit(const struct decompressor *decompressor)
{
	return decompressor->bytes_out > EXPANSION_FLOOR &&
	       decompressor->bytes_out / MAX_EXPANSION > decompressor->bytes_in;
}
