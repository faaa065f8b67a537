#include "finder.h"

#include "base/text.h"
#include "files.h"

static void list_caches(struct finder *finder)
{
	const struct symbol_settings *settings = &finder->settings;
	if (settings->symfs) {
		vec_push(&finder->caches, string_format("%s", settings->symfs));
		vec_push(&finder->caches, string_format("%s/.debug", settings->symfs));
	}
	const char *home = getenv("HOME");
	if (settings->buildid_dir)
		vec_push(&finder->caches, string_format("%s", settings->buildid_dir));
	else if (home)
		vec_push(&finder->caches, string_format("%s/.debug", home));
}

struct error *finder_init(struct finder *finder, const struct capture_info *info,
                          const struct kernel_layout *layout,
                          const struct symbol_settings *settings)
{
	*finder = (struct finder){.info = info, .layout = layout, .settings = *settings};
	if (settings->symfs)
		TRY(check_directory("--symfs", settings->symfs));
	if (settings->buildid_dir)
		TRY(check_directory("--buildid-dir", settings->buildid_dir));
	if (settings->pack)
		TRY(pack_open(settings->pack, &finder->pack));
	if (settings->debuginfod)
		TRY(debuginfod_create(&finder->debuginfod));
	list_caches(finder);
	return NULL;
}

static void image_destroy(struct image *image)
{
	if (!image)
		return;
	dwarf_end(image->dwarf);
	symbol_table_deinit(&image->symbols);
	vec_deinit(&image->collectors);
	elf_file_destroy(image->file);
	free(image);
}

void finder_deinit(struct finder *finder)
{
	VEC_EACH (image, &finder->images)
		image_destroy(*image);
	VEC_EACH (map, &finder->jit_maps) {
		symbol_table_deinit(&(*map)->symbols);
		buffer_deinit(&(*map)->text);
		free(*map);
	}
	VEC_EACH (used, &finder->used) {
		free(used->key);
		free(used->name);
	}
	VEC_EACH (cache, &finder->caches)
		free(*cache);
	vec_deinit(&finder->images);
	vec_deinit(&finder->jit_maps);
	vec_deinit(&finder->used);
	vec_deinit(&finder->caches);
	int_map_deinit(&finder->jit_map_of_pid);
	interner_deinit(&finder->paths);
	debuginfod_destroy(finder->debuginfod);
	pack_destroy(finder->pack);
}

struct image *finder_open_with(struct finder *finder, const char *path,
                               struct elf_file *open_file(const char *path))
{
	uint32_t id = intern(&finder->paths, slice_of(path));
	if (id == finder->images.count) {
		struct elf_file *file = open_file(path);
		struct image *image = file ? NEW(struct image) : NULL;
		if (image)
			*image = (struct image){.id = id, .file = file};
		vec_push(&finder->images, image);
	}
	return finder->images.items[id];
}

struct image *finder_open(struct finder *finder, char *path)
{
	AUTO_FREE char *owned = path;
	return path ? finder_open_with(finder, path, elf_file_open) : NULL;
}

char *build_id_path(const char *directory, const struct build_id *id, const char *suffix)
{
	struct build_id_text hex = build_id_format(id);
	return string_format("%s/.build-id/%.2s/%s%s", directory, hex.text, hex.text + 2, suffix);
}

char *finder_machine_key(const struct finder *finder, const char *format, ...)
{
	SCOPED(buffer) raw = {0};
	BUFFER_APPEND_ARGUMENTS(&raw, format);
	const struct capture_info *info = finder->info;
	buffer_printf(&raw, " on %s %s", info->hostname ?: "?", info->kernel_release ?: "?");

	SCOPED(buffer) key = {0};
	text_append_printable(&key, buffer_slice(&raw));
	return buffer_take(&key);
}

void finder_note_use(struct finder *finder, const char *key, const char *name, struct slice bytes)
{
	vec_push(&finder->used, (struct used_file){string_copy(slice_of(key)),
	                                           string_copy(slice_of(name)), bytes});
}

struct build_id finder_kernel_id(const struct finder *finder)
{
	if (finder->layout->build_id.length)
		return finder->layout->build_id;
	VEC_EACH (entry, &finder->info->build_ids)
		if (entry->is_kernel &&
		    (strstr(entry->path, "[kernel.kallsyms]") || strstr(entry->path, "vmlinux")))
			return entry->id;
	return (struct build_id){0};
}
