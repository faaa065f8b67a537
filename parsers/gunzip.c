#include "gunzip.h"

#include <unistd.h>

enum { BLOCK_SIZE = 256 << 10, MAGIC_LENGTH = 3, GZIP_ONLY = 16 };

void gunzip_deinit(struct gunzip *gunzip)
{
	if (gunzip->is_gzip)
		inflateEnd(&gunzip->stream);
	free(MOVE(gunzip->stored));
	free(MOVE(gunzip->inflated));
	gunzip->is_gzip = false;
}

static struct error *fill(struct gunzip *gunzip, size_t wanted)
{
	z_stream *stream = &gunzip->stream;
	if (stream->avail_in >= wanted)
		return NULL;
	stream->next_in = memmove(gunzip->stored, stream->next_in, stream->avail_in);
	while (stream->avail_in < wanted && !gunzip->at_end) {
		ssize_t count = read(gunzip->fd, gunzip->stored + stream->avail_in,
		                     BLOCK_SIZE - stream->avail_in);
		if (count < 0)
			return error_errno("cannot read it");
		gunzip->at_end = !count;
		gunzip->bytes_read += count;
		stream->avail_in += count;
	}
	return NULL;
}

static bool is_at_member(const z_stream *stream)
{
	return stream->avail_in >= MAGIC_LENGTH &&
	       memcmp(stream->next_in, "\x1f\x8b\x08", MAGIC_LENGTH) == 0;
}

static struct error *start(struct gunzip *gunzip)
{
	gunzip->stream.next_in = gunzip->stored = reallocate(NULL, BLOCK_SIZE, 1);
	TRY(fill(gunzip, MAGIC_LENGTH));
	if (!is_at_member(&gunzip->stream))
		return NULL;
	if (inflateInit2(&gunzip->stream, MAX_WBITS + GZIP_ONLY) != Z_OK)
		memory_exhausted();
	gunzip->is_gzip = true;
	gunzip->inflated = reallocate(NULL, BLOCK_SIZE, 1);
	return NULL;
}

static struct error *corrupt(const char *cause)
{
	return error_new("the compressed data is damaged: %s", cause);
}

/* Files that were joined have several members. Tapes and editors pad the last. */
static struct error *find_member(struct gunzip *gunzip)
{
	z_stream *stream = &gunzip->stream;
	for (;; stream->next_in++, stream->avail_in--) {
		TRY(fill(gunzip, MAGIC_LENGTH));
		gunzip->is_in_member = is_at_member(stream);
		if (gunzip->is_in_member || !stream->avail_in)
			break;
		if (!strchr("\r\n", *stream->next_in)) {
			gunzip->damage = "something else follows the gzip data";
			break;
		}
	}
	inflateReset(stream);
	return NULL;
}

static struct error *inflate_block(struct gunzip *gunzip, struct slice *block)
{
	z_stream *stream = &gunzip->stream;
	stream->next_out = gunzip->inflated;
	stream->avail_out = BLOCK_SIZE;
	while (stream->avail_out == BLOCK_SIZE && !gunzip->damage) {
		TRY(gunzip->is_in_member ? fill(gunzip, 1) : find_member(gunzip));
		if (!gunzip->is_in_member)
			break;
		int status = inflate(stream, Z_NO_FLUSH);
		if (status == Z_MEM_ERROR)
			memory_exhausted();
		else if (status == Z_BUF_ERROR)
			gunzip->damage = "truncated gzip input";
		else if (status != Z_OK && status != Z_STREAM_END)
			return corrupt(stream->msg ?: "it is not gzip's");
		gunzip->is_in_member = status != Z_STREAM_END;
	}
	*block = (struct slice){(const char *)gunzip->inflated, BLOCK_SIZE - stream->avail_out};
	return NULL;
}

struct error *gunzip_read(struct gunzip *gunzip, struct slice *block)
{
	if (!gunzip->stored)
		TRY(start(gunzip));
	if (gunzip->is_gzip)
		return inflate_block(gunzip, block);
	TRY(fill(gunzip, 1));
	*block = (struct slice){(const char *)gunzip->stream.next_in, gunzip->stream.avail_in};
	gunzip->stream.avail_in = 0;
	return NULL;
}
