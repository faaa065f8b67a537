/* Finds the files behind a capture's addresses, each at most once and only when asked. */
#pragma once

#include "base/int_map.h"
#include "debuginfod.h"
#include "image.h"
#include "spaces.h"
#include "symbols/stacks.h"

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
	struct int_map jit_map_of_pid; /* indexes plus one */
	VEC(struct used_file) used;
};

struct error *finder_init(struct finder *finder, const struct capture_info *info,
                          const struct kernel_layout *layout,
                          const struct symbol_settings *settings);
void finder_deinit(struct finder *finder);

/* The verified file behind a binary, or NULL; either way `binary->outcome` tells. */
struct image *finder_image(struct finder *finder, struct binary *binary);

/* Whether a build id decides which file is the binary's. It opens nothing. */
bool finder_knows_id(struct finder *finder, struct binary *binary);

/* A file that was found with doubts is packed only once accepted; a refusal takes it away again. */
void finder_accept(struct finder *finder, struct binary *binary);
void finder_refuse(struct binary *binary, enum search_outcome outcome, const char *reason);

/* That image, and the address in it of a file offset. NULL if either is unknown. */
struct image *finder_locate(struct finder *finder, struct binary *binary, uint64_t offset,
                            uint64_t *address);

/* These use the image's separate debug file if they must. `binary` may be NULL. */
const struct symbol_table *finder_symbols(struct finder *finder, const struct binary *binary,
                                          struct image *image);
/* NULL unless there is debug information with `section`: "info" or "frame". */
Dwarf *finder_dwarf(struct finder *finder, const struct binary *binary, struct image *image,
                    const char *section);

const struct jit_map *finder_jit_map(struct finder *finder, int32_t pid);

/* Empty if the capture has none. */
struct build_id finder_kernel_id(const struct finder *finder);

/* The rest is for those who search on the finder's behalf. */

/* Takes `path`, which may be NULL. NULL if there is no regular file there. */
struct image *finder_open(struct finder *finder, char *path);

/* DIRECTORY/.build-id/ab/cdef...SUFFIX. The caller frees it. */
char *build_id_path(const char *directory, const struct build_id *id, const char *suffix);

/* The debug file with a build id, or NULL. */
struct image *finder_debug_by_id(struct finder *finder, const struct build_id *id);

/* A pack's key for something that has no build id, and so belongs to one machine. */
char *finder_machine_key(const struct finder *finder, const char *format, ...) PRINTF(2, 3);

/* `bytes` must last as long as the finder. */
void finder_note_use(struct finder *finder, const char *key, const char *name, struct slice bytes);
