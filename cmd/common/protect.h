/* A capture or its symbols cannot be made again, so they are never overwritten with a result. */
#pragma once

#include "options.h"

/*
 * Fails if -o names any capture, a file that an option names, or a part of such a directory.
 * Operands that are no captures may be rewritten in place.
 */
struct error *protect_inputs(const char *output_path, const struct string_list *operands,
                             bool are_captures, const struct option_group *groups);

/* After the work, fails if that has read the file that -o names. */
struct error *protect_files_read(const char *output_path);
