/* Where names come from, and how much they say. */
#pragma once

#include <stdbool.h>

/* A file with this after the name of a capture holds the symbols of its kernel. */
#define KALLSYMS_SUFFIX ".kallsyms"
/* And this one, what /proc showed meanwhile. */
#define SNAPSHOT_SUFFIX ".snapshot"

/* What one capture's symbols leave for the next. A zeroed one is empty. */
struct symbol_cache {
	struct kernel_source *kallsyms;
};

void symbol_cache_deinit(struct symbol_cache *cache);

struct symbol_settings {
	struct symbol_cache *cache;                                  /* may be NULL */
	const char *symfs, *kallsyms, *vmlinux, *buildid_dir, *pack; /* each may be NULL */
	bool debuginfod;
	bool inline_frames, lines, addrs;
};
