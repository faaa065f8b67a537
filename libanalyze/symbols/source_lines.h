/* Inlined functions and source lines, from debug information. */
#pragma once

#include <elfutils/libdw.h>

#include "base/int_map.h"
#include "base/symbol_table.h"

/* One function at an address, and where in it that address is. */
struct source_level {
	const char *function; /* perhaps mangled; may be NULL */
	const char *file;     /* may be NULL */
	int line;
};

struct source_levels {
	VEC(struct source_level) list;
};

/* Indexes by address, built as they are needed. A zeroed one is empty. */
struct source_lines {
	VEC(struct die_index *) indexes;
	struct int_map index_of; /* by the address of a Dwarf or of one of its units */
};

void source_lines_deinit(struct source_lines *lines);

/* Pushes the function that holds `address`, then those inlined there, outermost first. */
void source_lines_find(struct source_lines *lines, Dwarf *dwarf, uint64_t address,
                       struct source_levels *levels);
