/* Puts the parts of a flame graph together as one SVG file. */
#include <math.h>

#include "assets.h"
#include "frames.h"
#include "heading.h"
#include "key.h"
#include "paint.h"
#include "stored.h"

static void open_document(struct xml *xml, const struct picture *picture, double height)
{
	const struct flame_options *options = &picture->options;
	xml_open(xml, "svg");
	xml_attribute(xml, "xmlns", "http://www.w3.org/2000/svg");
	xml_attribute(xml, "xmlns:xlink", "http://www.w3.org/1999/xlink");
	xml_attribute(xml, "class", "flamesvg%s%s", picture->fills_window ? " fluid" : "",
	              picture->profile->is_differential ? " differential" : "");
	xml_number(xml, "width", options->width);
	xml_number(xml, "height", height);
	xml_attribute(xml, "viewBox", "0 0 %.10g %.0f", options->width, height);
	xml_attribute(xml, "font-family", "%s", options->font);
	xml_number(xml, "font-size", options->font_size);
	xml_newline(xml);
}

/* Colours are attributes too, for programs that know no style sheets or variables. */
static void write_still(struct xml *xml, const struct picture *picture)
{
	xml_open(xml, "g");
	xml_attribute(xml, "class", "still");
	/* The viewer takes this group's place at once, so that a browser never lays out the rest of
	 * it. */
	write_script(xml);
	xml_open(xml, "rect");
	xml_attribute(xml, "class", "backdrop");
	xml_attribute(xml, "width", "100%%");
	xml_attribute(xml, "height", "100%%");
	xml_attribute(xml, "fill", "#%06x", picture->theme.background);
	xml_close_line(xml);
	write_frames(xml, picture, write_heading(xml, picture));
	xml_close_line(xml);
}

void flame_write(FILE *out, const struct profile *profile, const struct flame_options *options)
{
	SCOPED(picture) picture;
	picture_init(&picture, profile, options);
	choose_paint(&picture);
	make_key(&picture);

	struct xml *xml = xml_begin(out, options->encoding);
	open_document(
		xml, &picture,
		ceil(write_heading(NULL, &picture) + write_frames(NULL, &picture, 0) + MARGIN));
	write_style(xml, &picture);
	xml_open(xml, "metadata");
	write_stored_profile(xml, &picture);
	xml_close_line(xml);
	write_still(xml, &picture);
	xml_finish(xml);
}
