#include "analyses/packing.h"

enum { PAGE = 4096, X86_FIRST_ARGUMENT = 5, ARM64_FIRST_ARGUMENT = 0 };

/* A lock may be a variable of a library that no stack touches. */
struct lock_page {
	uint64_t address, seen_from;
};

void packing_deinit(struct packing *packing)
{
	pack_destroy(packing->pack);
	vec_deinit(&packing->samples);
	interner_deinit(&packing->lock_pages);
}

static void note_lock(struct packing *packing, uint64_t address, stack_id stack)
{
	struct lock_page page = {address | (PAGE - 1), stack};
	intern(&packing->lock_pages, BYTES_OF(page));
}

static void on_event(void *context, const struct event *event, thread_id current, stack_id stack)
{
	struct packing *packing = context;
	if (stack != NO_STACK)
		*vec_slot(&packing->samples, stack) += 1;

	/* Either machine's register will do: a false lock costs at most one file too many. */
	uint64_t address;
	if (event->kind == EVENT_FUTEX_ENTER)
		note_lock(packing, event->futex.address, stack);
	if (event->kind == EVENT_LOCK_BEGIN)
		note_lock(packing, event->lock.address, stack);
	if (event->kind == EVENT_SWITCH &&
	    raw_stack_register(event->stack, X86_FIRST_ARGUMENT, &address))
		note_lock(packing, address, stack);
	if (event->kind == EVENT_SWITCH &&
	    raw_stack_register(event->stack, ARM64_FIRST_ARGUMENT, &address))
		note_lock(packing, address, stack);
}

struct observer packing_observer(struct packing *packing)
{
	return (struct observer){
		.stacks_of = ALL_SAMPLES, .on_event = on_event, .context = packing};
}

struct error *packing_write(struct packing *packing, struct trace *trace)
{
	if (trace->info->has_named_frames)
		return error_needing(NEED_ADDRESSES,
		                     error_new("%s: is %s, which has its names already",
		                               trace->info->name, trace->info->container));
	for (uint32_t id = 0; id < interner_count(&packing->lock_pages); id++) {
		const struct lock_page *page =
			(const void *)interner_key(&packing->lock_pages, id).data;
		stacks_data_symbol(trace->stacks, (stack_id)page->seen_from, page->address);
	}
	stacks_set_unit(trace->stacks, "samples");
	for (stack_id id = 0; id < packing->samples.count; id++)
		stacks_account(trace->stacks, id, packing->samples.items[id]);

	packing->samples.count = 0;
	interner_deinit(&packing->lock_pages);
	if (!packing->pack)
		TRY(pack_open_for_writing(packing->directory, &packing->pack));
	return stacks_pack(trace->stacks, packing->pack, &packing->summary);
}

struct error *packing_finish(struct packing *packing)
{
	return pack_commit(packing->pack);
}
