/* The only code that uses the network. */
#pragma once

#include "base/error.h"
#include "model/event.h"

struct debuginfod;

enum debuginfod_file { DEBUGINFOD_EXECUTABLE, DEBUGINFOD_DEBUG_FILE };

struct error *debuginfod_create(struct debuginfod **ret);
void debuginfod_destroy(struct debuginfod *debuginfod);

/* The path of the download, which the caller frees; NULL if there is none or no `debuginfod`. */
char *debuginfod_fetch(struct debuginfod *debuginfod, enum debuginfod_file file,
                       const struct build_id *id);
