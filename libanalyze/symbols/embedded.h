/* Names from the symbols that the capture carries, which are right by construction. */
#pragma once

#include "binary.h"
#include "model/embedded_symbols.h"

struct embedded_name {
	struct slice symbol; /* empty if the capture has none for that place */
	uint64_t address;    /* as its table counts */
	bool is_jit;
};

/* `pid` is the process that ran it. */
struct embedded_name embedded_user_name(const struct embedded_symbols *embedded,
                                        const struct binary *binary, uint64_t offset, int32_t pid);

/* `module` may be NULL. */
struct embedded_name embedded_kernel_name(const struct embedded_symbols *embedded, uint64_t address,
                                          const struct binary *module, uint64_t offset);
