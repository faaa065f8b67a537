/* All that is settled before a flame graph is written: its options, tree, scale and colours. */
#pragma once

#include "render/theme.h"
#include "tree.h"

/* In pixels, as in the viewer. */
enum { MARGIN = 10, GONE_GAP = 16 };
enum { DEFAULT_FONT_SIZE = 12 };

enum paint { PAINT_STATE, PAINT_NAME, PAINT_CHANGE, PAINT_SELF_CHANGE };

enum { MAX_SWATCHES = 6 };

struct key_entry {
	char *label;
	uint32_t fills[MAX_SWATCHES], fill_count;
	struct slice frame; /* the name that a change is of */
	const char *style;  /* the class that frames of this sort have, or NULL */
};

struct key {
	VEC(struct key_entry) entries;
};

struct picture {
	const struct profile *profile;
	struct flame_options options; /* with the defaults filled in */
	bool fills_window;
	bool may_squeeze_rows; /* no height was asked for */
	bool knows_font;       /* so that the widths of its letters can be told apart */
	const char *unit;
	const char *guide; /* how to read a graph that has markers among its frames; or "" */
	struct flame_tree tree;

	double whole;            /* what shares are of */
	double scale;            /* pixels for each unit */
	double left[SIDE_COUNT]; /* where each side begins */
	double narrowest;        /* the least that is drawn, in units */

	struct theme theme; /* unless the reader prefers the dark one, and may */
	enum paint paint;
	bool has_kind[KIND_COUNT], has_wakers;
	double largest_self_change;
	uint32_t *name_fills; /* by frame, for PAINT_NAME */

	struct key key;     /* what the colours mean */
	struct key changes; /* the largest, in a differential */
};

/* Fills in all but the colours and keys, which choose_paint() and make_key() add. */
void picture_init(struct picture *picture, const struct profile *profile,
                  const struct flame_options *options);
void picture_deinit(struct picture *picture);

static inline const struct flame_frame *picture_root(const struct picture *picture)
{
	return &picture->tree.frames.items[0];
}

/* The name as the input spells it, and as it is shown. */
struct slice frame_spelling(const struct picture *picture, const struct flame_frame *frame);
struct slice frame_label(const struct picture *picture, const struct flame_frame *frame);
