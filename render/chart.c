#include "chart.h"

#include "base/text.h"
#include "embed.h"
#include "render/theme.h"

#define CHARACTER_WIDTH 7.2

EMBED_TEXT(chart_style, "render/chart.css");

static void append_theme(struct buffer *style, const struct theme *theme)
{
	buffer_printf(style, "svg{--background:#%06x;--text:#%06x;--faint:#%06x;--rule:#%06x}",
	              theme->background, theme->text, theme->faint_text, theme->rule);
	for (unsigned shade = 0; shade <= SHADE_THROTTLED; shade++)
		buffer_printf(style, ".%s{fill:#%06x}", shade_name(shade), theme->states[shade]);
}

static void write_style(struct xml *xml)
{
	SCOPED(buffer) style = {0};
	append_theme(&style, &light_theme);
	buffer_puts(&style, "\n@media (prefers-color-scheme:dark){");
	append_theme(&style, &dark_theme);
	buffer_printf(&style, "}\n%s", chart_style);
	xml_open(xml, "style");
	xml_source(xml, style.data);
	xml_close_line(xml);
}

struct xml *chart_begin(FILE *out, double height, const char *title, const char *subtitle)
{
	struct xml *xml = xml_begin(out, NULL);
	xml_open(xml, "svg");
	xml_attribute(xml, "xmlns", "http://www.w3.org/2000/svg");
	xml_number(xml, "width", CHART_WIDTH);
	xml_number(xml, "height", height);
	xml_attribute(xml, "viewBox", "0 0 %d %g", CHART_WIDTH, height);
	xml_attribute(xml, "aria-label", "%s", title);
	write_style(xml);

	/* Otherwise a phone shrinks the picture to its screen. */
	xml_open(xml, "metadata");
	xml_open(xml, "meta");
	xml_attribute(xml, "xmlns", "http://www.w3.org/1999/xhtml");
	xml_attribute(xml, "name", "viewport");
	xml_attribute(xml, "content", "width=device-width, initial-scale=1");
	xml_close(xml);
	xml_close_line(xml);

	/* For viewers that know no CSS variables. */
	chart_open_rect(xml, "page", 0, 0, CHART_WIDTH, height);
	xml_attribute(xml, "fill", "#%06x", light_theme.background);
	xml_close_line(xml);
	chart_text(xml, "title", CHART_MARGIN, 30, title);
	chart_text(xml, "faint", CHART_MARGIN, 50, subtitle);
	return xml;
}

void chart_open_text(struct xml *xml, const char *class, double x, double y)
{
	xml_open(xml, "text");
	if (*class)
		xml_attribute(xml, "class", "%s", class);
	xml_number(xml, "x", x);
	xml_number(xml, "y", y);
}

void chart_open_rect(struct xml *xml, const char *class, double x, double y, double width,
                     double height)
{
	xml_open(xml, "rect");
	xml_attribute(xml, "class", "%s", class);
	xml_number(xml, "x", x);
	xml_number(xml, "y", y);
	xml_number(xml, "width", width);
	xml_number(xml, "height", height);
}

void chart_text(struct xml *xml, const char *class, double x, double y, const char *text)
{
	chart_open_text(xml, class, x, y);
	xml_text(xml, slice_of(text));
	xml_close_line(xml);
}

void chart_line(struct xml *xml, const char *class, double x1, double y1, double x2, double y2)
{
	xml_open(xml, "line");
	xml_attribute(xml, "class", "%s", class);
	xml_number(xml, "x1", x1);
	xml_number(xml, "y1", y1);
	xml_number(xml, "x2", x2);
	xml_number(xml, "y2", y2);
	xml_close_line(xml);
}

void chart_tooltip(struct xml *xml, const char *format, ...)
{
	SCOPED(buffer) text = {0};
	BUFFER_APPEND_ARGUMENTS(&text, format);
	xml_open(xml, "title");
	xml_text(xml, buffer_slice(&text));
	xml_close(xml);
}

/* The bytes of printable text that fit in `columns`. */
static struct slice fitting_part(struct slice text, size_t columns)
{
	size_t length = 0;
	while (length < text.length) {
		size_t next = length + 1;
		while (next < text.length && (text.data[next] & 0xc0) == 0x80)
			next++;
		size_t width = text_width((struct slice){text.data + length, next - length});
		if (width > columns)
			break;
		columns -= width;
		length = next;
	}
	return (struct slice){text.data, length};
}

void chart_open_label(struct xml *xml, const char *class, double x, double y, const char *text,
                      double width)
{
	SCOPED(buffer) printable = {0};
	text_append_printable(&printable, slice_of(text));
	struct slice whole = buffer_slice(&printable);
	size_t columns = (size_t)(width / CHARACTER_WIDTH);
	chart_open_text(xml, class, x, y);
	if (text_width(whole) <= columns)
		xml_text(xml, whole);
	else
		xml_printf(xml, "%.*s…", SLICE_ARGS(fitting_part(whole, columns - 1)));
}

double chart_text_width(const char *text)
{
	return text_width(slice_of(text)) * CHARACTER_WIDTH;
}
