/* What a capture says was mapped, and what became of the search for it. */
#pragma once

#include "base/interner.h"
#include "model/event.h"

enum binary_kind {
	BINARY_FILE,
	BINARY_VDSO,
	BINARY_JIT, /* executable memory that no file backs */
	BINARY_KERNEL_MODULE,
	BINARY_KERNEL_CODE, /* a BPF program or trampoline; `path` is its symbol */
};

enum search_outcome {
	SEARCH_NOT_TRIED,
	SEARCH_MISSING,
	SEARCH_MISMATCH,
	SEARCH_DAMAGED,
	SEARCH_UNPROVEN, /* was SEARCH_UNVERIFIED, and the stacks say too little for it */
	/* These two are in doubt, and must also pass call_sites_check(). */
	SEARCH_UNVERIFIED, /* it has the right shape, but its inode cannot be compared */
	SEARCH_UNDATED,    /* it has the right inode, but may have been overwritten since */
	SEARCH_FOUND,
};

/* Has no padding, since it is part of a key. */
struct file_identity {
	uint64_t inode, generation;
	uint32_t device_major, device_minor;
};

struct binary {
	uint32_t id;
	enum binary_kind kind;
	const char *path; /* without " (deleted)" */
	const char *name; /* for people: the base name */
	bool was_deleted;
	struct build_id
		build_id; /* from its mapping record; the capture's table may have one too */
	struct file_identity identity;

	/* Where it was first mapped. */
	int32_t pid;
	uint64_t first_address;

	/* The part of the file that was mapped as code. */
	uint64_t lowest_offset, end_offset;
	bool may_be_partial; /* some of its code may have been moved to anonymous huge pages */
	bool shares_path;    /* another file was mapped from the same path */

	enum search_outcome outcome;
	char *complaint; /* about the file that was turned down, or NULL */
	struct image *image;
	bool is_accepted;     /* no doubt about its file is left to settle */
	bool gave_rules;      /* its file has been used to unwind */
	bool is_debug_only;   /* only its debug file was found */
	uint64_t debug_shift; /* then: from its offsets to addresses */
};

struct binaries {
	struct interner keys, paths;
	VEC(struct binary *) list;          /* by id */
	VEC(struct binary *) first_of_path; /* by the path's id */
};

void binaries_deinit(struct binaries *binaries);

/* Whether no file backs a user mapping. */
bool mapping_is_anonymous(const struct mapping_event *mapping);

/* The one binary for all mappings of the same file. */
struct binary *binaries_add(struct binaries *binaries, enum binary_kind kind, int32_t pid,
                            const struct mapping_event *mapping);

/* The base name of a recorded path, without " (deleted)". */
struct slice module_name(struct slice path);
