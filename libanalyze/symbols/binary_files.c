#include "binary_files.h"

#include <inttypes.h>

#include "base/text.h"
#include "debug_files.h"
#include "files.h"
#include "host.h"
#include "parsers/symbol_files.h"
#include "verify.h"

/* Empty if the capture has none, or several: containers have different files at one path. */
static struct build_id recorded_id(const struct finder *finder, const struct binary *binary)
{
	if (binary->build_id.length)
		return binary->build_id;
	struct build_id found = {0};
	VEC_EACH (entry, &finder->info->build_ids) {
		if (strcmp(entry->path, binary->path) != 0 || !entry->id.length)
			continue;
		if (found.length && !build_id_equals(&found, &entry->id))
			return (struct build_id){0};
		found = entry->id;
	}
	return found;
}

/* The search for one binary. */
struct search {
	struct finder *finder;
	struct binary *binary;
	struct build_id id;
};

void finder_refuse(struct binary *binary, enum search_outcome outcome, const char *reason)
{
	binary->complaint = string_format("%s: %s", binary->image->file->path, reason);
	binary->outcome = outcome;
	binary->image = NULL;
}

static bool consider(struct search *search, struct image *image, enum provenance provenance)
{
	if (!image)
		return false;
	struct binary *binary = search->binary;
	struct verdict verdict =
		verify_file(search->finder->info, binary, &search->id, image->file, provenance);
	if (!verdict.reason) {
		binary->image = image;
		binary->outcome = verdict.outcome;
	} else if (binary->outcome == SEARCH_MISSING) {
		binary->image = image;
		finder_refuse(binary, verdict.outcome, verdict.reason);
	}
	return binary->image;
}

static bool try_path(struct search *search, char *path, enum provenance provenance)
{
	return consider(search, finder_open(search->finder, path), provenance);
}

static bool try_symfs(struct search *search)
{
	const char *symfs = search->finder->settings.symfs, *path = search->binary->path;
	if (!symfs)
		return false;
	return try_path(search, path_within(symfs, path), FROM_USER) ||
	       try_path(search, path_within(symfs, module_name(slice_of(path)).data), FROM_USER);
}

/* The table's id may be that of another file at the same path, and the cache cannot tell. */
static bool id_is_certain(const struct search *search)
{
	return search->binary->build_id.length ||
	       (search->id.length && !search->binary->shares_path);
}

static bool try_caches(struct search *search)
{
	static const char *const suffixes[] = {"/elf", "/vdso", ""};
	if (!id_is_certain(search))
		return false;
	VEC_EACH (cache, &search->finder->caches)
		for (size_t i = 0; i < COUNT_OF(suffixes); i++)
			if (try_path(search, build_id_path(*cache, &search->id, suffixes[i]),
			             FROM_USER))
				return true;
	return false;
}

static struct elf_file *copy_host_vdso(const char *name)
{
	return elf_file_from_memory(name, host_vdso());
}

static bool try_host_vdso(struct search *search)
{
	struct image *image =
		finder_open_with(search->finder, "this kernel's vdso", copy_host_vdso);
	struct build_id kernel = finder_kernel_id(search->finder);
	bool is_same = search->id.length ? build_id_equals(&search->id, &image->file->build_id)
	                                 : host_kernel_likeness(search->finder->info, &kernel) ==
	                                                   LIKENESS_SAME &&
	                                           strcmp(search->binary->path, "[vdso]") == 0;
	return is_same && consider(search, image, FROM_USER);
}

static bool try_this_machine(struct search *search)
{
	const struct binary *binary = search->binary;
	if (binary->kind == BINARY_VDSO)
		return try_host_vdso(search);
	/* A kernel module's mapping has neither an inode nor a shape to compare. */
	if (binary->path[0] != '/' || (binary->kind == BINARY_KERNEL_MODULE && !search->id.length))
		return false;
	return try_path(search, string_format("%s", binary->path), FROM_SAME_PATH);
}

static bool try_debuginfod(struct search *search)
{
	return id_is_certain(search) &&
	       try_path(search,
	                debuginfod_fetch(search->finder->debuginfod, DEBUGINFOD_EXECUTABLE,
	                                 &search->id),
	                FROM_USER);
}

static void try_debug_file_alone(struct search *search)
{
	struct binary *binary = search->binary;
	struct image *debug =
		id_is_certain(search) ? finder_debug_by_id(search->finder, &search->id) : NULL;
	if (debug && verify_debug_only(binary, debug->file, &binary->debug_shift)) {
		binary->image = debug;
		binary->is_debug_only = binary->is_accepted = true;
		binary->outcome = SEARCH_FOUND;
	}
}

static char *binary_key(const struct search *search)
{
	const struct binary *binary = search->binary;
	if (id_is_certain(search))
		return string_format("binary %s", build_id_format(&search->id).text);
	/* A rebuild can keep the inode, so the process tells two captures in one pack apart. */
	return finder_machine_key(search->finder,
	                          "binary %s inode %" PRIu64 ".%" PRIu64 " in %d at %" PRIx64,
	                          binary->path, binary->identity.inode, binary->identity.generation,
	                          binary->pid, binary->first_address);
}

bool finder_knows_id(struct finder *finder, struct binary *binary)
{
	return !binary->was_deleted &&
	       id_is_certain(&(struct search){finder, binary, recorded_id(finder, binary)});
}

void finder_accept(struct finder *finder, struct binary *binary)
{
	AUTO_FREE char *key =
		binary_key(&(struct search){finder, binary, recorded_id(finder, binary)});
	finder_note_use(finder, key, binary->name, elf_file_bytes(binary->image->file));
	binary->is_accepted = true;
}

struct image *finder_image(struct finder *finder, struct binary *binary)
{
	if (binary->outcome != SEARCH_NOT_TRIED)
		return binary->image;
	binary->outcome = SEARCH_MISSING;
	if (binary->kind == BINARY_JIT || binary->kind == BINARY_KERNEL_CODE)
		return NULL;

	struct search search = {finder, binary, recorded_id(finder, binary)};
	AUTO_FREE char *key = binary_key(&search);
	if (!(try_path(&search, pack_find(finder->pack, key), FROM_USER) || try_symfs(&search) ||
	      try_caches(&search) || try_this_machine(&search) || try_debuginfod(&search)))
		try_debug_file_alone(&search);
	else if (binary->outcome == SEARCH_FOUND)
		finder_accept(finder, binary);
	return binary->image;
}

struct image *finder_locate(struct finder *finder, struct binary *binary, uint64_t offset,
                            uint64_t *address)
{
	struct image *image = finder_image(finder, binary);
	if (binary->is_debug_only)
		*address = offset + binary->debug_shift;
	else if (!image || !elf_file_address(image->file, offset, address))
		return NULL;
	return image;
}

static bool read_jit_map(struct jit_map *map, char *path)
{
	AUTO_FREE char *owned = path;
	buffer_truncate(&map->text, 0);
	map->exists = path && read_regular(path, &map->text);
	return map->exists;
}

const struct jit_map *finder_jit_map(struct finder *finder, int32_t pid)
{
	size_t place = int_map_place(&finder->jit_map_of_pid, (uint32_t)pid);
	if (place < finder->jit_maps.count)
		return finder->jit_maps.items[place];
	struct jit_map *map = NEW(struct jit_map);
	vec_push(&finder->jit_maps, map);

	const char *symfs = finder->settings.symfs;
	AUTO_FREE char *name = string_format("perf-%d.map", pid);
	AUTO_FREE char *key = finder_machine_key(finder, "jit %s", name);
	if (read_jit_map(map, pack_find(finder->pack, key)) ||
	    (symfs && (read_jit_map(map, string_format("%s/tmp/%s", symfs, name)) ||
	               read_jit_map(map, string_format("%s/%s", symfs, name)))) ||
	    read_jit_map(map, string_format("/tmp/%s", name))) {
		jit_map_parse(buffer_slice(&map->text), &map->symbols);
		finder_note_use(finder, key, name, buffer_slice(&map->text));
	}
	return map;
}
