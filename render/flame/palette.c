#include "palette.h"

#include <math.h>

/* From deep to pale. The dark label is legible on all of them. */
static const struct range {
	uint32_t deep, pale;
} ranges[] = {
	[PALETTE_HOT] = {0xee6a4a, 0xfcd667},    [PALETTE_MEM] = {0x3fae7a, 0xbfe88f},
	[PALETTE_IO] = {0x718fe8, 0xc3d7fa},     [PALETTE_WAKEUP] = {0x36b5b0, 0xb0efe2},
	[PALETTE_CHAIN] = {0x718fe8, 0xc3d7fa},  [PALETTE_RED] = {0xea6661, 0xf9b3aa},
	[PALETTE_GREEN] = {0x4fb45e, 0xb4e8ab},  [PALETTE_BLUE] = {0x5e98ea, 0xb9d8fb},
	[PALETTE_AQUA] = {0x36b5b0, 0xb0efe2},   [PALETTE_YELLOW] = {0xd6b628, 0xf8ee94},
	[PALETTE_PURPLE] = {0xb077dd, 0xe3c6f5}, [PALETTE_ORANGE] = {0xe9842a, 0xfcc98b},
};

uint32_t colour_mix(uint32_t colour, uint32_t other, double share)
{
	uint32_t mixed = 0;
	for (int shift = 0; shift < 24; shift += 8)
		mixed |= lround((colour >> shift & 0xff) * (1 - share) +
		                (other >> shift & 0xff) * share)
		         << shift;
	return mixed;
}

static bool contains(struct slice text, const char *part)
{
	return memmem(text.data, text.length, part, strlen(part)) != NULL;
}

static bool is_java(struct slice label)
{
	static const char *const packages[] = {"java", "javax", "jdk", "net",
	                                       "org",  "com",   "io",  "sun"};
	struct slice rest = slice_from(label, slice_starts_with(label, "L"));
	struct slice package = slice_split(&rest, contains(label, "/") ? '/' : '.');
	for (size_t i = 0; rest.length && i < COUNT_OF(packages); i++)
		if (slice_is(package, packages[i]))
			return true;
	return contains(label, ":::");
}

static enum flame_palette hue_of_language(enum flame_palette language, struct slice label,
                                          enum flame_kind kind)
{
	if (kind == KIND_KERNEL)
		return PALETTE_ORANGE;
	if (kind == KIND_INLINED)
		return PALETTE_AQUA;
	if (kind == KIND_JIT)
		return language == PALETTE_JS && !contains(label, "/") ? PALETTE_AQUA
		                                                       : PALETTE_GREEN;
	if (language == PALETTE_JAVA && is_java(label))
		return PALETTE_GREEN;
	if (contains(label, "::"))
		return PALETTE_YELLOW;
	if (language == PALETTE_PERL && (contains(label, "Perl") || contains(label, ".pl")))
		return PALETTE_GREEN;
	if (language == PALETTE_JS && contains(label, "/") && contains(label, ".js"))
		return PALETTE_GREEN;
	return language == PALETTE_JS && contains(label, ":") ? PALETTE_AQUA : PALETTE_RED;
}

bool palette_tells_languages(enum flame_palette palette)
{
	return palette == PALETTE_JAVA || palette == PALETTE_JS || palette == PALETTE_PERL;
}

static uint32_t colour_in(enum flame_palette hue, double from, double to, double variety)
{
	return colour_mix(ranges[hue].deep, ranges[hue].pale, from + (to - from) * variety);
}

uint32_t palette_colour(const struct picture *picture, struct slice label, enum flame_kind kind,
                        bool is_waker, double variety)
{
	enum flame_palette hue = picture->options.palette;
	if (is_waker)
		hue = hue == PALETTE_AQUA || hue == PALETTE_GREEN || hue == PALETTE_MEM ||
		                      palette_tells_languages(hue)
		              ? PALETTE_PURPLE
		              : PALETTE_AQUA;
	else if (palette_tells_languages(hue))
		return colour_in(hue_of_language(hue, label, kind), 0.2, 0.7, variety);

	/* Kinds differ in lightness, which needs no colour vision. */
	if (kind == KIND_KERNEL)
		return colour_in(hue, 0, 0.22, variety);
	uint32_t colour = colour_in(hue, picture->has_kind[KIND_KERNEL] ? 0.58 : 0.12, 1, variety);
	return kind == KIND_INLINED ? colour_mix(colour, 0xffffff, 0.45) : colour;
}
