/* The commands that make an ftrace capture again, with what it lacked. */
#pragma once

#include "model/capture_info.h"

/*
 * For trace-cmd or for tracefs, whichever made the capture; for perf if ftrace cannot meet the
 * needs. The caller frees it.
 */
char *ftrace_line(const struct capture_info *info, unsigned needs);
