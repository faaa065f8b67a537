/* Callchains are most of the text, so their ends are looked for sixteen bytes at a time. */
#pragma once

#include <stdint.h>

#include "base/slice.h"

/* Moves past the lines that start with a tab, and returns how many there were. */
uint64_t skip_tabbed_lines(struct slice *text);
