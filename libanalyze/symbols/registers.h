/* The registers of the architectures whose stacks can be unwound, in DWARF's numbering. */
#pragma once

#include <endian.h>

#include "base/cursor.h"

enum { REGISTER_COUNT = 33 };

enum { X86_FP = 6, X86_SP = 7, X86_PC = 16 };
enum { ARM64_FP = 29, ARM64_LR = 30, ARM64_SP = 31, ARM64_PC = 32 };

struct registers {
	uint64_t values[REGISTER_COUNT];
	uint64_t known; /* a bit for each */
};

static inline void registers_set(struct registers *registers, unsigned number, uint64_t value)
{
	registers->values[number] = value;
	registers->known |= UINT64_C(1) << number;
}

static inline bool registers_get(const struct registers *registers, uint64_t number,
                                 uint64_t *value)
{
	if (number >= REGISTER_COUNT || !(registers->known >> number & 1))
		return false;
	*value = registers->values[number];
	return true;
}

/* The copy of a thread's stack that came with a sample. */
struct stack_dump {
	struct slice bytes;
	uint64_t start;
	bool was_overrun; /* something a little past its end was wanted */
};

/* An address further above the dump than this is garbage, not more of the stack. */
enum { LARGEST_STACK = 8 << 20 };

static inline bool stack_dump_read(struct stack_dump *dump, uint64_t address, uint64_t *value)
{
	uint64_t offset = address - dump->start;
	struct cursor word = cursor_section(cursor_over(dump->bytes, false), offset, sizeof *value);
	if (word.failed) {
		dump->was_overrun |= offset < LARGEST_STACK;
		return false;
	}
	*value = le64toh(cursor_u64(&word));
	return true;
}
