/* Symbols that a capture carries in itself, as simpleperf's do for the functions that were hit. */
#pragma once

#include "base/interner.h"
#include "base/symbol_table.h"

enum embedded_kind {
	EMBEDDED_KERNEL,  /* by address */
	EMBEDDED_JIT,     /* by address, which its mappings give as their file offset */
	EMBEDDED_FILE,    /* by file offset, plus `shift` */
	EMBEDDED_SEGMENT, /* by the distance from where its code is mapped, plus `shift` */
};

struct embedded_file {
	enum embedded_kind kind;
	uint64_t shift;
	struct symbol_table symbols;
};

struct embedded_symbols {
	struct interner paths; /* ids index `files` */
	VEC(struct embedded_file) files;
	struct slice kallsyms; /* the recorded kernel's; empty if there is none */
};

void embedded_symbols_deinit(struct embedded_symbols *embedded);

/* NULL if the capture has no symbols for that path. */
const struct embedded_file *embedded_file_at(const struct embedded_symbols *embedded,
                                             const char *path);
