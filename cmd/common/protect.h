/* A capture or its symbols cannot be made again, so they are never overwritten with a result. */
#pragma once

#include "options.h"

/* Fails if -o names one of the captures, which may be NULL, a file that an option names, or a part
 * of such a directory. */
struct error *protect_inputs(const char *output_path, const struct string_list *captures,
                             const struct option_group *groups);
