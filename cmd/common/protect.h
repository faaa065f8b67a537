/* A capture or its symbols cannot be made again, so they are never overwritten with a result. */
#pragma once

#include "options.h"

/*
 * Fails if -o names any capture, a file that an option names, or a part of such a directory.
 * Unless `guards_operands`, an operand that is no capture may be rewritten in place.
 */
struct error *protect_inputs(const char *output_path, const struct string_list *operands,
                             bool guards_operands, const struct option_group *groups);

/* After the work, fails if that has read the file that -o names. */
struct error *protect_files_read(const char *output_path);
