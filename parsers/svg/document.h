/* What a flame graph's markup holds, and the two ways of making a profile of it. */
#pragma once

#include "base/buffer.h"
#include "parsers/svg.h"

/* The text of the elements in flamesvg's <profile>. */
struct stored_profile {
	bool is_present, is_reversed, is_differential;
	struct buffer unit, names, rows;
};

/* A group or link with a title and a rectangle. */
struct drawn_frame {
	struct slice title, label;
	double x, y, width;
};

struct drawn_frames {
	VEC(struct drawn_frame) list;
	struct arena text;
};

struct error *read_stored_profile(const struct stored_profile *stored, struct profile *profile);
struct error *read_drawn_frames(struct drawn_frames *drawn, const char *file,
                                struct profile *profile, struct findings *findings);

/*
 * Adds a stack, unless the stacks so far hold too many frames or too much weight. Every stack
 * repeats its ancestors, so a small picture of a deep tree can stand for a huge profile.
 */
struct stack_sink {
	struct profile *profile;
	uint64_t frame_count;
	struct profile_weights total;
};
struct error *sink_add(struct stack_sink *sink, struct path path, struct profile_weights weights);
