#include <math.h>
#include <unistd.h>

#include "common/output.h"
#include "common/profiles.h"
#include "folded/comparison.h"
#include "folded/filter.h"
#include "folded/recode.h"
#include "frames/name_roles.h"
#include "parsers/frame_styles.h"
#include "render/flame.h"
#include "render/xml.h"

#define PALETTE_FILE "palette.map"
enum { MIN_WIDTH = 50, MIN_ROW_HEIGHT = 2, MAX_PIXELS = 1000000 };

static struct profile_settings input_settings;
static struct settings {
	struct flame_options picture;
	const char *attributes_path;
	weight factor;
	bool is_chart, is_hashed;
} settings = {.picture.roles_of = name_roles};

static struct error *option_pixels(const struct option_spec *spec, const char *value, void *target)
{
	TRY(option_number(spec, value, target));
	double least = target == &settings.picture.width        ? MIN_WIDTH
	               : target == &settings.picture.row_height ? MIN_ROW_HEIGHT
	                                                        : 0.01;
	if (*(double *)target < least || *(double *)target > MAX_PIXELS)
		return error_usage("'%s' is not between %g and %d", value, least, MAX_PIXELS);
	return NULL;
}

static struct error *option_min_width(const struct option_spec *spec, const char *value,
                                      void *target)
{
	char *end;
	struct flame_min_width *width = target;
	width->value = strtod(value, &end);
	width->is_percent = *end == '%';
	width->is_given = true;
	if (end == value || end[width->is_percent] || !isfinite(width->value) || width->value < 0)
		return error_usage("'%s' is neither pixels, as in 0.5, nor a share, as in 1%%",
		                   value);
	return NULL;
}

static struct error *option_palette(const struct option_spec *spec, const char *value, void *target)
{
	settings.picture.paints_by_name = true;
	return option_choice(&(struct option_spec){.argument = FLAME_PALETTES}, value, target);
}

static struct error *option_background(const struct option_spec *spec, const char *value,
                                       void *target)
{
	static const struct {
		const char *name;
		uint32_t colour;
	} tints[] = {{"yellow", 0xfaf7dc},
	             {"blue", 0xe8ecfc},
	             {"green", 0xe6f6e6},
	             {"grey", 0xf0f0f0},
	             {"gray", 0xf0f0f0}};
	struct flame_background *background = target;
	background->is_given = true;
	for (size_t i = 0; i < COUNT_OF(tints); i++) {
		if (strcmp(value, tints[i].name) == 0) {
			background->colour = tints[i].colour;
			return NULL;
		}
	}
	if (!parse_colour(slice_of(value), &background->colour))
		return error_usage("'%s' is not yellow, blue, green, grey or #rrggbb", value);
	return NULL;
}

static struct error *option_encoding(const struct option_spec *spec, const char *value,
                                     void *target)
{
	if (!xml_knows_encoding(value) || !encoding_extends_ascii(value))
		return error_usage(
			"'%s' is not a known encoding that extends ASCII, such as ISO-8859-1",
			value);
	return option_string(spec, value, target);
}

#define AT(field) offsetof(struct settings, field)
static const struct option_spec count_options[] = {
	{0, "factor", "N", option_factor, AT(factor), "multiply the counts by N"},
	{0, "total", "N", option_factor, AT(picture.total),
         "the count that the whole width stands for, to draw several graphs to one scale"},
	{0},
};

static const struct option_spec layout_options[] = {
	{0, "sort", "name|weight", option_choice, AT(picture.order),
         "order frames by name (the default), or the heaviest first"},
	{0, "flamechart", NULL, option_flag, AT(is_chart),
         "keep the input's order, and merge only neighbours"},
	{0, "reverse", NULL, option_flag, AT(picture.is_reversed),
         "merge stacks from the leaf, not from the root"},
	{0, "inverted", NULL, option_flag, AT(picture.is_inverted),
         "draw an icicle graph, with the root on top"},
	{0, "width", "PIXELS", option_pixels, AT(picture.width),
         "a fixed width (default: the window's, or 1200 as an image)"},
	{0, "height", "PIXELS", option_pixels, AT(picture.row_height),
         "of each frame (default: the font size plus 6)"},
	{0, "minwidth", "PIXELS|N%", option_min_width, AT(picture.min_width),
         "leave out narrower frames (default: 0.1, and keep narrower ones for zooming)"},
	{0},
};

static const struct option_spec text_options[] = {
	{0, "title", "TEXT", option_string, AT(picture.title), "the heading"},
	{0, "subtitle", "TEXT", option_string, AT(picture.subtitle), "a second heading"},
	{0, "notes", "TEXT", option_string, AT(picture.notes), "notes to keep with the picture"},
	{0, "nametype", "TEXT", option_string, AT(picture.name_type),
         "what the status line calls a frame (default: Function:)"},
	{0, "nameattr", "FILE", option_string, AT(attributes_path),
         "titles, links and attributes for frames, by name"},
	{0, "fonttype", "FAMILY", option_string, AT(picture.font), "the font (default: Helvetica)"},
	{0, "fontsize", "PIXELS", option_pixels, AT(picture.font_size), "its size (default: 12)"},
	{0, "fontwidth", "RATIO", option_pixels, AT(picture.font_width),
         "its average width over its size (default: 0.59)"},
	{0, "encoding", "NAME", option_encoding, AT(picture.encoding),
         "of the file, and of names that are not UTF-8 (default: UTF-8)"},
	{0},
};

static const struct option_spec colour_options[] = {
	{0, "colors", "PALETTE", option_palette, AT(picture.palette),
         "colour by name: hot, mem, io, wakeup, chain, java, js, perl, red, green, blue, aqua, "
         "yellow, purple or orange (default: by state if there are states, else hot)"},
	{0, "color", "PALETTE", option_palette, AT(picture.palette), "the same as --colors"},
	{0, "hash", NULL, option_flag, AT(is_hashed),
         "colour by name, with the same shade for a name in every graph"},
	{0, "random", NULL, option_flag, AT(picture.is_random),
         "give each frame an arbitrary shade"},
	{0, "cp", NULL, option_flag, AT(picture.remembers_fills),
         "take colours from ./" PALETTE_FILE ", and add new names to it"},
	{0, "bgcolors", "COLOR", option_background, AT(picture.background),
         "the background: yellow, blue, green, grey or #rrggbb"},
	{0, "theme", "auto|light|dark", option_choice, AT(picture.theme),
         "auto, the default, follows the reader's preference"},
	{0, "delta", "total|self", option_choice, AT(picture.delta),
         "the change that colours a differential (default: total)"},
	{0, "negate", NULL, option_flag, AT(picture.is_negated),
         "swap a differential's red and blue"},
	{0},
};

static struct error *read_styles(struct invocation *invocation, struct frame_styles *styles)
{
	if (settings.attributes_path) {
		OWNED(input) input = NULL;
		TRY(input_open(settings.attributes_path, NULL, &input));
		TRY(name_attributes_read(input, styles, &invocation->findings));
	}
	if (settings.picture.remembers_fills && access(PALETTE_FILE, F_OK) == 0) {
		OWNED(input) input = NULL;
		TRY(input_open(PALETTE_FILE, NULL, &input));
		TRY(palette_map_read(input, styles));
	}
	return NULL;
}

static struct error *save_palette(const struct frame_styles *styles)
{
	SCOPED(output) output = {0};
	TRY(output_open(&output, PALETTE_FILE));
	for (uint32_t id = 0; id < styles->by_name.count; id++) {
		if (!styles->by_name.items[id].has_fill)
			continue;
		struct slice name = interner_key(&styles->names, id);
		fwrite(name.data, 1, name.length, output.stream);
		fprintf(output.stream, PALETTE_ARROW "%s\n",
		        format_colour(styles->by_name.items[id].fill).text);
	}
	return output_commit(&output);
}

static struct error *apply_factor(struct profile *profile)
{
	settings.picture.total = weight_scale(settings.picture.total, settings.factor, WEIGHT_ONE);
	return error_prefix(profile_scale(profile, settings.factor), "--factor");
}

static void apply_encoding(struct profile *profile, struct arena *strings)
{
	struct flame_options *picture = &settings.picture;
	profile_recode(profile, picture->encoding);
	const char **texts[] = {&picture->title, &picture->subtitle, &picture->notes};
	for (size_t i = 0; i < COUNT_OF(texts); i++) {
		if (!*texts[i])
			continue;
		SCOPED(buffer) text = {0};
		append_recoded(&text, slice_of(*texts[i]), picture->encoding);
		*texts[i] = arena_copy(strings, buffer_slice(&text));
	}
}

static struct error *check_totals(struct invocation *invocation, const struct profile *profile)
{
	struct profile_weights total = profile_total(profile);
	if (!total.of[COLUMN_BEFORE] && !total.of[COLUMN_AFTER])
		return error_new("there is nothing to draw: every count is zero");

	if (settings.picture.total && settings.picture.total < total.of[COLUMN_AFTER]) {
		findings_add(&invocation->findings, "total-too-small", NULL,
		             "--total is ignored: it is less than the input's total of %s",
		             format_weight(total.of[COLUMN_AFTER]).text);
		settings.picture.total = 0;
	}
	return NULL;
}

static void draw_differential(FILE *out, struct profile *profile, struct flame_options options)
{
	SCOPED(comparison) comparison = {0};
	comparison_add(&comparison, COLUMN_AFTER, profile);
	comparison_average(&comparison);
	SCOPED(changes) changes = {0};
	comparison_list_changes(&comparison, &changes);
	options.changes = &changes;
	flame_write(out, &comparison.profile, &options);
}

static struct error *run(struct invocation *invocation)
{
	struct flame_options *picture = &settings.picture;
	if (settings.is_chart && picture->order == ORDER_WEIGHT)
		return error_usage(
			"--flamechart keeps the input's order, so it cannot take --sort");
	if (settings.is_chart)
		picture->order = ORDER_INPUT;
	picture->paints_by_name |=
		settings.is_hashed || picture->is_random || picture->remembers_fills;

	SCOPED(frame_styles) styles = {0};
	TRY(read_styles(invocation, &styles));
	picture->styles = &styles;

	SCOPED(profile) profile = {.keeps_order = settings.is_chart};
	TRY(profiles_read(invocation, &input_settings, &profile));
	if (settings.factor)
		TRY(apply_factor(&profile));
	if (picture->encoding)
		apply_encoding(&profile, &styles.strings);
	TRY(check_totals(invocation, &profile));

	if (profile.is_differential)
		draw_differential(invocation->out, &profile, *picture);
	else
		flame_write(invocation->out, &profile, picture);
	return picture->remembers_fills ? save_palette(&styles) : NULL;
}

int main(int argc, char **argv)
{
	static const struct option_group groups[] = {
		{"Counts", profile_options, &input_settings}, {NULL, count_options, &settings},
		{"Layout", layout_options, &settings},        {"Text", text_options, &settings},
		{"Colour", colour_options, &settings},        {0},
	};
	static const struct command command = {
		.name = "flamesvg",
		.operands = "[FOLDED...]",
		.description = "Draws folded stacks as an interactive flame graph, in one SVG\n"
			       "file. Frames are coloured by thread state if the stacks have\n"
			       "states, and by change if they have two counts. It takes\n"
			       "flamegraph.pl's options. Press ? in the picture for help.\n",
		.examples = "  offcpu-fold perf.data | flamesvg > offcpu.svg\n"
			    "  fold-diff before.folded after.folded | flamesvg -o change.svg\n"
			    "  flamesvg --color=io --countname=us offcputime.txt > io.svg\n"
			    "  flamesvg --reverse --inverted --sort weight old.svg > callers.svg\n",
		.groups = groups,
		.takes_one_dash = true,
		.run = run,
	};
	return command_main(&command, argc, argv);
}
