/* The viewer's style sheet and script, which are ASCII so that they suit every encoding. */
#include "assets.h"

#include "../embed.h"
#include "component.h"

EMBED_TEXT(viewer_style, "render/flame/viewer/style.css");

/* Each module comes after those that it needs as it loads. */
#define VIEWER_MODULES(EACH)                                                                       \
	EACH(dom)                                                                                  \
	EACH(profile)                                                                              \
	EACH(tree)                                                                                 \
	EACH(credit)                                                                               \
	EACH(format)                                                                               \
	EACH(paint)                                                                                \
	EACH(layout)                                                                               \
	EACH(search)                                                                               \
	EACH(address)                                                                              \
	EACH(panels) EACH(tooltip) EACH(ranking) EACH(graph) EACH(viewer) EACH(controls)
#define EMBED_MODULE(name) EMBED_TEXT(viewer_module_##name, "render/flame/viewer/" #name ".js");
#define LIST_MODULE(name) viewer_module_##name,
VIEWER_MODULES(EMBED_MODULE)
EMBED_MODULE(main)

void viewer_append_theme(struct buffer *sheet, const char *selector, const struct theme *theme,
                         bool is_dark)
{
	buffer_printf(sheet,
	              "%s { color-scheme: %s; --background: #%06x; --text: #%06x; "
	              "--faint: #%06x; --rule: #%06x; --label: #%06x; --strength: %s; }\n",
	              selector, is_dark ? "dark" : "light", theme->background, theme->text,
	              theme->faint_text, theme->rule, theme->label, is_dark ? "0.92" : "1");
}

void viewer_append_rules(struct buffer *sheet)
{
	buffer_puts(sheet, viewer_style);
}

void write_style(struct xml *xml, const struct picture *picture)
{
	SCOPED(buffer) sheet = {0};
	viewer_append_theme(&sheet, ".flamesvg", &picture->theme,
	                    picture->options.theme == THEME_DARK);
	if (picture->options.theme == THEME_AUTO) {
		buffer_puts(&sheet, "@media (prefers-color-scheme: dark) {\n");
		viewer_append_theme(&sheet, ".flamesvg", &dark_theme, true);
		buffer_puts(&sheet, "}\n");
	}
	viewer_append_rules(&sheet);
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

/* Neither an SVG nor a lone file can load modules, so imports and exports are left out. */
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

void viewer_append_script(struct buffer *script, const char *const *modules, size_t count)
{
	static const char *const own[] = {VIEWER_MODULES(LIST_MODULE)};
	buffer_puts(script, "\"use strict\";\n(() => {\n");
	for (size_t i = 0; i < COUNT_OF(own); i++)
		append_module(script, slice_of(own[i]));
	for (size_t i = 0; i < count; i++)
		append_module(script, slice_of(modules[i]));
	buffer_puts(script, "})();\n");
}

void write_script(struct xml *xml)
{
	SCOPED(buffer) script = {0};
	viewer_append_script(&script, (const char *[]){viewer_module_main}, 1);
	xml_open(xml, "script");
	xml_source(xml, buffer_string(&script));
	xml_close_line(xml);
}
