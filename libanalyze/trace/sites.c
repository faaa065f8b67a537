#include "trace/sites.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "frames/kernel_paths.h"

enum { CALLER_DEPTH = 2, BRIEF_DEPTH = 4 };

/* A site has frames of the best of these that its stack has. */
enum frame_worth {
	WORTH_NOTHING,
	WORTH_UNNAMED,
	WORTH_C_LIBRARY,
	WORTH_RUNTIME,
	WORTH_LIBRARY, /* of the distribution */
	WORTH_OWN,
};

static enum frame_worth worth_of(struct sites *sites, const struct frame *frame)
{
	struct user_code code = read_user_code(frame, &sites->code);
	if (code.is_program)
		return frame->is_system_library ? WORTH_LIBRARY : WORTH_OWN;
	if (!frame->function)
		return WORTH_UNNAMED;
	if (!is_c_library(code))
		return WORTH_RUNTIME;
	return is_c_library_plumbing(frame->function) ? WORTH_NOTHING : WORTH_C_LIBRARY;
}

static bool is_kernel_caller(const struct frame *frame)
{
	return frame->function &&
	       !(frame_marks(frame) & (MARK_SWITCH | MARK_SLEEP | MARK_LOCKING | MARK_ENTRY));
}

static bool is_in_kernel_lock(struct frames kernel)
{
	for (uint32_t i = kernel.count; i-- > 0 && !is_kernel_caller(kernel.items[i]);)
		if (frame_marks(kernel.items[i]) & MARK_LOCKING)
			return true;
	return false;
}

static void take_frame(struct sites *sites, const struct frame *frame)
{
	const char **label = vec_slot(&sites->label_of_frame, frame->id);
	if (!*label)
		*label =
			interner_key(&sites->labels, intern(&sites->labels, slice_of(frame->label)))
				.data;
	vec_push(&sites->built, *label);
}

/* These take the innermost frames of their kind, until the site has `limit`. */
static void take_kernel_callers(struct sites *sites, struct frames kernel, size_t limit)
{
	for (uint32_t i = kernel.count; i-- > 0 && sites->built.count < limit;)
		if (is_kernel_caller(kernel.items[i]))
			take_frame(sites, kernel.items[i]);
}

static void take_user_frames(struct sites *sites, struct frames user, enum frame_worth worth,
                             size_t limit)
{
	for (uint32_t i = user.count; i-- > 0 && sites->built.count < limit;)
		if (worth_of(sites, user.items[i]) == worth)
			take_frame(sites, user.items[i]);
}

static void take_all_frames(struct sites *sites, struct frames frames)
{
	for (uint32_t i = frames.count; i-- > 0;)
		take_frame(sites, frames.items[i]);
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

/* A call has one line, but the samples that fall in a function itself scatter over all of its
 * lines. */
static const char *source_of(struct sites *sites, stack_id id, uint32_t depth)
{
	struct stack whole = stacks_resolve(sites->trace->stacks, id);
	if (!sites->has_lines || !whole.kernel.count || depth + 1 == whole.user.count)
		return NULL;
	return stacks_source_line(sites->trace->stacks, id, depth);
}

/* The result points into `sites->built`. */
static struct call_site build_site(struct sites *sites, stack_id id, enum site_depth depth)
{
	struct stack stack = sites_resolve(sites, id);
	enum frame_worth best = WORTH_NOTHING;
	uint32_t innermost = 0;
	for (uint32_t i = 0; i < stack.user.count; i++) {
		enum frame_worth worth = worth_of(sites, stack.user.items[i]);
		innermost = worth >= best ? i : innermost;
		best = MAX(best, worth);
	}

	sites->built.count = 0;
	uint32_t source_frame = 0;
	if (depth == SITE_WHOLE) {
		take_all_frames(sites, stack.kernel);
		take_all_frames(sites, stack.user);
	} else {
		size_t limit = depth == SITE_CALLER ? CALLER_DEPTH : sites->depth ?: BRIEF_DEPTH;
		/* A kernel lock is taken by kernel code, on the program's behalf. */
		if (is_in_kernel_lock(stack.kernel))
			take_kernel_callers(sites, stack.kernel, MIN(limit / 2, CALLER_DEPTH));
		source_frame = sites->built.count;
		if (best != WORTH_NOTHING)
			take_user_frames(sites, stack.user, best,
			                 best == WORTH_UNNAMED ? source_frame + 1 : limit);
		if (!sites->built.count)
			take_kernel_callers(sites, stack.kernel, limit);
	}
	vec_push(&sites->built, best == WORTH_OWN && depth != SITE_CALLER
	                                ? source_of(sites, id, innermost)
	                                : NULL);

	uint32_t count = sites->built.count - 1;
	return (struct call_site){sites->built.items,        count,
	                          best >= WORTH_LIBRARY,     sites->depth != 0,
	                          sites->built.items[count], source_frame};
}

static struct slice built_bytes(const struct sites *sites)
{
	return (struct slice){(const char *)sites->built.items,
	                      sites->built.count * sizeof *sites->built.items};
}

stack_id sites_representative(struct sites *sites, stack_id stack, enum site_depth depth)
{
	struct site_table *table = &sites->tables[depth];
	stack_id *first = vec_slot(&table->representatives, stack);
	if (*first != NO_STACK || stack == NO_STACK)
		return *first;
	build_site(sites, stack, depth);
	uint64_t hash = XXH3_64bits(built_bytes(sites).data, built_bytes(sites).length);
	*first = int_map_get(&table->first_of_hash, hash) ?: stack;
	int_map_set(&table->first_of_hash, hash, *first);
	return *first;
}

struct call_site sites_describe(struct sites *sites, stack_id stack, enum site_depth depth)
{
	if (stack == NO_STACK)
		return (struct call_site){0};
	depth = MIN(depth, SITE_BRIEF);
	stack = sites_representative(sites, stack, depth);
	struct int_map *description_of = &sites->tables[depth].description_of;
	uint32_t known = int_map_id(description_of, stack);
	if (known != NO_ID)
		return sites->descriptions.items[known];
	struct call_site site = build_site(sites, stack, depth);
	site.frames = (const void *)arena_copy(&sites->arena, built_bytes(sites));
	vec_push(&sites->descriptions, site);
	int_map_set_id(description_of, stack, sites->descriptions.count - 1);
	return site;
}

struct call_site sites_glance(struct sites *sites, stack_id stack, enum site_depth depth)
{
	return stack == NO_STACK ? (struct call_site){0}
	                         : build_site(sites, stack, MIN(depth, SITE_BRIEF));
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
	vec_deinit(&sites->label_of_frame);
	interner_deinit(&sites->labels);
	for (size_t depth = 0; depth < SITE_DEPTH_COUNT; depth++) {
		int_map_deinit(&sites->tables[depth].first_of_hash);
		vec_deinit(&sites->tables[depth].representatives);
		int_map_deinit(&sites->tables[depth].description_of);
	}
	vec_deinit(&sites->built);
	vec_deinit(&sites->descriptions);
	arena_deinit(&sites->arena);
}
