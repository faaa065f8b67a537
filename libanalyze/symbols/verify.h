/* Whether a file is the one that a capture saw. */
#pragma once

#include "binary.h"
#include "elf_file.h"
#include "model/capture_info.h"

enum provenance {
	FROM_USER,      /* in a place that the user named, or filed under its build id */
	FROM_SAME_PATH, /* whatever is now at the recorded path */
};

struct verdict {
	enum search_outcome outcome;
	const char *reason; /* of a refusal */
};

/* `id` is the binary's recorded build id, which may be empty. */
struct verdict verify_file(const struct capture_info *info, const struct binary *binary,
                           const struct build_id *id, const struct elf_file *file,
                           enum provenance provenance);

/*
 * A debug file has no code, so its file offsets mean nothing. This finds the amount to add to the
 * binary's offsets instead, from the one code segment that has the size of its mappings.
 */
bool verify_debug_only(const struct binary *binary, const struct elf_file *debug, uint64_t *shift);
