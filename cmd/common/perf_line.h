/* The `perf record` line that would show what a capture cannot. */
#pragma once

#include "base/buffer.h"
#include "model/capture_info.h"

/* The usual is deep enough for PostgreSQL, gcc and the JVM to reach their first frame. */
enum { USUAL_DUMP_SIZE = 16384, PERF_LARGEST_DUMP = 65528 };

/*
 * The capture's own line, changed to supply these NEED_ bits; for want of one, a line with its
 * events. The caller frees it.
 */
char *perf_line(const struct capture_info *info, unsigned needs);

/* Roughly how many times larger that capture would be, uncompressed and of the same threads. */
double perf_line_growth(const struct capture_info *info, unsigned needs);

/* The bytes of stack to ask for, where the capture's dumps were missing or too small. */
uint32_t larger_dump(const struct capture_info *info);

/* " -- COMMAND", if the line ran one: its arguments may be secret. A plain sleep is spelled out. */
void append_recorded_command(struct buffer *line, const struct capture_info *info);
