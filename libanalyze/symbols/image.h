/* An opened ELF file with what has been read from it so far. Binaries that are one file share it.
 */
#pragma once

#include <elfutils/libdw.h>

#include "elf_file.h"

struct code_range {
	uint64_t start, end;
};

struct image {
	uint32_t id; /* dense */
	struct elf_file *file;

	/* Each of these is filled in by the finder when first asked for. */
	bool has_sought_debug, has_read_symbols, has_read_dwarf, has_usable_dwarf;
	struct image *debug; /* its separate debug file, or NULL */
	struct symbol_table symbols;
	Dwarf *dwarf;

	bool has_sought_collectors; /* by is_in_collector() */
	VEC(struct code_range) collectors;
};
