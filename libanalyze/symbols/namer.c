#include "namer.h"

#include <inttypes.h>

#include "base/text.h"
#include "binary_files.h"
#include "debug_files.h"
#include "embedded.h"
#include "model/frame_name.h"
#include "names.h"

#define KERNEL_MODULE "kernel.kallsyms"

/* All that a frame is made from. */
struct description {
	enum frame_kind kind;
	struct slice symbol, module; /* each may be empty */
	uint64_t address;
	bool is_inlined, is_system_library;
	const char *file; /* may be NULL */
	int line;
	struct image *image; /* where debug information may be; may be NULL */
};

void namer_deinit(struct namer *namer)
{
	source_lines_deinit(&namer->lines);
	interner_deinit(&namer->sites);
	interner_deinit(&namer->kernel_names);
	int_map_deinit(&namer->line_of_site);
	interner_deinit(&namer->line_texts);
	interner_deinit(&namer->frame_keys);
	vec_deinit(&namer->frames_of_site);
	vec_deinit(&namer->frames);
	arena_deinit(&namer->arena);
}

static void append_frame_text(struct buffer *out, struct slice text)
{
	size_t start = out->length;
	text_append_printable(out, text);
	for (size_t i = start; i < out->length; i++)
		if (out->data[i] == ';')
			out->data[i] = ':';
}

static void append_function(struct buffer *out, struct slice symbol, enum frame_kind kind)
{
	/* The padding before a kernel function is hit only by stepping back from its first byte. */
	if (kind == FRAME_KERNEL && slice_starts_with(symbol, "__pfx_"))
		symbol = slice_from(symbol, strlen("__pfx_"));
	SCOPED(buffer) tidy = {0};
	if (kind == FRAME_JIT)
		buffer_append(&tidy, symbol);
	else
		name_append_tidy(&tidy, symbol);
	append_frame_text(out, buffer_slice(&tidy));
}

static void append_placeholder(struct buffer *label, struct slice module)
{
	buffer_printf(label, "[%s]", module.length ? module.data : "unknown");
	/* A program called "running" must not pass for a state. */
	if (name_describe(buffer_slice(label)).kind != NAME_PLAIN) {
		buffer_truncate(label, 0);
		buffer_printf(label, "[./%s]", module.data);
	}
}

static void append_details(struct buffer *label, const struct description *description,
                           const struct symbol_settings *settings)
{
	if (settings->addrs && description->address)
		buffer_printf(label, "@0x%" PRIx64, description->address);
	if (settings->lines && description->file && description->line) {
		buffer_puts(label, " (");
		append_frame_text(label, module_name(slice_of(description->file)));
		buffer_printf(label, ":%d)", description->line);
	}
	if (description->kind == FRAME_KERNEL)
		buffer_puts(label, "_[k]");
	else if (description->is_inlined)
		buffer_puts(label, "_[i]");
	else if (description->kind == FRAME_JIT)
		buffer_puts(label, "_[j]");
}

static const char *keep(struct namer *namer, const struct buffer *text)
{
	return text->length ? arena_copy(&namer->arena, buffer_slice(text)) : NULL;
}

static const struct frame *frame_for(struct namer *namer, const struct description *description)
{
	SCOPED(buffer) function = {0};
	SCOPED(buffer) module = {0};
	SCOPED(buffer) label = {0};
	if (description->symbol.length)
		append_function(&function, description->symbol, description->kind);
	if (description->module.length)
		append_frame_text(&module, description->module);
	if (function.length)
		buffer_append(&label, buffer_slice(&function));
	else
		append_placeholder(&label, buffer_slice(&module));
	append_details(&label, description, &namer->finder->settings);

	AUTO_FREE char *key = string_format("%d%d%s;%s", description->kind, description->is_inlined,
	                                    buffer_string(&module), buffer_string(&label));
	uint32_t id = intern(&namer->frame_keys, slice_of(key));
	if (id == namer->frames.count) {
		struct frame *frame = arena_allocate(&namer->arena, sizeof *frame);
		*frame = (struct frame){id,
		                        keep(namer, &function),
		                        keep(namer, &module),
		                        keep(namer, &label),
		                        description->kind,
		                        description->is_inlined,
		                        description->image || namer->finder->info->has_named_frames,
		                        description->is_system_library};
		vec_push(&namer->frames, frame);
	}
	return namer->frames.items[id];
}

static struct slice without_brackets(struct slice name)
{
	if (slice_starts_with(name, "[") && slice_ends_with(name, "]"))
		return (struct slice){name.data + 1, name.length - 2};
	return name;
}

static struct slice code_name(const struct symbol *symbol)
{
	return symbol && symbol->is_code ? symbol->name : (struct slice){0};
}

static struct description describe_kernel(struct namer *namer, const struct site *site)
{
	struct description description = {FRAME_KERNEL, .address = site->address};
	if (site->binary && site->binary->kind == BINARY_KERNEL_CODE) {
		description.symbol = slice_of(site->binary->path);
		description.module = slice_of("bpf");
		return description;
	}
	struct kernel_name name =
		kernel_lookup(namer->kernel, site->address, site->binary, site->offset);
	description.symbol = code_name(name.symbol);
	description.module = name.module.length ? name.module : slice_of(KERNEL_MODULE);
	description.address = name.address;
	description.image = name.image;
	return description;
}

static struct description describe_jit(struct namer *namer, const struct site *site)
{
	/* A forked child runs its parent's code, and need not have written a map of its own. */
	const struct symbol *symbol =
		symbol_at(&finder_jit_map(namer->finder, site->pid)->symbols, site->offset)
			?: symbol_at(&finder_jit_map(namer->finder, site->binary->pid)->symbols,
	                             site->offset);
	return (struct description){FRAME_JIT, code_name(symbol), slice_of(site->binary->name),
	                            .address = site->offset};
}

static bool is_system_library(const char *path)
{
	static const char *const folders[] = {"/usr/lib", "/lib/",  "/lib64/",
	                                      "/system/", "/apex/", "/vendor/"};
	return path && STARTS_WITH_ANY(slice_of(path), folders) && strstr(path, ".so");
}

/* `perf inject --jit` makes a file of each function in a jitdump. */
static struct description unless_jitted(struct description description)
{
	if (description.symbol.length && slice_starts_with(description.module, "jitted-") &&
	    slice_ends_with(description.module, ".so")) {
		description.kind = FRAME_JIT;
		description.module = slice_of("jit");
	}
	return description;
}

static struct description describe_file(struct namer *namer, const struct site *site)
{
	struct binary *binary = site->binary;
	struct description description = {
		FRAME_USER, .module = without_brackets(slice_of(binary->name)),
		.address = site->offset, .is_system_library = is_system_library(binary->path)};
	description.image =
		finder_locate(namer->finder, binary, site->offset, &description.address);
	if (description.image)
		description.symbol = code_name(
			symbol_at(finder_symbols(namer->finder, binary, description.image),
		                  description.address));
	return description;
}

static const struct named_frame *named_frame(const struct namer *namer, const struct site *site)
{
	static const struct named_frame unknown;
	const struct capture_info *info = namer->finder->info;
	return site->offset < info->named_frames.count ? &info->named_frames.items[site->offset]
	                                               : &unknown;
}

static struct description describe_text(struct namer *namer, const struct site *site)
{
	const struct named_frame *frame = named_frame(namer, site);
	struct description description = {
		.kind = site->kind == SITE_KERNEL ? FRAME_KERNEL : FRAME_USER,
		.symbol = slice_of(frame->symbol ?: ""),
		.module = without_brackets(module_name(slice_of(frame->module ?: ""))),
		.address = frame->address,
		.is_system_library = is_system_library(frame->module),
		.is_inlined = frame->is_inlined && namer->finder->settings.inline_frames,
	};
	if (slice_starts_with(description.module, "perf-") &&
	    slice_ends_with(description.module, ".map")) {
		description.kind = FRAME_JIT;
		description.module = slice_of("jit");
	}
	return description;
}

/* False if the capture has no name for the site, or if a file could say more about it. */
static bool describe_embedded(struct namer *namer, const struct site *site,
                              struct description *description)
{
	const struct embedded_symbols *embedded = &namer->finder->info->embedded;
	const struct symbol_settings *settings = &namer->finder->settings;
	struct binary *binary = site->binary;
	bool is_kernel = site->kind == SITE_KERNEL;
	if (!embedded->files.count || (!is_kernel && !binary) ||
	    ((settings->inline_frames || settings->lines) && binary &&
	     finder_image(namer->finder, binary)))
		return false;
	struct embedded_name name =
		is_kernel ? embedded_kernel_name(embedded, site->address, binary, site->offset)
			  : embedded_user_name(embedded, binary, site->offset, site->pid);
	*description = (struct description){
		.kind = is_kernel     ? FRAME_KERNEL
	                : name.is_jit ? FRAME_JIT
	                              : FRAME_USER,
		.symbol = name.symbol,
		.module = without_brackets(slice_of(name.is_jit ? "jit"
	                                            : binary    ? binary->name
	                                                        : KERNEL_MODULE)),
		.address = name.address,
		.is_system_library = binary && is_system_library(binary->path),
	};
	return name.symbol.length;
}

static struct description describe(struct namer *namer, const struct site *site)
{
	if (site->kind == SITE_TRUNCATED)
		return (struct description){FRAME_USER, .module = slice_of("truncated")};
	if (site->kind == SITE_KERNEL_NAME)
		return (struct description){FRAME_KERNEL,
		                            interner_key(&namer->kernel_names, site->offset),
		                            .module = slice_of(KERNEL_MODULE)};
	if (namer->finder->info->has_named_frames)
		return unless_jitted(describe_text(namer, site));
	struct description embedded;
	if (describe_embedded(namer, site, &embedded))
		return embedded;
	if (site->kind == SITE_KERNEL)
		return describe_kernel(namer, site);
	if (!site->binary)
		return (struct description){FRAME_USER, .address = site->address};
	return site->binary->kind == BINARY_JIT ? describe_jit(namer, site)
	                                        : unless_jitted(describe_file(namer, site));
}

/* Java's agents name inlined code "A::outer->B::inner". Other names may have an arrow too. */
static bool take_outer_method(struct slice *rest, struct slice *outer)
{
	const char *arrow = rest->length ? memmem(rest->data, rest->length, "->", 2) : NULL;
	if (!arrow)
		return false;
	struct slice before = slice_between(rest->data, arrow),
		     after = slice_from(*rest, before.length + 2);
	if (!memmem(before.data, before.length, "::", 2) ||
	    !memmem(after.data, after.length, "::", 2) || slice_ends_with(before, "operator") ||
	    memchr(before.data, ' ', before.length))
		return false;
	*outer = before;
	*rest = after;
	return true;
}

static struct frames name_jit_site(struct namer *namer, struct description description)
{
	AUTO_VEC VEC(const struct frame *) frames = {0};
	struct slice rest = description.symbol;
	for (; take_outer_method(&rest, &description.symbol); description.is_inlined = true)
		vec_push(&frames, frame_for(namer, &description));
	description.symbol = rest;
	vec_push(&frames, frame_for(namer, &description));
	struct slice bytes = {(const char *)frames.items, frames.count * sizeof *frames.items};
	return (struct frames){(const void *)arena_copy(&namer->arena, bytes),
	                       (uint32_t)frames.count};
}

static void find_levels(struct namer *namer, const struct site *site,
                        const struct description *description, struct source_levels *levels)
{
	Dwarf *dwarf = description->image ? finder_dwarf(namer->finder, site->binary,
	                                                 description->image, "info")
	                                  : NULL;
	if (dwarf)
		source_lines_find(&namer->lines, dwarf, description->address, levels);
}

const char *namer_source_line(struct namer *namer, uint32_t site_id, uint32_t level)
{
	uint32_t known = int_map_id(&namer->line_of_site, pair_key(site_id, level));
	if (known == NO_ID) {
		const struct site *site = namer_site(namer, site_id);
		struct description description = describe(namer, site);
		AUTO_VEC struct source_levels levels = {0};
		find_levels(namer, site, &description, &levels);
		const struct source_level *found =
			level < levels.list.count ? &levels.list.items[level] : NULL;
		SCOPED(buffer) text = {0};
		if (found && found->file && found->line) {
			append_frame_text(&text, module_name(slice_of(found->file)));
			buffer_printf(&text, ":%d", found->line);
		}
		known = intern(&namer->line_texts, slice_of(buffer_string(&text)));
		int_map_set_id(&namer->line_of_site, pair_key(site_id, level), known);
	}
	struct slice line = interner_key(&namer->line_texts, known);
	return line.length ? line.data : NULL;
}

static struct frames name_site(struct namer *namer, const struct site *site)
{
	const struct symbol_settings *settings = &namer->finder->settings;
	struct description description = describe(namer, site);
	if (description.kind == FRAME_JIT && !description.image)
		return name_jit_site(namer, description);

	AUTO_VEC struct source_levels levels = {0};
	if (settings->inline_frames || settings->lines)
		find_levels(namer, site, &description, &levels);
	if (!levels.list.count)
		vec_push(&levels.list, (struct source_level){0});

	uint32_t count = settings->inline_frames ? (uint32_t)levels.list.count : 1;
	const struct frame **frames = arena_allocate(&namer->arena, count * sizeof *frames);
	for (uint32_t i = 0; i < count; i++) {
		const struct source_level *level = &levels.list.items[i];
		if (i > 0) {
			description.symbol = slice_of(level->function ?: "");
			description.is_inlined = true;
		}
		description.file = level->file;
		description.line = level->line;
		frames[i] = frame_for(namer, &description);
	}
	return (struct frames){frames, count};
}

struct frames namer_site_frames(struct namer *namer, uint32_t site_id)
{
	struct frames *frames = vec_slot(&namer->frames_of_site, site_id);
	if (!frames->count)
		*frames = name_site(namer, namer_site(namer, site_id));
	return *frames;
}

/*
 * perf script prints inlined frames unasked. It also marks as inlined a function whose debug name
 * differs from its symbol, so a frame counts as inlined only if its caller has the same address.
 */
static bool is_unwanted_inline(const struct namer *namer, uint32_t site_id, uint32_t caller_id)
{
	if (!namer->finder->info->has_named_frames || namer->finder->settings.inline_frames)
		return false;
	const struct named_frame *frame = named_frame(namer, namer_site(namer, site_id));
	return frame->is_inlined &&
	       frame->address == named_frame(namer, namer_site(namer, caller_id))->address;
}

/* How many of a kernel chain's innermost sites are the tracer's own. */
static size_t tracer_depth(struct namer *namer, const uint32_t *site_ids, size_t count)
{
	size_t depth = 0;
	while (depth < count && namer_site(namer, site_ids[depth])->kind == SITE_KERNEL) {
		const char *function = namer_site_frames(namer, site_ids[depth]).items[0]->function;
		if (!function || !name_is_tracer(function))
			break;
		depth++;
	}
	return depth;
}

struct frames namer_chain_frames(struct namer *namer, const uint32_t *site_ids, size_t count)
{
	size_t innermost = tracer_depth(namer, site_ids, count);
	AUTO_VEC VEC(const struct frame *) all = {0};
	vec_reserve(&all, count);
	for (size_t i = count; i-- > innermost;) {
		if (i + 1 < count && is_unwanted_inline(namer, site_ids[i], site_ids[i + 1]))
			continue;
		struct frames frames = namer_site_frames(namer, site_ids[i]);
		for (uint32_t level = 0; level < frames.count; level++)
			vec_push(&all, frames.items[level]);
	}
	const struct frame **kept = arena_allocate(&namer->arena, all.count * sizeof *kept);
	for (size_t i = 0; i < all.count; i++)
		kept[i] = all.items[i];
	return (struct frames){kept, (uint32_t)all.count};
}

/* Data mappings are seldom recorded, but a file's variables lie at a fixed distance from its code.
 */
static const struct symbol *user_variable(struct namer *namer, const struct space *space,
                                          uint64_t *address)
{
	const struct mapping *code = space_find_file_below(space, *address);
	if (!code)
		return NULL;
	uint64_t code_address;
	struct image *image =
		finder_locate(namer->finder, code->binary, code->file_offset, &code_address);
	if (!image || !code->binary->is_accepted)
		return NULL;
	*address += code_address - code->start;
	return symbol_at(finder_symbols(namer->finder, code->binary, image), *address);
}

const char *namer_variable(struct namer *namer, const struct space *space, uint64_t address)
{
	const struct symbol *symbol;
	if (space) {
		symbol = user_variable(namer, space, &address);
	} else {
		struct kernel_name name = kernel_lookup(namer->kernel, address, NULL, 0);
		symbol = name.symbol;
		address = name.address;
	}
	if (!symbol || symbol->is_code)
		return NULL;

	SCOPED(buffer) text = {0};
	append_function(&text, symbol->name, FRAME_USER);
	if (address != symbol->start)
		buffer_printf(&text, "+0x%" PRIx64, address - symbol->start);
	return keep(namer, &text);
}
