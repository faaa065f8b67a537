/* Flame graph pictures as input: those of flamesvg, flamegraph.pl and inferno. */
#pragma once

#include "model/findings.h"
#include "model/profile.h"
#include "parsers/input.h"

/* Counted over all of a picture's stacks. */
enum { MAX_PICTURE_FRAMES = 1 << 26 };

/* Adds the picture's stacks to an empty profile. Loads nothing external and expands no entity. */
struct error *svg_read(struct input *input, struct profile *profile, struct findings *findings);
