/* From a symbol as a file spells it to the name that people know. */
#pragma once

#include "base/buffer.h"

/* Demangles, and drops the version, the final argument list and Rust's hash. */
void name_append_tidy(struct buffer *out, struct slice symbol);

/* Whether a kernel function belongs to the machinery that took the sample. */
bool name_is_tracer(const char *function);

/* Whether a file's base name is that of the C or C++ runtime, through which every wait passes. */
bool name_is_runtime(const char *module);
