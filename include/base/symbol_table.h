/* Names by address, whatever file they came from. A zeroed table is empty. */
#pragma once

#include <stdint.h>

#include "base/slice.h"
#include "base/vec.h"

struct symbol {
	uint64_t start, end;
	struct slice name; /* borrowed */
	uint32_t priority; /* of the symbols that cover an address, the highest names it */
	bool is_open;      /* its size is unknown: it ends at the next symbol, if that is sooner */
	bool is_code;
};

struct symbol_table {
	VEC(struct symbol) symbols; /* push to it, then call symbol_table_finish() */
	uint64_t *reach;            /* by index: the highest end so far */
};

void symbol_table_deinit(struct symbol_table *table);
void symbol_table_finish(struct symbol_table *table);

/* These give NULL if there is none. */
const struct symbol *symbol_at(const struct symbol_table *table, uint64_t address);
const struct symbol *symbol_named(const struct symbol_table *table, const char *name);

/* start + size, or the highest address if that overflows. */
static inline uint64_t range_end(uint64_t start, uint64_t size)
{
	return size > UINT64_MAX - start ? UINT64_MAX : start + size;
}
