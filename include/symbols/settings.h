/* Where names come from, and how much they say. */
#pragma once

#include <stdbool.h>

struct symbol_settings {
	const char *symfs, *kallsyms, *vmlinux, *buildid_dir, *pack; /* each may be NULL */
	bool debuginfod;
	bool inline_frames, lines, addrs;
};
