/* The viewer's style sheet and script, which are ASCII so that they suit every encoding. */
#include "../embed.h"
#include "picture.h"

EMBED_TEXT(viewer_style, "render/flame/viewer/style.css");

/* Each module comes after those that it needs as it loads. */
#define VIEWER_MODULES(EACH)                                                                       \
	EACH(dom)                                                                                  \
	EACH(profile)                                                                              \
	EACH(tree)                                                                                 \
	EACH(format)                                                                               \
	EACH(paint)                                                                                \
	EACH(layout)                                                                               \
	EACH(search) EACH(address) EACH(panels) EACH(tooltip) EACH(graph) EACH(viewer) EACH(main)
#define EMBED_MODULE(name) EMBED_TEXT(viewer_module_##name, "render/flame/viewer/" #name ".js");
#define LIST_MODULE(name) viewer_module_##name,
VIEWER_MODULES(EMBED_MODULE)

static void append_theme(struct buffer *sheet, const struct theme *theme, bool is_dark)
{
	buffer_printf(sheet,
	              ".flamesvg { color-scheme: %s; --background: #%06x; --text: #%06x; "
	              "--faint: #%06x; --rule: #%06x; --label: #%06x; --strength: %s; }\n",
	              is_dark ? "dark" : "light", theme->background, theme->text, theme->faint_text,
	              theme->rule, theme->label, is_dark ? "0.92" : "1");
}

void write_style(struct xml *xml, const struct picture *picture)
{
	SCOPED(buffer) sheet = {0};
	append_theme(&sheet, &picture->theme, picture->options.theme == THEME_DARK);
	if (picture->options.theme == THEME_AUTO) {
		buffer_puts(&sheet, "@media (prefers-color-scheme: dark) {\n");
		append_theme(&sheet, &dark_theme, true);
		buffer_puts(&sheet, "}\n");
	}
	buffer_puts(&sheet, viewer_style);
	xml_open(xml, "style");
	xml_source(xml, buffer_string(&sheet));
	xml_close_line(xml);
}

static bool is_comment(struct slice line)
{
	return slice_starts_with(line, "//") || slice_starts_with(line, "*") ||
	       slice_is(line, "/**") ||
	       (slice_starts_with(line, "/**") && slice_ends_with(line, "*/"));
}

/* SVG cannot load modules, so they share one scope, without their imports and exports. */
static void append_module(struct buffer *script, struct slice source)
{
	while (source.length) {
		struct slice line = slice_trim(slice_split(&source, '\n'));
		if (!line.length || is_comment(line) || slice_starts_with(line, "import "))
			continue;
		if (slice_starts_with(line, "export "))
			line = slice_from(line, strlen("export "));
		buffer_append(script, line);
		buffer_putc(script, '\n');
	}
}

void write_script(struct xml *xml)
{
	static const char *const modules[] = {VIEWER_MODULES(LIST_MODULE)};
	SCOPED(buffer) script = {0};
	buffer_puts(&script, "\"use strict\";\n(() => {\n");
	for (size_t i = 0; i < COUNT_OF(modules); i++)
		append_module(&script, slice_of(modules[i]));
	buffer_puts(&script, "})();\n");
	xml_open(xml, "script");
	xml_source(xml, buffer_string(&script));
	xml_close_line(xml);
}
