/* The comments with which `perf script --header` describes a recording. */
#pragma once

#include "sources.h"

/* Takes any comment; those that say nothing of use are ignored. */
void preamble_read_line(struct sources *sources, struct slice line);
