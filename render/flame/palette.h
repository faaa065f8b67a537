/* Colours by name, under the palette names that flamegraph.pl has. */
#pragma once

#include "picture.h"

/* `share` of `other`, from 0 to 1, and the rest of `colour`. */
uint32_t colour_mix(uint32_t colour, uint32_t other, double share);

/* Whether the palette goes by the language that a name is in, and not only by the frame's kind. */
bool palette_tells_languages(enum flame_palette palette);

/* `variety`, from 0 to 1, picks among the colours that such a frame can have. */
uint32_t palette_colour(const struct picture *picture, struct slice label, enum flame_kind kind,
                        bool is_waker, double variety);
