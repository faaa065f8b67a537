#include "symbols/stacks.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "binary_files.h"
#include "call_sites.h"
#include "collectors.h"
#include "sleepers.h"

/* Each stack that waits for its user half is compared with this many before it. */
enum { DEFERRAL_WINDOW = 16 };

struct error *stacks_create(const struct capture_info *info, const struct symbol_settings *settings,
                            struct stacks **ret)
{
	OWNED(stacks) stacks = NEW(struct stacks);
	stacks->info = info;
	stacks->unit = "time";
	stacks->spaces.is_64_bit =
		info->architecture == ARCH_X86_64 || info->architecture == ARCH_ARM64;
	TRY(finder_init(&stacks->finder, info, &stacks->spaces.layout, settings));
	TRY(kernel_init(&stacks->kernel, &stacks->finder));
	stacks->namer = (struct namer){.finder = &stacks->finder, .kernel = &stacks->kernel};
	stacks->unwinder.rules.finder = &stacks->finder;

	/* The first event may be long in coming, and until then one CPU has nothing to do. */
	if (!info->has_named_frames && capture_has_stacks(info, ANY_KIND) &&
	    finder_kernel_id(&stacks->finder).length)
		kernel_read_ahead(&stacks->kernel);

	intern(&stacks->chain_keys, slice_of(""));
	vec_push(&stacks->chains, (struct chain){0});
	vec_push(&stacks->parts, (struct stack_parts){0});
	*ret = MOVE(stacks);
	return NULL;
}

void stacks_destroy(struct stacks *stacks)
{
	if (!stacks)
		return;
	VEC_EACH (deferral, &stacks->deferrals)
		vec_deinit(&deferral->waiting);
	vec_deinit(&stacks->deferrals);
	int_map_deinit(&stacks->deferral_of_tid);
	int_map_deinit(&stacks->unfinished);
	vec_deinit(&stacks->parts);
	vec_deinit(&stacks->stack_of_parts);
	interner_deinit(&stacks->part_keys);
	vec_deinit(&stacks->chains);
	interner_deinit(&stacks->chain_keys);
	int_map_deinit(&stacks->stack_of_hash);
	rules_deinit(&stacks->unwinder.rules);
	namer_deinit(&stacks->namer);
	kernel_deinit(&stacks->kernel);
	finder_deinit(&stacks->finder);
	spaces_deinit(&stacks->spaces);
	free(stacks);
}

static struct site site_at(const struct stacks *stacks, const struct space *space,
                           enum site_kind kind, uint64_t address, bool is_return_address)
{
	if (stacks->info->has_named_frames)
		return (struct site){.kind = kind, .offset = address};
	/* The call is just before its return address, which may be in the next function. */
	address -= is_return_address && address && !stacks->info->has_exact_callers;
	const struct mapping *mapping = space_find(space, address);
	struct site site = {.kind = kind};
	if (kind == SITE_KERNEL || (!mapping && stacks->finder.settings.addrs))
		site.address = address;
	if (mapping) {
		site.binary = mapping->binary;
		site.offset = mapping_offset(mapping, address);
		site.pid = mapping->binary->kind == BINARY_JIT ? space->pid : 0;
	}
	return site;
}

/* Done while the mappings are those of the sample, so that no history of them is needed. */
static uint32_t intern_chain(struct stacks *stacks, const struct space *space, enum site_kind kind,
                             struct addresses addresses, enum chain_end end)
{
	AUTO_VEC VEC(uint32_t) sites = {0};
	vec_reserve(&sites, addresses.count + 1);
	for (uint32_t i = 0; i < addresses.count; i++) {
		struct site site = site_at(stacks, space, kind, addresses.items[i], i > 0);
		vec_push(&sites, namer_add_site(&stacks->namer, &site));
	}
	if (end != CHAIN_WHOLE)
		vec_push(&sites,
		         namer_add_site(&stacks->namer,
		                        &(struct site){.kind = SITE_TRUNCATED, .offset = end}));

	struct slice key = {(const char *)sites.items, sites.count * sizeof *sites.items};
	uint32_t id = intern(&stacks->chain_keys, key);
	vec_slot(&stacks->chains, id);
	return id;
}

static stack_id add_stack(struct stacks *stacks, struct stack_parts parts)
{
	vec_push(&stacks->parts, parts);
	return (stack_id)stacks->parts.count - 1;
}

static stack_id shared_stack(struct stacks *stacks, struct stack_parts parts)
{
	stack_id *first = &stacks->chains.items[parts.user].first_stack;
	*first = *first ?: add_stack(stacks, parts);
	if (!memcmp(&stacks->parts.items[*first], &parts, sizeof parts))
		return *first;
	uint32_t id = intern(&stacks->part_keys, BYTES_OF(parts));
	if (id == stacks->stack_of_parts.count)
		vec_push(&stacks->stack_of_parts, add_stack(stacks, parts));
	return stacks->stack_of_parts.items[id];
}

static stack_id intern_parts(struct stacks *stacks, const struct space *space,
                             struct addresses kernel, struct user_chain user)
{
	if (kernel.count && !stacks->info->has_named_frames)
		kernel_read_ahead(&stacks->kernel);
	/* On arm64 the function with the tracepoint appears twice. */
	if (kernel.count > 1 && kernel.items[0] == kernel.items[1])
		kernel = (struct addresses){kernel.items + 1, kernel.count - 1};
	struct stack_parts parts = {
		.space = space->id,
		.user = intern_chain(stacks, space, SITE_USER, user.addresses, user.end),
		.kernel = intern_chain(stacks, &stacks->spaces.kernel, SITE_KERNEL, kernel,
	                               CHAIN_WHOLE),
	};
	return shared_stack(stacks, parts);
}

static uint64_t hash_addresses(struct addresses addresses)
{
	return XXH3_64bits((const void *)addresses.items,
	                   addresses.count * sizeof *addresses.items);
}

static uint64_t hash_stack(struct addresses kernel, struct user_chain user)
{
	uint64_t key[] = {user.end, hash_addresses(kernel), hash_addresses(user.addresses)};
	return XXH3_64bits(key, sizeof key);
}

/*
 * The hash stands for the stack, since comparing addresses would cost two more cache misses a
 * sample. Among a million distinct stacks, the odds of any collision are 1 in 30 million.
 */
static inline stack_id intern_raw(struct stacks *stacks, const struct space *space,
                                  struct addresses kernel, struct user_chain user, uint64_t hash)
{
	/* Multiplying by an odd number keeps different epochs apart, and spreads them over all
	 * bits. */
	hash += pair_key(stacks->spaces.kernel.epoch, space->epoch) * 0xd6e8feb86659fd93;
	stack_id id = (stack_id)int_map_get(&stacks->stack_of_hash, hash);
	if (id == NO_STACK) {
		id = intern_parts(stacks, space, kernel, user);
		int_map_set(&stacks->stack_of_hash, hash, id);
	}
	return id;
}

static struct deferral *deferral_of(struct stacks *stacks, int32_t tid)
{
	return vec_slot(&stacks->deferrals, int_map_place(&stacks->deferral_of_tid, (uint32_t)tid));
}

/* A stack of its own, like `kernel_half` until the user half arrives, if it ever does. */
static stack_id defer(struct stacks *stacks, const struct event *sample, stack_id kernel_half)
{
	struct deferral *deferral = deferral_of(stacks, sample->tid);
	if (deferral->cookie != sample->stack->cookie)
		deferral->waiting.count = 0;
	deferral->cookie = sample->stack->cookie;

	struct stack_parts parts = stacks->parts.items[kernel_half];
	parts.user = EMPTY_CHAIN;
	size_t count = deferral->waiting.count;
	for (size_t i = count - MIN(count, DEFERRAL_WINDOW); i < count; i++)
		if (stacks->parts.items[deferral->waiting.items[i]].kernel == parts.kernel)
			return deferral->waiting.items[i];
	stack_id id = add_stack(stacks, parts);
	vec_push(&deferral->waiting, id);
	int_map_set(&stacks->unfinished, id, 1);
	return id;
}

static void complete_deferred(struct stacks *stacks, const struct event *event)
{
	struct deferral *deferral = deferral_of(stacks, event->tid);
	if (deferral->cookie != event->stack->cookie)
		return;
	const struct space *space = spaces_current(&stacks->spaces, event->pid);
	struct addresses kernel = {0};
	struct user_chain user = {.addresses = event->stack->user};
	stack_id user_half = intern_raw(stacks, space, kernel, user, hash_stack(kernel, user));
	VEC_EACH (id, &deferral->waiting) {
		stacks->parts.items[*id].user = stacks->parts.items[user_half].user;
		int_map_set(&stacks->unfinished, *id, 0);
	}
	deferral->waiting.count = 0;
}

stack_id stacks_settled(struct stacks *stacks, stack_id id)
{
	struct stack_parts parts = stacks->parts.items[id];
	return parts.user == EMPTY_CHAIN ? id : shared_stack(stacks, parts);
}

bool stacks_have_deferred(const struct stacks *stacks)
{
	return stacks->deferrals.count > 0;
}

void stacks_follow(struct stacks *stacks, const struct event *event)
{
	if (event->kind == EVENT_DEFERRED_STACK)
		complete_deferred(stacks, event);
	else
		spaces_follow(&stacks->spaces, event);
}

static void forget_names(struct stacks *stacks)
{
	VEC_EACH (frames, &stacks->namer.frames_of_site)
		*frames = (struct frames){0};
	VEC_EACH (chain, &stacks->chains)
		chain->frames = NULL;
}

stack_id stacks_intern(struct stacks *stacks, const struct event *sample)
{
	const struct raw_stack *stack = sample->stack;
	const struct space *space = spaces_current(&stacks->spaces, sample->pid);
	struct user_chain user = {.addresses = stack->user};
	uint64_t hash = stack->hash;
	if (stack->register_mask && !stack->cookie) {
		hash = 0;
		stacks->unwinder.architecture = stacks->info->architecture;
		user = unwind(&stacks->unwinder, space, stack);
	}
	/* Even an empty stack says in which process to look up a futex's address. */
	if (!stack->kernel.count && !user.addresses.count && !stack->cookie &&
	    sample->kind != EVENT_FUTEX_ENTER)
		return NO_STACK;

	size_t known = stacks->stack_of_hash.count;
	stack_id id = intern_raw(stacks, space, stack->kernel, user,
	                         hash ?: hash_stack(stack->kernel, user));
	/* The addresses of a known stack are in another CPU's cache, and best left there. */
	if (stacks->stack_of_hash.count > known && sample->kind == EVENT_SWITCH &&
	    stack->kernel.count && kernel_note_switch(&stacks->kernel, stack->kernel.items[0]))
		forget_names(stacks);
	return stack->cookie ? defer(stacks, sample, id) : id;
}

stack_id stacks_intern_sleeper(struct stacks *stacks, const struct snapshot_process *process,
                               const struct snapshot_thread *thread)
{
	if (!thread->stack || thread->stack > process->stacks.count ||
	    stacks->info->has_named_frames)
		return NO_STACK;
	const struct snapshot_stack *stored = &process->stacks.items[thread->stack - 1];
	const struct space *space = sleeper_space(stacks, process);
	struct user_chain user = sleeper_unwind(stacks, space, stored, thread->sp);
	AUTO_VEC VEC(uint32_t) sites = {0};
	vec_reserve(&sites, 1);
	for (struct slice rest = slice_of(stored->kernel); rest.length;)
		vec_push(&sites, namer_add_kernel_name(&stacks->namer, slice_split(&rest, ' ')));
	if (!sites.count && !user.addresses.count)
		return NO_STACK;
	uint32_t kernel =
		intern(&stacks->chain_keys, (struct slice){(const char *)sites.items,
	                                                   sites.count * sizeof *sites.items});
	vec_slot(&stacks->chains, kernel);
	return shared_stack(stacks,
	                    (struct stack_parts){.space = space->id,
	                                         .kernel = kernel,
	                                         .user = intern_chain(stacks, space, SITE_USER,
	                                                              user.addresses, user.end)});
}

static struct frames chain_frames(struct stacks *stacks, uint32_t id)
{
	struct chain *chain = &stacks->chains.items[id];
	if (!chain->frames) {
		struct chain_sites sites = chain_sites(stacks, id);
		struct frames frames = namer_chain_frames(&stacks->namer, sites.ids, sites.count);
		chain->frames = frames.items;
		chain->frame_count = frames.count;
	}
	return (struct frames){chain->frames, chain->frame_count};
}

struct stack stacks_resolve(struct stacks *stacks, stack_id id)
{
	/* No more samples will come, and the names are about to need the room. */
	if (stacks->stack_of_hash.count) {
		int_map_deinit(&stacks->stack_of_hash);
		interner_seal(&stacks->chain_keys);
	}
	call_sites_check(stacks);
	struct stack_parts parts = stacks->parts.items[id];
	return (struct stack){chain_frames(stacks, parts.user), chain_frames(stacks, parts.kernel)};
}

uint32_t stacks_kernel_half(const struct stacks *stacks, stack_id id)
{
	return stacks->parts.items[id].kernel;
}

struct frames stacks_resolve_kernel(struct stacks *stacks, stack_id id)
{
	return chain_frames(stacks, stacks->parts.items[id].kernel);
}

uint32_t stacks_space(const struct stacks *stacks, stack_id id)
{
	return stacks->parts.items[id].space;
}

/* The file of a stack's innermost user frame, or NULL. */
static struct image *leaf_image(struct stacks *stacks, stack_id id, const struct site **leaf)
{
	if (stacks->info->has_named_frames || id == NO_STACK)
		return NULL;
	call_sites_check(stacks);
	struct chain_sites sites = chain_sites(stacks, stacks->parts.items[id].user);
	const struct site *site = *leaf =
		sites.count ? namer_site(&stacks->namer, sites.ids[0]) : NULL;
	return site && site->kind == SITE_USER && site->binary && site->binary->kind == BINARY_FILE
	               ? finder_image(&stacks->finder, site->binary)
	               : NULL;
}

bool stacks_code_spins(struct stacks *stacks, stack_id id)
{
	const struct site *leaf;
	const struct image *image = leaf_image(stacks, id, &leaf);
	return image && code_spins_at(image->file, leaf->offset);
}

bool stacks_code_collects(struct stacks *stacks, stack_id id)
{
	const struct site *leaf;
	struct image *image = leaf_image(stacks, id, &leaf);
	return image && is_in_collector(&stacks->finder, leaf, image);
}

uint32_t stacks_leaf(struct stacks *stacks, stack_id id)
{
	if (stacks->info->has_named_frames || id == NO_STACK)
		return NO_ID;
	struct chain_sites sites =
		chain_sites(stacks, stacks->parts.items[stacks_settled(stacks, id)].user);
	return sites.count ? sites.ids[0] : NO_ID;
}

bool stacks_process_maps(const struct stacks *stacks, stack_id seen_from, const char *part)
{
	if (stacks->info->has_named_frames || seen_from == NO_STACK)
		return false;
	const struct space *space = stacks->spaces.list.items[stacks->parts.items[seen_from].space];
	for (const struct mapping *mapping = mapping_from(space->mappings, 0); mapping;
	     mapping = mapping_from(space->mappings, mapping->end))
		if (strstr(mapping->binary->name, part))
			return true;
	return false;
}

const void *stacks_executable(const struct stacks *stacks, stack_id seen_from)
{
	if (stacks->info->has_named_frames || seen_from == NO_STACK)
		return NULL;
	const struct space *space = stacks->spaces.list.items[stacks->parts.items[seen_from].space];
	const struct mapping *lowest = mapping_from(space->mappings, 0);
	return lowest ? lowest->binary : NULL;
}

const char *stacks_data_symbol(struct stacks *stacks, stack_id seen_from, uint64_t address)
{
	if (stacks->info->has_named_frames)
		return NULL;
	if ((int64_t)address < 0)
		return namer_variable(&stacks->namer, NULL, address);
	if (seen_from == NO_STACK)
		return NULL;
	call_sites_check(stacks);
	const struct space *space = stacks->spaces.list.items[stacks->parts.items[seen_from].space];
	return namer_variable(&stacks->namer, space, address);
}

void stacks_set_unit(struct stacks *stacks, const char *unit)
{
	stacks->unit = unit;
}

void stacks_account(struct stacks *stacks, stack_id id, uint64_t amount)
{
	struct stack_parts parts = stacks->parts.items[id];
	struct chain *user = &stacks->chains.items[parts.user];
	struct chain *kernel = &stacks->chains.items[parts.kernel];
	user->amount = range_end(user->amount, amount);
	kernel->amount = range_end(kernel->amount, amount);
	stacks->total_amount = range_end(stacks->total_amount, amount);
	if (int_map_get(&stacks->unfinished, id))
		int_map_set(&stacks->unfinished, id,
		            range_end(int_map_get(&stacks->unfinished, id), amount));
}
