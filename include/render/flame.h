/* A profile as a flame graph: one SVG file with a still picture, the data and a viewer. */
#pragma once

#include <stdio.h>

#include "model/changes.h"
#include "model/frame_name.h"
#include "model/frame_style.h"
#include "model/profile.h"

#define FLAME_PALETTES                                                                             \
	"hot|mem|io|wakeup|chain|java|js|perl|red|green|blue|aqua|yellow|purple|orange"
enum flame_palette {
	PALETTE_HOT,
	PALETTE_MEM,
	PALETTE_IO,
	PALETTE_WAKEUP,
	PALETTE_CHAIN,
	PALETTE_JAVA,
	PALETTE_JS,
	PALETTE_PERL,
	PALETTE_RED,
	PALETTE_GREEN,
	PALETTE_BLUE,
	PALETTE_AQUA,
	PALETTE_YELLOW,
	PALETTE_PURPLE,
	PALETTE_ORANGE,
};

enum flame_order { ORDER_NAME, ORDER_WEIGHT, ORDER_INPUT };
enum flame_delta { DELTA_TOTAL, DELTA_SELF };
enum flame_theme { THEME_AUTO, THEME_LIGHT, THEME_DARK };

/* Zeroed, these are the defaults. */
struct flame_options {
	const char *title, *subtitle, *notes, *name_type;
	const char *encoding; /* one that xml_knows_encoding() */
	const char *font;
	double font_size, font_width;
	double width; /* without one, the picture fills the window */
	double row_height;
	struct flame_min_width {
		bool is_given, is_percent;
		double value;
	} min_width;
	weight total; /* what the whole width stands for; no less than the profile's total */

	enum flame_order order; /* ORDER_INPUT needs a profile that keeps its order */
	bool is_reversed, is_inverted;

	bool paints_by_name; /* even if there are states */
	enum flame_palette palette;
	bool is_random;
	enum flame_delta delta;
	bool is_negated;
	enum flame_theme theme;
	struct flame_background {
		bool is_given;
		uint32_t colour;
	} background;

	const struct changes *changes; /* of a differential, to name the largest; may be NULL */
	struct frame_styles *styles;   /* may be NULL */
	bool remembers_fills;          /* adds the colours that it picks to `styles` */
	/* name_roles(), by which the viewer's table finds who waited; NULL blames the thread. */
	unsigned (*roles_of)(const struct name_info *name);
};

/* Some weight of the profile must be above zero. */
void flame_write(FILE *out, const struct profile *profile, const struct flame_options *options);
