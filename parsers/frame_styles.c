#include "parsers/frame_styles.h"

#include <ctype.h>
#include <strings.h>

#include "parsers/input_kind.h"

enum { MAX_ATTRIBUTES = 64 };

struct reader {
	struct frame_styles *styles;
	struct frame_style *style; /* of the current line */
	size_t scripts_dropped;
};

typedef struct error *line_parser(struct reader *reader, struct slice line);

static struct error *read_lines(struct input *input, const char *what, line_parser *parse,
                                struct reader *reader)
{
	enum input_kind kind;
	TRY(input_identify(input, &kind));
	if (kind == INPUT_UTF16 || kind == INPUT_ARCHIVE || kind == INPUT_BINARY ||
	    kind == INPUT_PERF_DATA)
		return input_wrong_kind(input, kind, what);

	struct slice text;
	TRY(input_map(input, &text));
	text = without_bom(text);
	char newline = text.length && memchr(text.data, '\n', text.length) ? '\n' : '\r';
	for (size_t number = 1; text.length; number++) {
		struct slice line = slice_trim(slice_split(&text, newline));
		if (line.length)
			TRY(error_prefix(parse(reader, line), "%s: line %zu", input_name(input),
			                 number));
	}
	return NULL;
}

static bool is_attribute_name(const char *name)
{
	for (const char *c = name; *c; c++)
		if (!isalnum((unsigned char)*c) && *c != '-' && *c != '_')
			return false;
	return isalpha((unsigned char)*name) && strncasecmp(name, "xml", 3) != 0;
}

/* Browsers skip blanks and control characters in a scheme. */
static bool is_script_address(const char *address)
{
	SCOPED(buffer) bare = {0};
	for (const char *c = address; *c; c++)
		if ((unsigned char)*c > ' ')
			buffer_putc(&bare, (char)tolower((unsigned char)*c));
	return slice_starts_with(buffer_slice(&bare), "javascript:") ||
	       slice_starts_with(buffer_slice(&bare), "data:");
}

static struct error *set_attribute(struct frame_style *style, struct frame_attribute attribute)
{
	if (!is_attribute_name(attribute.name))
		return error_new("'%.40s' cannot be the name of an attribute", attribute.name);
	VEC_EACH (known, &style->attributes) {
		if (known->is_of_link == attribute.is_of_link &&
		    strcmp(known->name, attribute.name) == 0) {
			*known = attribute;
			return NULL;
		}
	}
	if (style->attributes.count == MAX_ATTRIBUTES)
		return error_new("a frame can have at most %d attributes", MAX_ATTRIBUTES);
	vec_push(&style->attributes, attribute);
	return NULL;
}

static struct error *add_field(struct reader *reader, bool is_of_link, struct slice key,
                               struct slice text)
{
	const char *name = arena_copy(&reader->styles->strings, key);
	const char *value = arena_copy(&reader->styles->strings, text);
	bool is_address = strcmp(name, "href") == 0 || strcmp(name, "xlink:href") == 0;
	if (strncasecmp(name, "on", 2) == 0 || (is_address && is_script_address(value)))
		reader->scripts_dropped++;
	else if (is_address)
		reader->style->href = value;
	else if (strcmp(name, "title") == 0)
		reader->style->title = value;
	else
		return set_attribute(reader->style,
		                     (struct frame_attribute){is_of_link, name, value});
	return NULL;
}

/* Markup such as: rel="noopener" data-team='db' */
static struct error *add_markup(struct reader *reader, bool is_of_link, struct slice markup)
{
	while ((markup = slice_trim(markup)).length) {
		struct slice key = slice_trim(slice_split(&markup, '='));
		if (!slice_starts_with(markup, "\"") && !slice_starts_with(markup, "'"))
			return error_new(
				"g_extra and a_extra take attributes such as rel=\"help\"");
		char quote = markup.data[0];
		markup = slice_from(markup, 1);
		TRY(add_field(reader, is_of_link, key, slice_split(&markup, quote)));
	}
	return NULL;
}

static struct error *parse_attributes(struct reader *reader, struct slice line)
{
	struct slice name = slice_split(&line, '\t');
	if (!line.length)
		return error_new("expected a frame's name, a tab and KEY=VALUE");
	reader->style = frame_styles_at(reader->styles, name);
	while (line.length) {
		struct slice value = slice_split(&line, '\t'), key = slice_split(&value, '=');
		if (slice_is(key, "g_extra") || slice_is(key, "a_extra"))
			TRY(add_markup(reader, slice_is(key, "a_extra"), value));
		else if (value.length)
			TRY(add_field(reader, slice_is(key, "target"), key, value));
	}
	return NULL;
}

struct error *name_attributes_read(struct input *input, struct frame_styles *styles,
                                   struct findings *findings)
{
	struct reader reader = {.styles = styles};
	TRY(read_lines(input, "a list of attributes", parse_attributes, &reader));
	if (reader.scripts_dropped)
		findings_add(findings, "script-attribute", NULL,
		             "%s: left out attributes that would run a script: %zu",
		             input_name(input), reader.scripts_dropped);
	return NULL;
}

static struct error *parse_palette_entry(struct reader *reader, struct slice line)
{
	/* The last arrow, since a name such as operator-> may hold one. */
	const char *tip = memrchr(line.data, '>', line.length);
	struct slice name = slice_between(line.data, tip ? tip + 1 : line.data);
	uint32_t fill;
	if (!slice_ends_with(name, PALETTE_ARROW) ||
	    !parse_colour(slice_from(line, name.length), &fill))
		return error_new("expected NAME" PALETTE_ARROW "rgb(R,G,B)");
	name.length -= strlen(PALETTE_ARROW);
	struct frame_style *style = frame_styles_at(reader->styles, name);
	style->has_fill = true;
	style->fill = fill;
	return NULL;
}

struct error *palette_map_read(struct input *input, struct frame_styles *styles)
{
	return read_lines(input, "a palette", parse_palette_entry,
	                  &(struct reader){.styles = styles});
}
