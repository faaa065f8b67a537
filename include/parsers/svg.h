/* Flame graph pictures as input: those of flamesvg, flamegraph.pl and inferno. */
#pragma once

#include "base/findings.h"
#include "base/profile.h"
#include "parsers/input.h"

/* Adds the picture's stacks to an empty profile. Loads nothing external and expands no entity. */
struct error *svg_read(struct input *input, struct profile *profile, struct findings *findings);
