#include "paint.h"

#include <math.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "palette.h"

enum {
	WHITE = 0xffffff,
	SEPARATOR_GREY = 0xb9bec6,
	STATELESS_GREY = 0xa9b1bb,
	WAKER_ROSE = 0xdf7fa4,
	STEADY_GREY = 0xe6e7e9,
	GROWN_RED = 0xf0654f,
	SHRUNK_BLUE = 0x4f9be8,
};

uint32_t state_shade(unsigned state, enum flame_kind kind)
{
	static const double paleness[KIND_COUNT] = {
		[KIND_USER] = 0.58, [KIND_KERNEL] = 0.28, [KIND_INLINED] = 0.74, [KIND_JIT] = 0.58};
	if (kind == KIND_SEPARATOR)
		return SEPARATOR_GREY;
	uint32_t colour = state == WAKER_SHADES ? WAKER_ROSE
	                  : state == NO_STATE   ? STATELESS_GREY
	                                        : light_theme.states[state];
	return colour_mix(colour, WHITE, paleness[kind]);
}

struct key_entry cause_entry(enum cause_key cause)
{
	if (cause == KEY_THROTTLED)
		return (struct key_entry){
			"throttled by a CPU limit",
			{colour_mix(light_theme.states[SHADE_THROTTLED], WHITE, 0.35)},
			1,
			.frame = slice_of(THROTTLED_FRAME)};
	if (cause == KEY_BEHIND)
		return (struct key_entry){"behind another thread", .frame = slice_of(BEHIND_FRAME)};
	return (struct key_entry){"cause unknown", .frame = slice_of(UNKNOWN_CAUSE_FRAME)};
}

enum cause_key frame_cause(const struct picture *picture, const struct flame_frame *frame)
{
	if (frame->kind != KIND_STATE)
		return CAUSE_KEY_COUNT;
	enum cause_key cause = 0;
	while (cause < CAUSE_KEY_COUNT &&
	       !slice_starts_with(frame_label(picture, frame), cause_entry(cause).frame.data))
		cause++;
	return cause;
}

uint32_t ramp_colour(const struct picture *picture, int step)
{
	uint32_t full = (step > 0) != picture->options.is_negated ? GROWN_RED : SHRUNK_BLUE;
	return colour_mix(STEADY_GREY, full, (double)abs(step) / RAMP_STEPS);
}

uint32_t change_colour(const struct picture *picture, double change)
{
	/* The ends of the ramp are kept for what is new or gone. */
	double step = fabs(change) < 1 ? MIN(ceil(fabs(change) * RAMP_STEPS), RAMP_STEPS - 1)
	                               : RAMP_STEPS;
	return ramp_colour(picture, (int)copysign(step, change));
}

double steady_amount(const struct picture *picture)
{
	const struct flame_frame *root = picture_root(picture);
	return STEADY_SHARE_OF_ALL * MAX(frame_before(root), root->size[SIDE_PRESENT]);
}

double relative_change(const struct picture *picture, double before, double after)
{
	if (fabs(after - before) < MIN(STEADY_SHARE_OF_FRAME * before, steady_amount(picture)))
		return 0;
	return (after - before) / MAX(before, after);
}

static uint32_t change_fill(const struct picture *picture, const struct flame_frame *frame,
                            enum side side)
{
	double change = 0;
	if (side == SIDE_GONE)
		change = frame->size[SIDE_PRESENT] > 0 ? 0 : -1;
	else if (picture->paint == PAINT_CHANGE)
		change = relative_change(picture, frame_before(frame), frame->size[SIDE_PRESENT]);
	else if (picture->largest_self_change > 0)
		change = frame->self_change / picture->largest_self_change;
	return change_colour(picture, change);
}

uint32_t frame_fill(const struct picture *picture, const struct flame_frame *frame, enum side side)
{
	if (frame->kind == KIND_SEPARATOR)
		return SEPARATOR_GREY;
	if (picture->paint == PAINT_NAME)
		return picture->name_fills[frame - picture->tree.frames.items];
	if (picture->paint == PAINT_STATE && frame_cause(picture, frame) == KEY_THROTTLED)
		return cause_entry(KEY_THROTTLED).fills[0];
	if (picture->paint == PAINT_STATE)
		return state_shade(frame->is_waker ? WAKER_SHADES : frame_main_state(frame),
		                   frame->kind);
	return change_fill(picture, frame, side);
}

static uint32_t name_fill(const struct picture *picture, uint32_t id)
{
	const struct flame_options *options = &picture->options;
	const struct flame_frame *frame = &picture->tree.frames.items[id];
	if (frame_cause(picture, frame) == KEY_THROTTLED)
		return cause_entry(KEY_THROTTLED).fills[0];
	if (frame->kind == KIND_STATE)
		return state_shade(picture->tree.names[frame->name].state, KIND_STATE);
	if (frame->kind == KIND_SEPARATOR)
		return SEPARATOR_GREY;

	struct slice label = frame_label(picture, frame);
	uint64_t hash = XXH3_64bits_withSeed(label.data, label.length, options->is_random ? id : 0);
	uint32_t fill = palette_colour(picture, label, frame->kind, frame->is_waker,
	                               (double)(hash & 0xffff) / 0xffff);
	if (!options->remembers_fills)
		return fill;
	struct frame_style *style =
		frame_styles_at(options->styles, frame_spelling(picture, frame));
	if (!style->has_fill)
		style->fill = fill;
	style->has_fill = true;
	return style->fill;
}

static bool is_dark(uint32_t colour)
{
	return 0.3 * (colour >> 16) + 0.59 * (colour >> 8 & 0xff) + 0.11 * (colour & 0xff) < 128;
}

static void choose_theme(struct picture *picture)
{
	struct flame_options *options = &picture->options;
	if (options->background.is_given)
		options->theme = is_dark(options->background.colour) ? THEME_DARK : THEME_LIGHT;
	picture->theme = options->theme == THEME_DARK ? dark_theme : light_theme;
	if (options->background.is_given)
		picture->theme.background = options->background.colour;
}

void choose_paint(struct picture *picture)
{
	choose_theme(picture);
	VEC_EACH (frame, &picture->tree.frames) {
		picture->has_kind[frame->kind] = true;
		picture->has_wakers |= frame->is_waker;
		picture->largest_self_change =
			MAX(picture->largest_self_change, fabs(frame->self_change));
	}

	const struct flame_options *options = &picture->options;
	if (picture->profile->is_differential) {
		picture->paint = options->delta == DELTA_SELF ? PAINT_SELF_CHANGE : PAINT_CHANGE;
	} else if (!options->paints_by_name &&
	           frame_main_state(picture_root(picture)) != NO_STATE) {
		picture->paint = PAINT_STATE;
	} else {
		picture->paint = PAINT_NAME;
		picture->name_fills = NEW_ARRAY(uint32_t, picture->tree.frames.count);
		for (uint32_t id = 0; id < picture->tree.frames.count; id++)
			picture->name_fills[id] = name_fill(picture, id);
	}
}
