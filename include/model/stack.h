/* Stacks with names. They last as long as the `struct stacks` that resolved them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Equal ids mean equal stacks; different ids may still resolve to the same names. */
typedef uint32_t stack_id;
#define NO_STACK 0

enum frame_kind { FRAME_USER, FRAME_KERNEL, FRAME_JIT };

struct frame {
	uint32_t id;          /* dense, so that consumers can cache by it */
	const char *function; /* demangled and tidied; NULL if unresolved */
	const char *module;   /* the file's base name; NULL if unknown */
	/* As folded output shows it: "vfs_read_[k]", "[libc.so.6]", with line or address if asked.
	 */
	const char *label;
	enum frame_kind kind;
	bool is_inlined;
	bool has_file; /* its binary was at hand, so that an exported function has a name */
	bool is_system_library; /* a shared library of the distribution */
};

/* Outermost first. */
struct frames {
	const struct frame *const *items;
	uint32_t count;
};

struct stack {
	struct frames user, kernel;
};
