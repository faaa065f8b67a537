/* The trace-record line that would show what one of its own captures cannot. */
#pragma once

#include "model/capture_info.h"

/*
 * trace-record starts the user's command itself. perf runs `env TRACE_RECORD=... cat` in its place,
 * which leaves in the capture what was recorded: "machine", "pids" or "command". One of the first
 * two has "+command" after it, if a command timed it.
 */
#define TRACE_RECORD_MARK "TRACE_RECORD="

bool is_from_trace_record(const struct capture_info *info);

/* The caller frees it. */
char *trace_record_line(const struct capture_info *info, unsigned needs);
