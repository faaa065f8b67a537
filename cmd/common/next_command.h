/* Commands that a report suggests, which read the same capture in the same way. */
#pragma once

#include "analysis.h"
#include "model/diagnosis.h"

/* Appends the options for symbols and formats that were given, and the capture.
 */
void append_capture_arguments(struct buffer *line, const struct invocation *invocation,
                              const char *path);

/* The command that shows a diagnosis in detail. The caller frees it. */
char *next_command(const struct diagnosis *diagnosis, const struct trace *trace,
                   const struct invocation *invocation, const char *path);
