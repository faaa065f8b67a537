#include "run_store.h"

#include <errno.h>
#include <unistd.h>

#include "base/buffer.h"

enum { MEMORY_BUDGET = 24 << 20, SMALLEST_SPILL = 256 };

void run_store_deinit(struct run_store *store)
{
	if (store->spill == SPILL_OPEN)
		close(store->fd);
}

/* Without a temporary file we can still go on, in more memory. */
static bool open_spill(struct run_store *store)
{
	if (store->spill == SPILL_UNOPENED) {
		const char *directory = getenv("TMPDIR");
		AUTO_FREE char *path = string_format("%s/offcpu-round-XXXXXX",
		                                     directory && *directory ? directory : "/tmp");
		store->fd = mkstemp(path);
		store->spill = store->fd < 0 ? SPILL_UNAVAILABLE : SPILL_OPEN;
		if (store->fd >= 0)
			unlink(path);
	}
	return store->spill == SPILL_OPEN;
}

static char *allocate(struct run_store *store, struct stored_bytes *bytes)
{
	char *memory = reallocate(NULL, bytes->length, 1);
	bytes->data = memory;
	bytes->is_owned = true;
	store->in_memory += bytes->length;
	return memory;
}

struct error *run_store_copy(struct run_store *store, struct slice bytes, struct stored_bytes *ret)
{
	*ret = (struct stored_bytes){.length = bytes.length, .file_offset = store->file_end};
	if (store->in_memory < MEMORY_BUDGET || bytes.length < SMALLEST_SPILL ||
	    !open_spill(store)) {
		memcpy(allocate(store, ret), bytes.data, bytes.length);
		return NULL;
	}
	errno = ENOSPC; /* the cause of a short write */
	if (pwrite(store->fd, bytes.data, bytes.length, store->file_end) != (ssize_t)bytes.length)
		return error_errno("cannot keep a large round of records in $TMPDIR");
	store->file_end += bytes.length;
	store->in_file += bytes.length;
	return NULL;
}

struct error *run_store_load(struct run_store *store, struct stored_bytes *bytes)
{
	errno = EIO; /* the cause of a short read */
	if (pread(store->fd, allocate(store, bytes), bytes->length, bytes->file_offset) !=
	    (ssize_t)bytes->length)
		return error_errno("cannot read records back from $TMPDIR");
	store->in_file -= bytes->length;
	if (!store->in_file)
		store->file_end = 0;
	return NULL;
}

void run_store_drop(struct run_store *store, struct stored_bytes *bytes)
{
	if (!bytes->is_owned)
		return;
	free((char *)bytes->data);
	store->in_memory -= bytes->length;
}
