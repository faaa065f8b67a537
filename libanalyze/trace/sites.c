#include "trace/sites.h"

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
	/* Since glibc 2.41, every call that may block goes through this. */
	return strstr(frame->function, "syscall_cancel") ? WORTH_NOTHING : WORTH_C_LIBRARY;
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

struct site_builder {
	struct sites *sites;
	VEC(const char *) labels;
};

static void take_frame(struct site_builder *site, const struct frame *frame)
{
	struct sites *sites = site->sites;
	const char **label = vec_slot(&sites->label_of_frame, frame->id);
	if (!*label)
		*label =
			interner_key(&sites->labels, intern(&sites->labels, slice_of(frame->label)))
				.data;
	vec_push(&site->labels, *label);
}

/* These take the innermost frames of their kind, until the site has `limit`. */
static void take_kernel_callers(struct site_builder *site, struct frames kernel, size_t limit)
{
	for (uint32_t i = kernel.count; i-- > 0 && site->labels.count < limit;)
		if (is_kernel_caller(kernel.items[i]))
			take_frame(site, kernel.items[i]);
}

static void take_user_frames(struct site_builder *site, struct frames user, enum frame_worth worth,
                             size_t limit)
{
	for (uint32_t i = user.count; i-- > 0 && site->labels.count < limit;)
		if (worth_of(site->sites, user.items[i]) == worth)
			take_frame(site, user.items[i]);
}

static void take_all_frames(struct site_builder *site, struct frames frames)
{
	for (uint32_t i = frames.count; i-- > 0;)
		take_frame(site, frames.items[i]);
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

static uint32_t intern_site(struct sites *sites, stack_id id, enum site_depth depth)
{
	struct stack stack = sites_resolve(sites, id);
	enum frame_worth best = WORTH_NOTHING;
	uint32_t innermost = 0;
	for (uint32_t i = 0; i < stack.user.count; i++) {
		enum frame_worth worth = worth_of(sites, stack.user.items[i]);
		innermost = worth >= best ? i : innermost;
		best = MAX(best, worth);
	}

	struct site_builder site = {.sites = sites};
	uint32_t source_frame = 0;
	if (depth == SITE_WHOLE) {
		take_all_frames(&site, stack.kernel);
		take_all_frames(&site, stack.user);
	} else {
		size_t limit = depth == SITE_CALLER ? CALLER_DEPTH : sites->depth ?: BRIEF_DEPTH;
		/* A kernel lock is taken by kernel code, on the program's behalf. */
		if (is_in_kernel_lock(stack.kernel))
			take_kernel_callers(&site, stack.kernel, MIN(limit / 2, CALLER_DEPTH));
		source_frame = site.labels.count;
		if (best != WORTH_NOTHING)
			take_user_frames(&site, stack.user, best,
			                 best == WORTH_UNNAMED ? source_frame + 1 : limit);
		if (!site.labels.count)
			take_kernel_callers(&site, stack.kernel, limit);
	}
	vec_push(&site.labels, best == WORTH_OWN && depth != SITE_CALLER
	                               ? source_of(sites, id, innermost)
	                               : NULL);

	struct site_table *table = &sites->tables[depth];
	uint32_t site_id = intern(&table->sites,
	                          (struct slice){(const char *)site.labels.items,
	                                         site.labels.count * sizeof *site.labels.items});
	if (site_id == table->list.count)
		vec_push(&table->list, (struct site){id, source_frame, best >= WORTH_LIBRARY});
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
	const char *const *labels = (const char *const *)key.data;
	uint32_t count = key.length / sizeof *labels - 1;
	const struct site *known = &sites->tables[depth].list.items[site];
	return (struct call_site){labels,
	                          count,
	                          known->is_in_program,
	                          sites->depth != 0,
	                          labels[count],
	                          known->source_frame};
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
		interner_deinit(&sites->tables[depth].sites);
		vec_deinit(&sites->tables[depth].list);
		vec_deinit(&sites->tables[depth].by_stack);
	}
}
