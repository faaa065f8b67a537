/* Where names come from, and how much they say. */
#pragma once

#include <stdbool.h>

/* A file with this after the name of a capture holds the symbols of its kernel. */
#define KALLSYMS_SUFFIX ".kallsyms"
/* And this one, what /proc showed meanwhile. */
#define SNAPSHOT_SUFFIX ".snapshot"

struct symbol_settings {
	const char *symfs, *kallsyms, *vmlinux, *buildid_dir, *pack; /* each may be NULL */
	bool debuginfod;
	bool inline_frames, lines, addrs;
};
