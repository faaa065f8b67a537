/* Names for kernel addresses, from the first source that is known to be of the recorded kernel. */
#pragma once

#include "base/parallel.h"
#include "finder.h"
#include "parsers/symbol_files.h"

/* A kallsyms file or a vmlinux. */
struct kernel_source {
	char *path;
	struct buffer text;
	struct kallsyms kallsyms;
	struct image *image;
	uint64_t shift; /* from its addresses to the capture's */
};

/* A kallsyms file that a second thread is reading. */
struct read_ahead {
	bool was_considered;
	char *path; /* NULL unless the thread is still to be joined */
	struct background loading;
};

struct kernel {
	struct finder *finder;
	bool is_usable;                                       /* kernel_init() succeeded */
	struct kernel_source *named_kallsyms, *named_vmlinux; /* until their turn comes */
	struct read_ahead ahead;
	unsigned places_tried;
	VEC(struct kernel_source *) sources;   /* accepted so far */
	VEC(struct kernel_source *) withdrawn; /* kept, as the finder points into them */

	uint64_t switch_address; /* where sched_switch fired, to test a source by; 0 if unknown */
	char *mismatch;          /* why the first source that was turned down is not this kernel */
	bool addresses_are_hidden; /* this machine's kallsyms would do, but is closed to the user */
};

struct kernel_name {
	const struct symbol *symbol; /* NULL if there is none */
	struct slice module;         /* empty for the kernel's own image */
	uint64_t address;            /* as the symbol's source counts */
	struct image *image;         /* that source, if it is an ELF file */
};

/* Fails if --kallsyms or --vmlinux is unusable. */
struct error *kernel_init(struct kernel *kernel, struct finder *finder);
void kernel_deinit(struct kernel *kernel);

/* Says that lookups will follow. Reading kallsyms takes as long as 100 MB of capture does. */
void kernel_read_ahead(struct kernel *kernel);

/*
 * Takes the address at which sched_switch fired. A CPU sample may have been named before the first
 * switch; true if that was from a source that now proves to be another kernel's.
 */
bool kernel_note_switch(struct kernel *kernel, uint64_t address);

/* `module` was mapped over `address`, at `offset` from its start; or it is NULL. */
struct kernel_name kernel_lookup(struct kernel *kernel, uint64_t address, struct binary *module,
                                 uint64_t offset);
