/* The format is described in flamesvg(1), and read by parsers/svg/stored.c. */
#include "stored.h"

#include "settings.h"

/* libxml2 refuses to read a CDATA section of 10 MB. */
enum { LONGEST_SECTION = 1 << 16 };

/* The writer spells unprintable bytes as \xNN, so a real backslash is spelt that way too. */
static void write_escaped(struct xml *xml, struct slice text)
{
	while (text.length) {
		size_t length = text.length;
		struct slice run = slice_split(&text, '\\');
		xml_text(xml, run);
		if (run.length < length)
			xml_text(xml, slice_of("\\x5c"));
	}
}

static uint32_t name_of_row(const struct picture *picture, const struct flame_row *row)
{
	return row->type == ROW_FRAME ? picture->tree.frames.items[row->frame].name
	                              : row->state_name;
}

/*
 * Only the names that rows use are stored. Returns each name's line, counted from one, by the
 * profile's id. The caller frees it.
 */
static uint32_t *write_names(struct xml *xml, const struct picture *picture)
{
	const struct interner *names = &picture->profile->names;
	uint32_t *lines = NEW_ARRAY(uint32_t, interner_count(names)), count = 0;
	xml_open(xml, "names");
	VEC_EACH (row, &picture->tree.rows) {
		uint32_t name = name_of_row(picture, row);
		if (name == NO_ID || lines[name])
			continue;
		lines[name] = ++count;
		write_escaped(xml, interner_key(names, name));
		xml_newline(xml);
	}
	xml_close_line(xml);
	return lines;
}

static void append_field(struct buffer *text, weight value)
{
	buffer_putc(text, ' ');
	buffer_puts(text, format_weight(value).text);
}

static void write_rows(struct xml *xml, const struct picture *picture, const uint32_t *name_lines)
{
	SCOPED(buffer) text = {0};
	xml_open(xml, "rows");
	VEC_EACH (row, &picture->tree.rows) {
		uint32_t depth = picture->tree.frames.items[row->frame].depth;
		buffer_putc(&text, (char)row->type);
		append_field(&text, (depth + (row->type != ROW_FRAME)) * WEIGHT_ONE);
		for (int column = 0; row->type != ROW_FRAME && column < COLUMN_COUNT; column++)
			append_field(&text, row->weights.of[column]);
		if (name_of_row(picture, row) != NO_ID)
			append_field(&text,
			             (name_lines[name_of_row(picture, row)] - 1) * WEIGHT_ONE);
		buffer_putc(&text, '\n');
		if (text.length > LONGEST_SECTION) {
			xml_source(xml, buffer_string(&text));
			buffer_truncate(&text, 0);
		}
	}
	xml_source(xml, buffer_string(&text));
	xml_close_line(xml);
}

void write_stored_profile(struct xml *xml, const struct picture *picture)
{
	const struct profile *profile = picture->profile;
	xml_open(xml, "profile");
	xml_attribute(xml, "xmlns", STORED_NAMESPACE);
	xml_number(xml, "version", STORED_VERSION);
	xml_number(xml, "columns", profile->is_differential ? 2 : 1);
	if (picture->options.is_reversed)
		xml_attribute(xml, "reversed", "true");
	xml_newline(xml);
	if (profile->unit) {
		xml_open(xml, "unit");
		write_escaped(xml, slice_of(profile->unit));
		xml_close_line(xml);
	}
	AUTO_FREE uint32_t *name_lines = write_names(xml, picture);
	write_rows(xml, picture, name_lines);
	write_viewer_settings(xml, picture);
	xml_close_line(xml);
}
