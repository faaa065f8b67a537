/* One ELF file: who it is, how it is laid out in memory, and its symbols. */
#pragma once

#include <gelf.h>
#include <sys/stat.h>

#include "base/arena.h"
#include "base/buffer.h"
#include "base/symbol_table.h"
#include "model/event.h"

struct segment {
	uint64_t file_offset, file_size, address, memory_size;
	bool is_executable;
};

struct elf_file {
	char *path;
	Elf *elf;
	const char *damage; /* why it cannot be used, or NULL */
	GElf_Ehdr header;
	struct build_id build_id;
	VEC(struct segment) segments;
	struct stat status;  /* zeroed for a file in memory */
	uint32_t generation; /* of its inode; 0 if the file system has none */

	struct buffer image; /* of a file in memory */
	struct arena stub_names;
	struct elf_file *mini_debug; /* .gnu_debugdata, once unpacked */
};

/* NULL unless `path` is a readable regular file. */
struct elf_file *elf_file_open(const char *path);

/* Copies `bytes`. */
struct elf_file *elf_file_from_memory(const char *name, struct slice bytes);

void elf_file_destroy(struct elf_file *file);

struct slice elf_file_bytes(const struct elf_file *file);

/* NULL if the section is absent, or has no bytes in this file. */
Elf_Scn *elf_file_section(const struct elf_file *file, const char *name);

/* Whether it has the full symbol table that strip removes. */
bool elf_file_has_symbols(const struct elf_file *file);

/* Whether it has .debug_SECTION, compressed or not. */
bool elf_file_has_dwarf(const struct elf_file *file, const char *section);

/* libdw would do it too, but silently leaves out a section for which it has no memory. */
void elf_file_inflate_dwarf(const struct elf_file *file);

/* From an offset in a mapping of its code to the address that its symbols use. */
bool elf_file_address(const struct elf_file *file, uint64_t offset, uint64_t *address);

/* Pushes its functions and variables. The names last as long as the file. */
void elf_file_add_symbols(struct elf_file *file, struct symbol_table *table);

/* Likewise the functions that the Go runtime knows. */
void elf_file_add_go_symbols(const struct elf_file *file, struct symbol_table *table);

/* Likewise "NAME@plt" for the stubs through which it calls other files. */
void elf_file_add_stubs(struct elf_file *file, struct symbol_table *table);
