#include "run_store.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum {
	MEMORY_BUDGET = 8 << 20,
	WRITE_SIZE = 256 << 10,
	SMALLEST_PUNCH = 16 << 10,
	REGION_SIZE = 2 << 20,
	MAX_BORROWERS = 6, /* each may keep a whole region in memory */
};

void run_store_deinit(struct run_store *store)
{
	if (store->spill == SPILL_OPEN)
		close(store->fd);
	buffer_deinit(&store->unwritten);
}

static void touch_region(struct run_store *store, struct region region)
{
	struct region *resident = store->resident;
	size_t at = 0;
	while (at < RESIDENT_REGIONS &&
	       (resident[at].input != region.input || resident[at].number != region.number))
		at++;
	if (at == RESIDENT_REGIONS && resident[--at].input)
		input_done_with(resident[at].input, resident[at].number * REGION_SIZE, REGION_SIZE);
	memmove(resident + 1, resident, at * sizeof *resident);
	resident[0] = region;
}

void run_store_touch(struct run_store *store, struct input *input, struct slice bytes)
{
	uint64_t start = input_offset_of(input, bytes.data);
	for (uint64_t number = start / REGION_SIZE; number * REGION_SIZE < start + bytes.length;
	     number++)
		touch_region(store, (struct region){input, number});
}

/* Without a temporary file we can still go on, in more memory. */
static bool open_spill(struct run_store *store)
{
	if (store->spill == SPILL_UNOPENED) {
		store->fd = open_temporary_file();
		store->spill = store->fd < 0 ? SPILL_UNAVAILABLE : SPILL_OPEN;
	}
	return store->spill == SPILL_OPEN;
}

static char *allocate(struct run_store *store, struct stored_bytes *bytes)
{
	char *memory = reallocate(NULL, bytes->length, 1);
	bytes->data = memory;
	bytes->lender = NULL;
	store->in_memory += bytes->length;
	return memory;
}

static struct error *flush(struct run_store *store)
{
	struct buffer *unwritten = &store->unwritten;
	errno = ENOSPC; /* the cause of a short write */
	if (write(store->fd, unwritten->data, unwritten->length) != (ssize_t)unwritten->length)
		return error_errno("cannot keep a large round of records in %s ($TMPDIR)",
		                   temporary_directory());
	store->written += unwritten->length;
	buffer_truncate(unwritten, 0);
	return NULL;
}

static struct error *spill(struct run_store *store, struct slice bytes, struct stored_bytes *ret)
{
	ret->data = NULL;
	ret->file_offset = store->written + store->unwritten.length;
	buffer_append(&store->unwritten, bytes);
	return store->unwritten.length >= WRITE_SIZE ? flush(store) : NULL;
}

struct error *run_store_keep(struct run_store *store, struct slice bytes, struct input *lender,
                             struct stored_bytes *ret)
{
	*ret = (struct stored_bytes){.data = bytes.data, .lender = lender, .length = bytes.length};
	if (lender)
		return NULL;
	if (store->in_memory >= MEMORY_BUDGET && open_spill(store))
		return spill(store, bytes, ret);
	memcpy(allocate(store, ret), bytes.data, bytes.length);
	return NULL;
}

static struct error *read_back(struct run_store *store, struct stored_bytes *bytes)
{
	if (bytes->file_offset >= store->written)
		TRY(flush(store));
	errno = EIO; /* the cause of a short read */
	if (pread(store->fd, allocate(store, bytes), bytes->length, bytes->file_offset) !=
	    (ssize_t)bytes->length)
		return error_errno("cannot read records back from %s ($TMPDIR)",
		                   temporary_directory());
	/* A live recording may never leave the file empty, so its space is freed piecemeal. */
	if (bytes->length >= SMALLEST_PUNCH)
		fallocate(store->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, bytes->file_offset,
		          bytes->length);
	return NULL;
}

struct error *run_store_load(struct run_store *store, struct stored_bytes *bytes)
{
	if (!bytes->data)
		return read_back(store, bytes);
	struct input *lender = bytes->lender;
	if (lender && store->borrowers == MAX_BORROWERS) {
		struct slice mapped = {bytes->data, bytes->length};
		memcpy(allocate(store, bytes), mapped.data, mapped.length);
		run_store_touch(store, lender, mapped);
	} else if (lender) {
		store->borrowers++;
	}
	return NULL;
}

void stored_bytes_deinit(struct stored_bytes *bytes)
{
	if (!bytes->lender)
		free((char *)bytes->data);
}

void run_store_retire(struct run_store *store, struct stored_bytes bytes, struct spent_runs *spent)
{
	if (bytes.lender)
		store->borrowers--;
	else
		store->in_memory -= bytes.length;
	vec_push(&spent->list, bytes);
	spent->bytes += bytes.length;
}

void run_store_release(struct run_store *store, struct spent_runs *spent)
{
	VEC_EACH (bytes, &spent->list) {
		if (bytes->lender)
			run_store_touch(store, bytes->lender,
			                (struct slice){bytes->data, bytes->length});
		stored_bytes_deinit(bytes);
	}
	spent->list.count = spent->bytes = 0;
}
