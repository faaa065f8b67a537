/* The two side files of flamegraph.pl. */
#pragma once

#include "model/findings.h"
#include "model/frame_style.h"
#include "parsers/input.h"

#define PALETTE_ARROW "->"

/* Lines of a name and KEY=VALUE fields, parted by tabs. Scripts are left out, with a finding. */
struct error *name_attributes_read(struct input *input, struct frame_styles *styles,
                                   struct findings *findings);

/* Lines of NAME->COLOUR. */
struct error *palette_map_read(struct input *input, struct frame_styles *styles);
