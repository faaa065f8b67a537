/* The colours that all pictures share, as 0xRRGGBB. */
#pragma once

#include <stdint.h>

#include "model/timeline.h"

struct theme {
	uint32_t background, text, faint_text, rule;
	/*
	 * Blocked is blue and runnable orange, which every kind of colour blindness keeps apart;
	 * the states also differ in lightness. `label` is legible on all but throttled, which is
	 * dark.
	 */
	uint32_t states[SHADE_COUNT], label;
};

extern const struct theme light_theme, dark_theme;
