#include "spill.h"

#include <errno.h>
#include <unistd.h>

#include "parsers/input.h"

void spill_deinit(struct spill *spill)
{
	if (spill->state == SPILL_OPEN)
		close(spill->fd);
	vec_deinit(&spill->unread_runs);
	vec_deinit(&spill->free_blocks);
	buffer_deinit(&spill->unwritten);
}

bool spill_open(struct spill *spill)
{
	if (spill->state == SPILL_UNOPENED) {
		spill->fd = open_temporary_file();
		spill->state = spill->fd < 0 ? SPILL_UNAVAILABLE : SPILL_OPEN;
	}
	return spill->state == SPILL_OPEN;
}

static uint64_t start_of(uint32_t block)
{
	return (uint64_t)block * SPILL_BLOCK_SIZE;
}

static struct error *flush(struct spill *spill)
{
	struct buffer *unwritten = &spill->unwritten;
	errno = ENOSPC; /* the cause of a short write */
	if (pwrite(spill->fd, unwritten->data, unwritten->length, start_of(spill->open_block)) !=
	    (ssize_t)unwritten->length)
		return error_errno("cannot keep a large round of records in %s ($TMPDIR)",
		                   temporary_directory());
	buffer_truncate(unwritten, 0);
	return NULL;
}

static uint32_t find_free_block(struct spill *spill)
{
	if (spill->free_blocks.count)
		return spill->free_blocks.items[--spill->free_blocks.count];
	vec_push(&spill->unread_runs, 0);
	return spill->unread_runs.count - 1;
}

struct error *spill_put(struct spill *spill, struct slice run, uint64_t *offset)
{
	if (spill->unwritten.length + run.length > SPILL_BLOCK_SIZE)
		TRY(flush(spill));
	if (!spill->unwritten.length)
		spill->open_block = find_free_block(spill);
	spill->unread_runs.items[spill->open_block]++;
	*offset = start_of(spill->open_block) + spill->unwritten.length;
	buffer_append(&spill->unwritten, run);
	return NULL;
}

struct error *spill_take(struct spill *spill, uint64_t offset, size_t length, char *into)
{
	uint32_t block = offset / SPILL_BLOCK_SIZE;
	if (spill->unwritten.length && block == spill->open_block)
		TRY(flush(spill));
	errno = EIO; /* the cause of a short read */
	if (pread(spill->fd, into, length, offset) != (ssize_t)length)
		return error_errno("cannot read records back from %s ($TMPDIR)",
		                   temporary_directory());
	if (!--spill->unread_runs.items[block])
		vec_push(&spill->free_blocks, block);
	return NULL;
}
