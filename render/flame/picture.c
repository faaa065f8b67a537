#include "picture.h"

#include <math.h>

/* Fonts that have the same widths. */
#define DEFAULT_FONT "Helvetica, Arial, 'Liberation Sans', sans-serif"
#define DEFAULT_FONT_WIDTH 0.59
#define DEFAULT_MIN_WIDTH 0.1
enum { DEFAULT_WIDTH = 1200 };

/* Frames too narrow to draw are stored for zooming, until the picture holds this many. */
enum { STORED_FRAME_BUDGET = 50000 };

struct slice frame_spelling(const struct picture *picture, const struct flame_frame *frame)
{
	return frame->depth ? interner_key(&picture->profile->names, frame->name) : slice_of("all");
}

struct slice frame_label(const struct picture *picture, const struct flame_frame *frame)
{
	if (frame->depth && picture->tree.names[frame->name].label.length)
		return picture->tree.names[frame->name].label;
	return frame_spelling(picture, frame);
}

static void key_deinit(struct key *key)
{
	VEC_EACH (entry, &key->entries)
		free(entry->label);
	vec_deinit(&key->entries);
}

void picture_deinit(struct picture *picture)
{
	flame_tree_deinit(&picture->tree);
	free(picture->name_fills);
	key_deinit(&picture->key);
	key_deinit(&picture->changes);
}

static bool has_marker(const struct picture *picture, enum name_kind kind)
{
	for (uint32_t id = 0; id < interner_count(&picture->profile->names); id++)
		if (picture->tree.names[id].kind == kind)
			return true;
	return false;
}

static const char *guide_to(const struct picture *picture)
{
	if (picture->options.is_reversed)
		return "";
	if (has_marker(picture, NAME_WAKER_SEPARATOR))
		return "From the root to the grey \"--\": the stack that waited. Beyond it: the "
		       "stack that "
		       "woke it, innermost frame first, ending in the waker's name.";
	if (has_marker(picture, NAME_WAITING_FOR))
		return "Beyond each " WAITING_FOR_FRAME
		       ": the thread that was waited for, and what it did meanwhile.";
	return "";
}

static const char *default_title(const struct picture *picture)
{
	if (picture->options.order == ORDER_INPUT)
		return "Flame Chart";
	if (picture->options.is_inverted)
		return "Icicle Graph";
	if (picture->profile->is_differential)
		return "Differential Flame Graph";
	if (has_marker(picture, NAME_WAITING_FOR))
		return "Critical Path Flame Graph";
	const double *states = picture_root(picture)->states;
	for (enum thread_state state = 0; state < STATE_COUNT; state++)
		if (state != STATE_RUNNING && states[state] > 0)
			return states[STATE_RUNNING] > 0 ? "Wall-Clock Flame Graph"
			                                 : "Off-CPU Flame Graph";
	return "Flame Graph";
}

static double or_default(double given, double otherwise)
{
	return given > 0 ? given : otherwise;
}

static void fill_in_defaults(struct picture *picture)
{
	struct flame_options *options = &picture->options;
	picture->fills_window = options->width == 0;
	picture->may_squeeze_rows = options->row_height == 0;
	picture->knows_font = !options->font && options->font_width == 0;
	picture->unit = picture->profile->unit ?: "samples";
	options->subtitle = options->subtitle ?: "";
	options->notes = options->notes ?: "";
	options->name_type = options->name_type ?: "Function:";
	options->font = options->font ?: DEFAULT_FONT;
	options->font_size = or_default(options->font_size, DEFAULT_FONT_SIZE);
	options->font_width = or_default(options->font_width, DEFAULT_FONT_WIDTH);
	options->width = or_default(options->width, DEFAULT_WIDTH);
	options->row_height = or_default(options->row_height, ceil(options->font_size) + 6);
	if (!options->min_width.is_given)
		options->min_width.value = DEFAULT_MIN_WIDTH;
}

static void choose_scale(struct picture *picture)
{
	const struct flame_options *options = &picture->options;
	weight present = 0, gone = 0;
	VEC_EACH (weights, &picture->profile->weights) {
		present += weights->of[COLUMN_AFTER];
		gone += weights->of[COLUMN_AFTER] ? 0 : weights->of[COLUMN_BEFORE];
	}
	/* In input order, a stack that is gone on one line may be there on another. */
	if (picture->profile->keeps_order) {
		gone = 0;
		VEC_EACH (line, &picture->profile->lines)
			gone += line->weights.of[COLUMN_AFTER] ? 0
			                                       : line->weights.of[COLUMN_BEFORE];
	}

	picture->whole = weight_to_double(MAX(present, options->total));
	double span = picture->whole + weight_to_double(gone);
	double gap = picture->whole > 0 && gone ? GONE_GAP : 0;
	picture->scale = (options->width - 2 * MARGIN - gap) / span;
	picture->left[SIDE_PRESENT] = MARGIN;
	picture->left[SIDE_GONE] = MARGIN + picture->whole * picture->scale + gap;
	picture->narrowest = options->min_width.is_percent
	                             ? span * options->min_width.value / 100
	                             : options->min_width.value / picture->scale;
}

void picture_init(struct picture *picture, const struct profile *profile,
                  const struct flame_options *options)
{
	*picture = (struct picture){profile, *options, .unit = NULL};
	fill_in_defaults(picture);
	choose_scale(picture);
	struct grouping_rules rules = {options->is_reversed, picture->narrowest,
	                               options->min_width.is_given ? 0 : STORED_FRAME_BUDGET};
	flame_tree_init(&picture->tree, profile, rules, options->order);
	picture->options.title = options->title ?: default_title(picture);
	picture->guide = guide_to(picture);
}
