#include "run_store.h"

enum {
	MEMORY_BUDGET = 8 << 20,
	REGION_SIZE = 2 << 20,
	MAX_BORROWERS = 6, /* each may keep a whole region in memory */
};

void run_store_deinit(struct run_store *store)
{
	spill_deinit(&store->spill);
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

static char *allocate(struct run_store *store, struct stored_bytes *bytes)
{
	char *memory = reallocate(NULL, bytes->length, 1);
	bytes->data = memory;
	bytes->lender = NULL;
	store->in_memory += bytes->length;
	return memory;
}

struct error *run_store_keep(struct run_store *store, struct slice bytes, struct input *lender,
                             struct stored_bytes *ret)
{
	*ret = (struct stored_bytes){.data = bytes.data, .lender = lender, .length = bytes.length};
	if (lender)
		return NULL;
	/* Without a temporary file we can still go on, in more memory. */
	if (store->in_memory >= MEMORY_BUDGET && spill_open(&store->spill)) {
		ret->data = NULL;
		return spill_put(&store->spill, bytes, &ret->file_offset);
	}
	memcpy(allocate(store, ret), bytes.data, bytes.length);
	return NULL;
}

struct error *run_store_load(struct run_store *store, struct stored_bytes *bytes)
{
	if (!bytes->data)
		return spill_take(&store->spill, bytes->file_offset, bytes->length,
		                  allocate(store, bytes));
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
