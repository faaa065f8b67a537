/* Rust's older symbols, after a C++ demangler has been over them. */
#pragma once

#include "base/buffer.h"

/* Appends the name without its hash, and with "$LT$" and the like spelt out. Others pass through.
 */
void rust_name_append(struct buffer *out, struct slice name);
