#include "debug_files.h"

#include <elfutils/libdwelf.h>
#include <zlib.h>

#include "files.h"

#define DEBUG_ROOT "/usr/lib/debug"

/* What a debug file must have: the build id, or failing one, the checksum in .gnu_debuglink. */
struct debug_search {
	struct finder *finder;
	struct build_id id;
	GElf_Word checksum;
	struct image *found;
};

static uint32_t checksum_of(const struct elf_file *file)
{
	struct slice bytes = elf_file_bytes(file);
	return (uint32_t)crc32_z(0, (const Bytef *)bytes.data, bytes.length);
}

static bool try_path(struct debug_search *search, char *path)
{
	struct image *image = finder_open(search->finder, path);
	if (!image || image->file->damage ||
	    !(elf_file_has_symbols(image->file) || elf_file_has_dwarf(image->file, "info") ||
	      elf_file_has_dwarf(image->file, "str")))
		return false;
	if (search->id.length ? build_id_equals(&search->id, &image->file->build_id)
	                      : checksum_of(image->file) == search->checksum)
		search->found = image;
	return search->found;
}

static char *debug_key(const struct debug_search *search)
{
	if (search->id.length)
		return string_format("debug %s", build_id_format(&search->id).text);
	return string_format("debug checksum %08x", search->checksum);
}

static bool try_by_id(struct debug_search *search)
{
	const struct finder *finder = search->finder;
	AUTO_FREE char *key = debug_key(search);
	if (try_path(search, pack_find(finder->pack, key)))
		return true;
	if (!search->id.length)
		return false;
	VEC_EACH (cache, &finder->caches) {
		AUTO_FREE char *root = string_format("%s" DEBUG_ROOT, *cache);
		if (try_path(search, build_id_path(root, &search->id, ".debug")) ||
		    try_path(search, build_id_path(*cache, &search->id, ".debug")) ||
		    try_path(search, build_id_path(*cache, &search->id, "/debug")))
			return true;
	}
	return try_path(search, build_id_path(DEBUG_ROOT, &search->id, ".debug"));
}

/* Takes `path`. `root` may be NULL. */
static bool try_under(struct debug_search *search, const char *root, char *path)
{
	if (!root)
		return try_path(search, path);
	AUTO_FREE char *owned = path;
	return try_path(search, path_within(root, path));
}

/* Beside `path`, and in the same place under the debug root. */
static bool try_near(struct debug_search *search, const char *root, const char *path,
                     const char *link)
{
	const char *slash = strrchr(path, '/');
	int length = slash ? (int)(slash + 1 - path) : 0;
	return try_under(search, root, string_format("%.*s%s", length, path, link)) ||
	       try_under(search, root, string_format("%.*s.debug/%s", length, path, link)) ||
	       try_under(search, root, string_format(DEBUG_ROOT "%.*s%s", length, path, link));
}

static bool try_by_name(struct debug_search *search, const struct binary *binary,
                        const struct image *image, const char *link)
{
	const char *symfs = search->finder->settings.symfs, *path = image->file->path;
	bool is_in_symfs =
		symfs && slice_starts_with(slice_of(path), symfs) && path[strlen(symfs)] == '/';
	if (is_in_symfs ? try_near(search, symfs, path + strlen(symfs), link)
	                : try_near(search, NULL, path, link))
		return true;
	return binary && ((symfs && try_near(search, symfs, binary->path, link)) ||
	                  try_near(search, NULL, binary->path, link));
}

static bool try_debuginfod(struct debug_search *search)
{
	return try_path(search, debuginfod_fetch(search->finder->debuginfod, DEBUGINFOD_DEBUG_FILE,
	                                         &search->id));
}

static struct image *conclude(struct debug_search *search, const char *name)
{
	if (search->found) {
		AUTO_FREE char *key = debug_key(search);
		finder_note_use(search->finder, key, name, elf_file_bytes(search->found->file));
	}
	return search->found;
}

struct image *finder_debug_by_id(struct finder *finder, const struct build_id *id)
{
	struct debug_search search = {.finder = finder, .id = *id};
	if (!try_by_id(&search))
		try_debuginfod(&search);
	return conclude(&search, "debug");
}

static struct image *debug_file(struct finder *finder, const struct binary *binary,
                                struct image *image)
{
	if (image->has_sought_debug)
		return image->debug;
	image->has_sought_debug = true;

	struct debug_search search = {.finder = finder, .id = image->file->build_id};
	const char *link = dwelf_elf_gnu_debuglink(image->file->elf, &search.checksum);
	if (!link && !search.id.length)
		return NULL;
	AUTO_FREE char *name = string_format("%s.debug", binary ? binary->name : "vmlinux");
	if (!try_by_id(&search) && !try_by_name(&search, binary, image, link ?: name))
		try_debuginfod(&search);
	image->debug = conclude(&search, name);
	return image->debug;
}

const struct symbol_table *finder_symbols(struct finder *finder, const struct binary *binary,
                                          struct image *image)
{
	if (image->has_read_symbols)
		return &image->symbols;
	image->has_read_symbols = true;

	struct image *debug =
		elf_file_has_symbols(image->file) ? NULL : debug_file(finder, binary, image);
	bool use_debug = debug && elf_file_has_symbols(debug->file);
	elf_file_add_symbols(use_debug ? debug->file : image->file, &image->symbols);
	elf_file_add_stubs(image->file, &image->symbols);
	symbol_table_finish(&image->symbols);
	return &image->symbols;
}

static __attribute__((noreturn)) void on_dwarf_exhaustion(void)
{
	memory_exhausted();
}

static Dwarf *own_dwarf(struct image *image)
{
	if (image->dwarf)
		return image->dwarf;
	elf_file_inflate_dwarf(image->file);
	image->dwarf = dwarf_begin_elf(image->file->elf, DWARF_C_READ, NULL);
	if (image->dwarf)
		dwarf_new_oom_handler(image->dwarf, on_dwarf_exhaustion);
	else
		memory_check();
	return image->dwarf;
}

/*
 * dwz moves what several debug files share into one more. Left to itself, libdw would open
 * whatever path the file names for it, so debug information is usable only if we find that one.
 */
static bool attach_shared_part(struct finder *finder, const struct binary *binary,
                               struct image *holder)
{
	const char *link;
	const void *id;
	ssize_t length = dwelf_dwarf_gnu_debugaltlink(holder->dwarf, &link, &id);
	if (length <= 0)
		return length == 0;

	struct debug_search search = {finder,
	                              .id = build_id_from((struct slice){id, (size_t)length})};
	const char *symfs = finder->settings.symfs;
	bool is_found = try_by_id(&search) ||
	                (link[0] != '/' && try_by_name(&search, binary, holder, link)) ||
	                (symfs && try_path(&search, path_within(symfs, link))) ||
	                try_path(&search, string_format("%s", link)) || try_debuginfod(&search);
	if (!is_found || search.found == holder || !own_dwarf(conclude(&search, "shared.debug")))
		return false;
	dwarf_setalt(holder->dwarf, search.found->dwarf);
	return true;
}

Dwarf *finder_dwarf(struct finder *finder, const struct binary *binary, struct image *image,
                    const char *section)
{
	if (!elf_file_has_dwarf(image->file, section))
		image = debug_file(finder, binary, image);
	/* A kernel module's debug information would need relocating. */
	if (!image || !elf_file_has_dwarf(image->file, section) ||
	    image->file->header.e_type == ET_REL)
		return NULL;
	if (!image->has_read_dwarf) {
		image->has_read_dwarf = true;
		image->has_usable_dwarf =
			own_dwarf(image) && attach_shared_part(finder, binary, image);
	}
	return image->has_usable_dwarf ? image->dwarf : NULL;
}
