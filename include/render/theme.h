/* The colours that all pictures share, as 0xRRGGBB. */
#pragma once

#include <stdint.h>

#include "model/interval.h"

struct theme {
	uint32_t background, text, faint_text, rule;
	/*
	 * Blocked is blue and runnable orange, which every kind of colour blindness keeps apart;
	 * the states also differ in lightness. `label` is legible on all of them.
	 */
	uint32_t states[STATE_COUNT], label;
};

extern const struct theme light_theme, dark_theme;
