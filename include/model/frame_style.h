/* What the user asks of particular frames in a flame graph: colours, titles and links. */
#pragma once

#include "base/interner.h"
#include "base/text.h"

struct frame_attribute {
	bool is_of_link; /* else of the frame's group */
	const char *name, *value;
};

struct frame_style {
	bool has_fill;
	uint32_t fill;     /* 0xRRGGBB */
	const char *title; /* or NULL */
	const char *href;  /* or NULL */
	/* The names are valid in XML and distinct, and none of them runs a script. */
	VEC(struct frame_attribute) attributes;
};

/* Zeroed, it is empty. */
struct frame_styles {
	struct interner names;
	VEC(struct frame_style) by_name;
	struct arena strings;
};

void frame_styles_deinit(struct frame_styles *styles);

/* Adds a blank style if the name has none. The pointer lasts until the next call. */
struct frame_style *frame_styles_at(struct frame_styles *styles, struct slice name);

/* NULL if the name has none. */
const struct frame_style *frame_styles_find(const struct frame_styles *styles, struct slice name);

/* Takes all of "#rrggbb" or "rgb(r,g,b)". */
bool parse_colour(struct slice text, uint32_t *colour);

/* "rgb(r,g,b)" */
struct short_text format_colour(uint32_t colour);
