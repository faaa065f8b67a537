#include "trace/sites.h"

#include "frames/kernel_paths.h"

static bool is_named_beyond_system(const struct frame *frame)
{
	return frame->function && !is_c_library(read_user_code(frame, NULL));
}

static bool is_kernel_caller(const struct frame *frame)
{
	return frame->function && !(frame_marks(frame) & (MARK_SWITCH | MARK_SLEEP | MARK_LOCKING));
}

static bool is_in_kernel_lock(struct frames kernel)
{
	for (uint32_t i = kernel.count; i-- > 0 && !is_kernel_caller(kernel.items[i]);)
		if (frame_marks(kernel.items[i]) & MARK_LOCKING)
			return true;
	return false;
}

static bool is_named(const struct frame *frame)
{
	return frame->function;
}

static bool is_any(const struct frame *frame)
{
	return true;
}

struct site_builder {
	struct sites *sites;
	VEC(const char *) labels;
};

/* Takes the innermost frames that pass, until the site has `limit`. */
static void take_frames(struct site_builder *site, struct frames frames,
                        bool (*passes)(const struct frame *), size_t limit)
{
	struct interner *labels = &site->sites->labels;
	for (uint32_t i = frames.count; i-- > 0 && site->labels.count < limit;) {
		if (!passes(frames.items[i]))
			continue;
		uint32_t label = intern(labels, slice_of(frames.items[i]->label));
		vec_push(&site->labels, interner_key(labels, label).data);
	}
}

static void take_best_frames(struct site_builder *site, struct stack stack, size_t limit)
{
	bool (*const preferences[])(const struct frame *) = {is_program_frame,
	                                                     is_named_beyond_system, is_named};
	size_t before = site->labels.count;
	for (size_t i = 0; i < COUNT_OF(preferences) && site->labels.count == before; i++)
		take_frames(site, stack.user, preferences[i], limit);
	if (site->labels.count == before)
		take_frames(site, stack.user, is_any, before + 1);
	if (!site->labels.count)
		take_frames(site, stack.kernel, is_kernel_caller, limit);
}

struct stack sites_resolve(const struct sites *sites, stack_id id)
{
	struct stack stack = stacks_resolve(sites->trace->stacks, id);
	if (!(sites->halves & STACK_USER))
		stack.user.count = 0;
	if (!(sites->halves & STACK_KERNEL))
		stack.kernel.count = 0;
	return stack;
}

static bool has_program_frame(struct frames frames)
{
	for (uint32_t i = 0; i < frames.count; i++)
		if (is_program_frame(frames.items[i]))
			return true;
	return false;
}

static uint32_t intern_site(struct sites *sites, stack_id id, enum site_depth depth)
{
	struct stack stack = sites_resolve(sites, id);
	struct site_builder site = {.sites = sites};
	if (depth == SITE_WHOLE) {
		take_frames(&site, stack.kernel, is_any, SIZE_MAX);
		take_frames(&site, stack.user, is_any, SIZE_MAX);
	} else {
		size_t limit = depth == SITE_CALLER ? 2 : 4;
		/* A kernel lock is taken by kernel code, on the program's behalf. */
		if (is_in_kernel_lock(stack.kernel))
			take_frames(&site, stack.kernel, is_kernel_caller, limit / 2);
		take_best_frames(&site, stack, limit);
	}
	struct slice key = {site.labels.count ? (const char *)site.labels.items : "",
	                    site.labels.count * sizeof *site.labels.items};
	struct site_table *table = &sites->tables[depth];
	uint32_t site_id = intern(&table->sites, key);
	if (site_id == table->list.count)
		vec_push(&table->list, (struct site){id, has_program_frame(stack.user)});
	vec_deinit(&site.labels);
	return site_id;
}

static uint32_t site_of(struct sites *sites, stack_id stack, enum site_depth depth)
{
	struct site_table *table = &sites->tables[depth];
	uint32_t *known = vec_slot(&table->by_stack, stack);
	if (!*known)
		*known = intern_site(sites, stack, depth) + 1;
	return *known - 1;
}

stack_id sites_representative(struct sites *sites, stack_id stack, enum site_depth depth)
{
	if (stack == NO_STACK)
		return NO_STACK;
	uint32_t site = site_of(sites, stack, depth);
	return sites->tables[depth].list.items[site].first_stack;
}

struct call_site sites_describe(struct sites *sites, stack_id stack, enum site_depth depth)
{
	if (stack == NO_STACK)
		return (struct call_site){0};
	depth = MIN(depth, SITE_BRIEF);
	uint32_t site = site_of(sites, stack, depth);
	struct slice key = interner_key(&sites->tables[depth].sites, site);
	return (struct call_site){(const char *const *)key.data, key.length / sizeof(const char *),
	                          sites->tables[depth].list.items[site].is_in_program};
}

bool sites_are_siblings(struct sites *sites, stack_id a, stack_id b)
{
	struct call_site left = sites_describe(sites, a, SITE_BRIEF),
			 right = sites_describe(sites, b, SITE_BRIEF);
	if (left.count != right.count)
		return false;
	for (uint32_t i = left.count > 1; i < left.count; i++)
		if (left.frames[i] != right.frames[i])
			return false;
	return true;
}

void sites_deinit(struct sites *sites)
{
	user_code_cache_deinit(&sites->code);
	interner_deinit(&sites->labels);
	for (size_t depth = 0; depth < SITE_DEPTH_COUNT; depth++) {
		interner_deinit(&sites->tables[depth].sites);
		vec_deinit(&sites->tables[depth].list);
		vec_deinit(&sites->tables[depth].by_stack);
	}
}
