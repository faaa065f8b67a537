#include "model/frame_style.h"

void frame_styles_deinit(struct frame_styles *styles)
{
	VEC_EACH (style, &styles->by_name)
		vec_deinit(&style->attributes);
	vec_deinit(&styles->by_name);
	interner_deinit(&styles->names);
	arena_deinit(&styles->strings);
}

struct frame_style *frame_styles_at(struct frame_styles *styles, struct slice name)
{
	return vec_slot(&styles->by_name, intern(&styles->names, name));
}

const struct frame_style *frame_styles_find(const struct frame_styles *styles, struct slice name)
{
	uint32_t id = interner_find(&styles->names, name);
	return id == NO_ID ? NULL : &styles->by_name.items[id];
}

bool parse_colour(struct slice text, uint32_t *colour)
{
	uint64_t value;
	if (slice_starts_with(text, "#") && text.length == strlen("#rrggbb") &&
	    !slice_starts_with(text, "#0x") && parse_hex(slice_from(text, 1), &value)) {
		*colour = value;
		return true;
	}
	if (!slice_starts_with(text, "rgb(") || !slice_ends_with(text, ")"))
		return false;
	text = slice_from(text, strlen("rgb("));
	*colour = 0;
	for (const char *end = ",,)"; *end; end++) {
		if (!parse_decimal(slice_trim(slice_split(&text, *end)), &value) || value > 0xff)
			return false;
		*colour = *colour << 8 | value;
	}
	return !text.length;
}

struct short_text format_colour(uint32_t colour)
{
	return format_short("rgb(%u,%u,%u)", colour >> 16, colour >> 8 & 0xff, colour & 0xff);
}
