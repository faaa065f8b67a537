/* What every search for a file shares: the places to look, and the files opened and used so far. */
#pragma once

#include "base/int_map.h"
#include "debuginfod.h"
#include "image.h"
#include "model/capture_info.h"
#include "spaces.h"
#include "symbols/pack.h"
#include "symbols/settings.h"

/* A file that names came from, as a pack would store it. */
struct used_file {
	char *key, *name;
	struct slice bytes;
};

struct jit_map {
	struct buffer text;
	struct symbol_table symbols;
	bool exists;
};

struct finder {
	const struct capture_info *info;
	const struct kernel_layout *layout;
	struct symbol_settings settings;
	struct pack *pack;             /* may be NULL */
	struct debuginfod *debuginfod; /* may be NULL */
	VEC(char *) caches;            /* directories that may have a .build-id */

	struct interner paths;
	VEC(struct image *) images; /* by the path's id; NULL if there is no such file */
	VEC(struct jit_map *) jit_maps;
	struct int_map jit_map_of_pid;
	VEC(struct used_file) used;
};

struct error *finder_init(struct finder *finder, const struct capture_info *info,
                          const struct kernel_layout *layout,
                          const struct symbol_settings *settings);
void finder_deinit(struct finder *finder);

/* Empty if the capture has none. */
struct build_id finder_kernel_id(const struct finder *finder);

/* Takes `path`, which may be NULL. NULL if there is no regular file there. */
struct image *finder_open(struct finder *finder, char *path);

struct image *finder_open_with(struct finder *finder, const char *path,
                               struct elf_file *open_file(const char *path));

/* DIRECTORY/.build-id/ab/cdef...SUFFIX. The caller frees it. */
char *build_id_path(const char *directory, const struct build_id *id, const char *suffix);

/* A pack's key for something that has no build id, and so belongs to one machine. */
char *finder_machine_key(const struct finder *finder, const char *format, ...) PRINTF(2, 3);

/* `bytes` must last as long as the finder. */
void finder_note_use(struct finder *finder, const char *key, const char *name, struct slice bytes);
