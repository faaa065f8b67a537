/* `perf record --threads` writes a directory: `data` has the header, and each `data.N` records. */
#pragma once

#include "scanner.h"

struct error *directory_open_header(const char *directory, struct progress *progress,
                                    struct input **ret);

/* Adds the files of records that lie beside the header file, if there are any. */
struct error *directory_add_files(const char *header_path, struct progress *progress,
                                  struct scanner *scanner);
