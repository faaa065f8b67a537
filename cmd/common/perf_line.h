/* The `perf record` line that would show what a capture cannot. */
#pragma once

#include "model/capture_info.h"

enum { PERF_LARGEST_DUMP = 65528 };

/*
 * The capture's own line, changed to supply these NEED_ bits; for want of one, a line with its
 * events. The caller frees it.
 */
char *perf_line(const struct capture_info *info, unsigned needs);

/* Roughly how many times larger that capture would be, uncompressed and of the same threads. */
double perf_line_growth(const struct capture_info *info, unsigned needs);
