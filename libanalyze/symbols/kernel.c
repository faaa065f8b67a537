#include "kernel.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/parallel.h"
#include "binary_files.h"
#include "debug_files.h"
#include "files.h"
#include "host.h"

#define RUNNING_KALLSYMS "/proc/kallsyms"

enum { MODULE_ALIGNMENT = 4096, SMALLEST_KERNEL = 1000 /* symbols */ };

static void source_destroy(struct kernel_source *source)
{
	if (!source)
		return;
	kallsyms_deinit(&source->kallsyms);
	buffer_deinit(&source->text);
	free(source->path);
	free(source);
}

static struct kernel_source *source_create(const char *path, struct image *image)
{
	struct kernel_source *source = NEW(struct kernel_source);
	source->path = string_copy(slice_of(path));
	source->image = image;
	return source;
}

void symbol_cache_deinit(struct symbol_cache *cache)
{
	source_destroy(cache->kallsyms);
}

static bool is_cached(const struct kernel *kernel, const char *path)
{
	const struct symbol_cache *cache = kernel->finder->settings.cache;
	return cache && cache->kallsyms && strcmp(cache->kallsyms->path, path) == 0;
}

static struct kernel_source *take_cached(struct kernel *kernel)
{
	struct kernel_source *source = MOVE(kernel->finder->settings.cache->kallsyms);
	source->shift = 0;
	return source;
}

/* Parsing kallsyms takes longer than the rest of a small capture, and the next may need it too. */
static void leave_in_cache(struct kernel *kernel)
{
	struct symbol_cache *cache = kernel->finder->settings.cache;
	struct kernel_source **kept = &kernel->named_kallsyms;
	VEC_EACH (source, &kernel->sources)
		kept = *kept || (*source)->image ? kept : source;
	if (!cache || !*kept)
		return;
	source_destroy(cache->kallsyms);
	cache->kallsyms = MOVE(*kept);
}

/* A thread's function: from a path to a source, or to NULL unless a usable file is there. */
static void *load_kallsyms(void *path)
{
	struct kernel_source *source = source_create(path, NULL);
	if (read_regular(path, &source->text)) {
		struct error *error =
			kallsyms_parse(buffer_slice(&source->text), &source->kallsyms);
		if (!error)
			return source;
		error_destroy(error);
	}
	source_destroy(source);
	return NULL;
}

static struct kernel_source *finish_read_ahead(struct read_ahead *ahead)
{
	struct kernel_source *source = background_finish(&ahead->loading);
	free(MOVE(ahead->path));
	return source;
}

/* Takes `path`. */
static struct kernel_source *read_kallsyms(struct kernel *kernel, char *path)
{
	AUTO_FREE char *owned = path;
	if (kernel->ahead.path && strcmp(kernel->ahead.path, path) == 0)
		return finish_read_ahead(&kernel->ahead);
	return is_cached(kernel, path) ? take_cached(kernel) : load_kallsyms(path);
}

struct error *kernel_init(struct kernel *kernel, struct finder *finder)
{
	*kernel = (struct kernel){.finder = finder};
	const char *kallsyms = finder->settings.kallsyms, *vmlinux = finder->settings.vmlinux;
	if (kallsyms && is_cached(kernel, kallsyms)) {
		kernel->named_kallsyms = take_cached(kernel);
	} else if (kallsyms) {
		struct kernel_source *source = kernel->named_kallsyms =
			source_create(kallsyms, NULL);
		TRY(read_named(kallsyms, &source->text));
		TRY(error_prefix(kallsyms_parse(buffer_slice(&source->text), &source->kallsyms),
		                 "%s", kallsyms));
	}
	if (vmlinux) {
		struct image *image = finder_open(finder, string_copy(slice_of(vmlinux)));
		if (!image)
			return error_new("%s: is not a readable regular file", vmlinux);
		if (image->file->damage || !elf_file_has_symbols(image->file))
			return error_new(
				"%s: %s; --vmlinux takes the uncompressed kernel with symbols",
				vmlinux, image->file->damage ?: "it is stripped");
		kernel->named_vmlinux = source_create(vmlinux, image);
	}
	kernel->is_usable = true;
	return NULL;
}

void kernel_deinit(struct kernel *kernel)
{
	if (kernel->is_usable)
		leave_in_cache(kernel);
	VEC_EACH (source, &kernel->sources)
		source_destroy(*source);
	vec_deinit(&kernel->sources);
	VEC_EACH (source, &kernel->withdrawn)
		source_destroy(*source);
	vec_deinit(&kernel->withdrawn);
	source_destroy(kernel->named_kallsyms);
	source_destroy(kernel->named_vmlinux);
	source_destroy(finish_read_ahead(&kernel->ahead));
	free(kernel->mismatch);
}

static const struct symbol_table *core_of(struct kernel *kernel, struct kernel_source *source)
{
	return source->image ? finder_symbols(kernel->finder, NULL, source->image)
	                     : &source->kallsyms.core;
}

/* A table that spans a whole kernel must put the sched_switch tracepoint in the scheduler. */
static bool explains_switches(const struct kernel *kernel, const struct symbol_table *core,
                              uint64_t shift)
{
	if (!kernel->switch_address || core->symbols.count < SMALLEST_KERNEL)
		return true;
	const struct symbol *symbol = symbol_at(core, kernel->switch_address - shift);
	return symbol &&
	       (memmem(symbol->name.data, symbol->name.length, "sched", strlen("sched")) ||
	        memmem(symbol->name.data, symbol->name.length, "switch", strlen("switch")));
}

/* Sets its shift. Returns why it cannot be of the recorded kernel, or NULL. */
static const char *relocate(struct kernel *kernel, struct kernel_source *source)
{
	struct build_id id = finder_kernel_id(kernel->finder);
	if (source->image && id.length && !build_id_equals(&id, &source->image->file->build_id))
		return "its build id differs";

	const struct kernel_layout *layout = kernel->finder->layout;
	const struct symbol_table *core = core_of(kernel, source);
	const struct symbol *reference =
		layout->address ? symbol_named(core, layout->reference) : NULL;
	if (reference)
		source->shift = layout->address - reference->start;
	if (!explains_switches(kernel, core, source->shift))
		return "it puts the scheduler elsewhere";
	return NULL;
}

static char *pack_key(const struct kernel *kernel, size_t index)
{
	const struct finder *finder = kernel->finder;
	struct build_id id = finder_kernel_id(finder);
	return finder_machine_key(finder, "kernel %zu of %s at %" PRIx64, index,
	                          id.length ? build_id_format(&id).text : "?",
	                          finder->layout->address);
}

static bool accepts(struct kernel *kernel, struct kernel_source *source)
{
	const char *objection = relocate(kernel, source);
	if (objection && !kernel->mismatch)
		kernel->mismatch = string_format("%s: %s", source->path, objection);
	return !objection;
}

bool kernel_note_switch(struct kernel *kernel, uint64_t address)
{
	bool is_first = !kernel->switch_address;
	kernel->switch_address = address;
	if (!is_first)
		return false;
	size_t kept = 0;
	VEC_EACH (source, &kernel->sources) {
		if (accepts(kernel, *source))
			kernel->sources.items[kept++] = *source;
		else
			vec_push(&kernel->withdrawn, *source);
	}
	kernel->sources.count = kept;
	return kernel->withdrawn.count > 0;
}

/* Takes `source`, which may be NULL. */
static void offer(struct kernel *kernel, struct kernel_source *source)
{
	if (!source)
		return;
	if (!accepts(kernel, source)) {
		source_destroy(source);
		return;
	}
	AUTO_FREE char *key = pack_key(kernel, kernel->sources.count);
	if (source->image)
		finder_note_use(kernel->finder, key, "vmlinux",
		                elf_file_bytes(source->image->file));
	else
		finder_note_use(kernel->finder, key, "kallsyms", buffer_slice(&source->text));
	vec_push(&kernel->sources, source);
}

static struct kernel_source *vmlinux_source(struct image *image)
{
	if (!image || image->file->damage || !elf_file_has_symbols(image->file))
		return NULL;
	return source_create(image->file->path, image);
}

static void look_in_pack(struct kernel *kernel)
{
	for (size_t i = 0;; i++) {
		AUTO_FREE char *key = pack_key(kernel, i);
		char *path = pack_find(kernel->finder->pack, key);
		if (!path)
			return;
		if (slice_ends_with(slice_of(path), "vmlinux"))
			offer(kernel, vmlinux_source(finder_open(kernel->finder, path)));
		else
			offer(kernel, read_kallsyms(kernel, path));
	}
}

static void take_named_files(struct kernel *kernel)
{
	offer(kernel, MOVE(kernel->named_vmlinux));
	offer(kernel, MOVE(kernel->named_kallsyms));
}

static void look_in_capture(struct kernel *kernel)
{
	const struct capture_info *info = kernel->finder->info;
	struct kernel_source *source = source_create(info->name, NULL);
	buffer_append(&source->text, info->embedded.kallsyms);
	struct error *error = kallsyms_parse(buffer_slice(&source->text), &source->kallsyms);
	if (error)
		source_destroy(MOVE(source));
	error_destroy(error);
	offer(kernel, source);
}

static void look_beside_capture(struct kernel *kernel)
{
	offer(kernel, read_kallsyms(kernel, string_format("%s" KALLSYMS_SUFFIX,
	                                                  kernel->finder->info->name)));
}

static void look_in_symfs(struct kernel *kernel)
{
	const char *symfs = kernel->finder->settings.symfs;
	if (symfs && strspn(symfs, "/") != strlen(symfs))
		offer(kernel, read_kallsyms(kernel, string_format("%s/proc/kallsyms", symfs)));
}

static void look_in_caches(struct kernel *kernel)
{
	struct finder *finder = kernel->finder;
	struct build_id id = finder_kernel_id(finder);
	if (!id.length)
		return;
	VEC_EACH (cache, &finder->caches) {
		offer(kernel, read_kallsyms(kernel, build_id_path(*cache, &id, "/kallsyms"))
		                      ?: vmlinux_source(finder_open(
						 finder, build_id_path(*cache, &id, "/elf"))));
	}
}

/* Two builds hardly ever have the same length of code. perf ends the mapping at either symbol. */
static bool has_recorded_extent(const struct kernel_layout *layout, const struct symbol_table *core)
{
	const struct symbol *start = layout->address ? symbol_named(core, layout->reference) : NULL;
	const struct symbol *code_end = symbol_named(core, "_etext");
	const struct symbol *data_end = symbol_named(core, "_edata");
	uint64_t end = start ? start->start + (layout->end - layout->address) : 0;
	return (code_end && code_end->start == end) || (data_end && data_end->start == end);
}

static void look_at_running_kernel(struct kernel *kernel)
{
	const struct finder *finder = kernel->finder;
	struct build_id id = finder_kernel_id(finder);
	enum likeness likeness = host_kernel_likeness(finder->info, &id);
	if (likeness == LIKENESS_OTHER ||
	    (likeness == LIKENESS_UNKNOWN && !finder->layout->address))
		return;
	struct kernel_source *source = read_kallsyms(kernel, string_format(RUNNING_KALLSYMS));
	kernel->addresses_are_hidden = !source && likeness == LIKENESS_SAME;
	if (source && (likeness == LIKENESS_SAME ||
	               has_recorded_extent(finder->layout, &source->kallsyms.core)))
		offer(kernel, source);
	else
		source_destroy(source);
}

static void look_for_debug_file(struct kernel *kernel)
{
	struct build_id id = finder_kernel_id(kernel->finder);
	if (id.length && !kernel->sources.count)
		offer(kernel, vmlinux_source(finder_debug_by_id(kernel->finder, &id)));
}

static char *likeliest_kallsyms(const struct kernel *kernel)
{
	const struct finder *finder = kernel->finder;
	if (finder->pack || finder->settings.kallsyms || finder->settings.vmlinux)
		return NULL;
	struct build_id id = finder_kernel_id(finder);
	VEC_EACH (cache, &finder->caches) {
		AUTO_FREE char *path = build_id_path(*cache, &id, "/kallsyms");
		if (id.length && access(path, R_OK) == 0)
			return MOVE(path);
	}
	return host_kernel_likeness(finder->info, &id) == LIKENESS_SAME
	               ? string_format(RUNNING_KALLSYMS)
	               : NULL;
}

void kernel_read_ahead(struct kernel *kernel)
{
	struct read_ahead *ahead = &kernel->ahead;
	if (ahead->was_considered || kernel->places_tried)
		return;
	ahead->was_considered = true;
	ahead->path = threads_are_wanted() ? likeliest_kallsyms(kernel) : NULL;
	if (ahead->path && (is_cached(kernel, ahead->path) ||
	                    !background_start(&ahead->loading, load_kallsyms, ahead->path)))
		free(MOVE(ahead->path));
}

/* Reads on until it has source number `index`. NULL if there are no more. */
static struct kernel_source *source_number(struct kernel *kernel, size_t index)
{
	static void (*const places[])(struct kernel * kernel) = {
		look_in_pack,  take_named_files, look_in_capture,        look_beside_capture,
		look_in_symfs, look_in_caches,   look_at_running_kernel, look_for_debug_file,
	};
	while (index >= kernel->sources.count && kernel->places_tried < COUNT_OF(places))
		places[kernel->places_tried++](kernel);
	return index < kernel->sources.count ? kernel->sources.items[index] : NULL;
}

/* Modules move from one load to the next, each by itself, and their code comes first. */
static uint64_t module_base(const struct symbol_table *table, uint64_t recorded_base)
{
	VEC_EACH (symbol, &table->symbols)
		if (symbol->is_code && symbol->start - recorded_base < MODULE_ALIGNMENT)
			return recorded_base;
	VEC_EACH (symbol, &table->symbols)
		if (symbol->is_code)
			return symbol->start & ~(uint64_t)(MODULE_ALIGNMENT - 1);
	return recorded_base;
}

static struct kernel_name look_up_module(struct kernel *kernel, uint64_t address,
                                         struct binary *module, uint64_t offset)
{
	struct kernel_name name = {.module = slice_of(module->name), .address = offset};
	const struct kernel_source *source;
	for (size_t i = 0; (source = source_number(kernel, i)); i++) {
		uint32_t id = interner_find(&source->kallsyms.module_names, name.module);
		if (id == NO_ID)
			continue;
		const struct symbol_table *table = &source->kallsyms.modules.items[id];
		name.address = module_base(table, address - offset) + offset;
		name.symbol = symbol_at(table, name.address);
		return name;
	}
	name.image = finder_locate(kernel->finder, module, offset, &name.address);
	if (name.image)
		name.symbol =
			symbol_at(finder_symbols(kernel->finder, module, name.image), name.address);
	return name;
}

/* Code that no record announced can be named only by a list from the same boot. */
static bool look_up_unannounced(const struct kernel_source *source, struct kernel_name *name)
{
	const struct kallsyms *kallsyms = &source->kallsyms;
	for (uint32_t id = 0; id < kallsyms->modules.count && !source->shift; id++) {
		const struct symbol *symbol =
			symbol_at(&kallsyms->modules.items[id], name->address);
		if (symbol && (!name->symbol || symbol->start > name->symbol->start)) {
			name->symbol = symbol;
			name->module = interner_key(&kallsyms->module_names, id);
		}
	}
	return name->symbol;
}

struct kernel_name kernel_lookup(struct kernel *kernel, uint64_t address, struct binary *module,
                                 uint64_t offset)
{
	if (module)
		return look_up_module(kernel, address, module, offset);

	struct kernel_source *first = source_number(kernel, 0);
	if (!first)
		return (struct kernel_name){.address = address};
	struct kernel_name name = {.address = address - first->shift, .image = first->image};
	name.symbol = symbol_at(core_of(kernel, first), name.address);
	if (name.symbol && first->image)
		return name;

	struct kernel_name unannounced = {.address = address, .symbol = name.symbol};
	VEC_EACH (source, &kernel->sources)
		if (look_up_unannounced(*source, &unannounced) && unannounced.module.length)
			return unannounced;
	return name;
}
