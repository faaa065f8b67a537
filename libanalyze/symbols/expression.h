/* The DWARF expressions that call frame information uses. */
#pragma once

#include <elfutils/libdw.h>

#include "registers.h"

struct expression {
	const Dwarf_Op *ops;
	size_t count;
};

/* False if it needs an unknown register, memory outside the dump, or an unsupported operation. */
bool expression_evaluate(struct expression expression, const struct registers *registers,
                         struct stack_dump *dump, uint64_t cfa, uint64_t *result);
