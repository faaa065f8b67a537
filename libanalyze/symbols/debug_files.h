/* Finds separate debug files. */
#pragma once

#include "finder.h"

/* These use the image's separate debug file if they must. `binary` may be NULL. */
const struct symbol_table *finder_symbols(struct finder *finder, const struct binary *binary,
                                          struct image *image);
/* NULL unless there is debug information with `section`: "info" or "frame". */
Dwarf *finder_dwarf(struct finder *finder, const struct binary *binary, struct image *image,
                    const char *section);

/* The debug file with a build id, or NULL. */
struct image *finder_debug_by_id(struct finder *finder, const struct build_id *id);
