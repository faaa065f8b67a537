/* Logs whose lines say what their fields are: by a server's pattern, in JSON, or as key=value. */
#include "formats.h"
#include "named_fields.h"
#include "parsers/input_kind.h"
#include "parsers/words.h"
#include "rows.h"
#include "times.h"

/* Layouts are kept for so many sets of names. A log may have a new set on every line. */
enum { MAX_SHAPES = 1024 };
enum { MAX_PREFIX = 128 };

struct line_reader {
	struct log_rows *rows;
	const char *const *patterns;
	bool has_given_pattern;
	VEC(struct log_layout) pattern_layouts;
	struct named_fields fields;
	struct buffer uncoloured, shape;
	struct interner shapes;
	VEC(struct log_layout) shape_layouts;

	uint64_t line;
	bool is_unfinished;  /* the input ends in this line */
	bool follows_record; /* the last line was in a known format */
	bool is_in_quotes;   /* and left a quote open */
	struct error *why;   /* of the first attempt at this line that failed */

	uint64_t bare_durations; /* numbers whose unit nothing gives */
	bool has_bare_fraction;
};

static void line_reader_deinit(struct line_reader *reader)
{
	vec_deinit(&reader->pattern_layouts);
	named_fields_deinit(&reader->fields);
	buffer_deinit(&reader->uncoloured);
	buffer_deinit(&reader->shape);
	interner_deinit(&reader->shapes);
	vec_deinit(&reader->shape_layouts);
}

static bool starts_with_digit(struct slice text)
{
	return text.length && is_digit(text.data[0]);
}

/* Whether it may be an id or a time. An address such as 10.0.0.1 is neither. */
static bool is_numeric(struct slice value)
{
	struct slice rest = value;
	slice_split(&rest, '.');
	return starts_with_digit(value) && !slice_contains(rest, ".");
}

/* A line that has a duration is written when the request ends. */
static void take_time_as_end(struct log_layout *layout)
{
	if (!layout_has_times(layout) && !layout_has(layout, LOG_END))
		layout->of[LOG_END] = layout->vague_time;
}

/*
 * "thread" may be a name, and "from" an address, so only what is numeric is an id or a time.
 * Inner members' own names serve for the columns that are left.
 */
static struct log_layout layout_by_names(const struct named_fields *fields)
{
	struct log_layout layout = layout_of_header((struct fields){0});
	for (int pass = 0; pass < 4; pass++) {
		bool is_inner = pass >= 2, wants_digits = pass % 2 == 0;
		struct slice names[MAX_LOG_COLUMNS];
		for (size_t i = 0; i < fields->count; i++) {
			struct slice name = fields->names[i];
			while (is_inner && take_through(&name, "."))
				;
			names[i] = !wants_digits || is_numeric(fields->values[i]) ? name
			                                                          : slice_of("");
		}
		struct log_layout found = layout_of_header((struct fields){names, fields->count});
		for (int column = wants_digits ? 0 : LOG_DURATION;
		     column < (wants_digits ? LOG_LABEL : LOG_COLUMN_COUNT); column++)
			if (!layout_has(&layout, column))
				layout.of[column] = found.of[column];
		if (layout.vague_time.place < 0)
			layout.vague_time = found.vague_time;
	}
	return layout;
}

static struct log_layout find_layout(const struct line_reader *reader)
{
	const struct named_fields *fields = &reader->fields;
	struct fields names = {fields->names, fields->count};
	struct log_layout layout = layout_by_names(fields);
	for (const struct log_dialect *dialect = log_dialects; dialect->key; dialect++) {
		struct log_layout renamed = layout;
		error_destroy(layout_rename(&renamed, names, dialect->renames));
		for (size_t i = 0; i < names.count && layout_has(&renamed, LOG_DURATION); i++)
			if (slice_is(names.items[i], dialect->key))
				layout = renamed;
	}
	error_destroy(layout_rename(&layout, names, reader->rows->renames));
	take_time_as_end(&layout);
	return layout;
}

static struct log_layout layout_of_fields(struct line_reader *reader)
{
	buffer_truncate(&reader->shape, 0);
	for (size_t i = 0; i < reader->fields.count; i++) {
		buffer_append(&reader->shape, reader->fields.names[i]);
		buffer_putc(&reader->shape, is_numeric(reader->fields.values[i]) ? '\0' : '\n');
	}
	uint32_t id = interner_find(&reader->shapes, buffer_slice(&reader->shape));
	if (id != NO_ID)
		return reader->shape_layouts.items[id];
	struct log_layout layout = find_layout(reader);
	if (reader->shape_layouts.count < MAX_SHAPES) {
		intern(&reader->shapes, buffer_slice(&reader->shape));
		vec_push(&reader->shape_layouts, layout);
	}
	return layout;
}

static void note_failure(struct line_reader *reader, struct error *why)
{
	if (reader->why)
		error_destroy(why);
	else
		reader->why = why;
}

/* Returns whether the fields were a request. */
static bool add_request(struct line_reader *reader, const struct log_layout *layout,
                        bool may_be_cut)
{
	const struct slice *values = reader->fields.values;
	int label = layout->of[LOG_LABEL].place;
	struct error *why =
		layout_check(layout)
			?: log_rows_add(
				   reader->rows,
				   &(struct log_row){
					   .layout = layout,
					   .fields = {values, reader->fields.count},
					   .label = label >= 0 ? slice_trim(values[label])
	                                                       : slice_of(""),
					   .line = reader->line,
					   .is_unfinished = reader->is_unfinished && may_be_cut,
				   });
	note_failure(reader, why);
	return !why;
}

/* Fields with no duration, and not both ends either, are some other message. */
static bool add_named_request(struct line_reader *reader, bool may_be_cut)
{
	struct log_layout layout = layout_of_fields(reader);
	bool has_both_ends = layout_has(&layout, LOG_START) && layout_has(&layout, LOG_END);
	if ((!has_both_ends && !layout_has(&layout, LOG_DURATION)) ||
	    !add_request(reader, &layout, may_be_cut))
		return false;
	struct column_place duration = layout.of[LOG_DURATION];
	if (!has_both_ends && !duration.unit_ns &&
	    consists_of(reader->fields.values[duration.place], "0123456789.eE+-")) {
		if (!reader->bare_durations++)
			reader->rows->log->unitless_field = format_short(
				"%.*s", SLICE_ARGS(reader->fields.names[duration.place]));
		reader->has_bare_fraction |=
			!consists_of(reader->fields.values[duration.place], "0123456789");
	}
	return true;
}

enum line_kind { LINE_UNKNOWN, LINE_MESSAGE, LINE_REQUEST };

/* A loose pattern fits many a line, so its time and its id must look the part as well. */
static bool is_plausible(const struct named_fields *fields, const struct log_layout *layout)
{
	int time = MAX(MAX(layout->of[LOG_START].place, layout->of[LOG_END].place),
	               layout->vague_time.place);
	int id = layout->of[LOG_ID].place;
	return (time < 0 || starts_with_digit(fields->values[time])) &&
	       (id < 0 || consists_of(fields->values[id], "0123456789"));
}

static enum line_kind read_by_patterns(struct line_reader *reader, struct slice line)
{
	enum line_kind kind = LINE_UNKNOWN;
	for (size_t i = 0; i < reader->pattern_layouts.count; i++) {
		const struct log_layout *layout = &reader->pattern_layouts.items[i];
		if (!named_fields_match(&reader->fields, reader->patterns[i], line) ||
		    (!reader->has_given_pattern && !is_plausible(&reader->fields, layout)))
			continue;
		kind = LINE_MESSAGE;
		if (layout_has_times(layout) && add_request(reader, layout, true))
			return LINE_REQUEST;
	}
	return kind;
}

/* JSON and key=value pairs are found behind any prefix, so only patterns need this. */
static enum line_kind read_behind_prefix(struct line_reader *reader, struct slice line)
{
	enum line_kind kind = LINE_UNKNOWN;
	for (const char *const *end = log_prefix_ends; *end && kind == LINE_UNKNOWN; end++) {
		const char *at =
			memmem(line.data, MIN(line.length, MAX_PREFIX), *end, strlen(*end));
		if (!at)
			continue;
		struct slice rest = slice_between(at + strlen(*end), slice_end(line));
		kind = slice_starts_with(rest, "\t") && reader->follows_record
		               ? LINE_MESSAGE
		               : read_by_patterns(reader, rest);
	}
	return kind;
}

static enum line_kind read_fields(struct line_reader *reader, struct slice line)
{
	if (reader->has_given_pattern)
		return read_by_patterns(reader, line);
	/* What looks like fields in a known server's message is only text, as in SET duration=5. */
	enum line_kind kind = read_behind_prefix(reader, line) ?: read_by_patterns(reader, line);
	if (kind != LINE_UNKNOWN)
		return kind;
	/* An array may have many objects on one line. */
	for (struct slice rest = line; named_fields_take_json(&reader->fields, &rest);)
		kind = add_named_request(reader, false) ? LINE_REQUEST : MAX(kind, LINE_MESSAGE);
	bool is_json = slice_starts_with(line, "{");
	if (kind != LINE_REQUEST && !is_json && named_fields_of_pairs(&reader->fields, line))
		kind = add_named_request(reader, true) ? LINE_REQUEST : LINE_MESSAGE;
	return kind;
}

/* A logger that thinks that it has a terminal puts ESC [ ... m around its keys. */
static struct slice without_colours(struct slice line, struct buffer *room)
{
	if (!memchr(line.data, '\033', line.length))
		return line;
	buffer_truncate(room, 0);
	while (line.length) {
		buffer_append(room, slice_split(&line, '\033'));
		if (slice_starts_with(line, "["))
			slice_split(&line, 'm');
	}
	return buffer_slice(room);
}

static bool has_odd_quotes(struct slice line)
{
	bool is_odd = false;
	for (size_t i = 0; i < line.length; i++)
		is_odd ^= line.data[i] == '"';
	return is_odd;
}

static void read_line(struct line_reader *reader, struct slice line)
{
	/* Statements and stack traces go on in indented lines, or within quotes. */
	bool is_continuation = reader->follows_record && slice_starts_with(line, "\t");
	line = slice_trim(without_colours(without_bom(line), &reader->uncoloured));
	if (!line.length || is_continuation)
		return;
	enum line_kind kind = line.length < MAX_LOG_LINE ? read_fields(reader, line) : LINE_UNKNOWN;
	bool was_in_quotes = reader->is_in_quotes && kind == LINE_UNKNOWN;
	reader->is_in_quotes =
		(was_in_quotes || kind != LINE_UNKNOWN) && was_in_quotes != has_odd_quotes(line);
	if (was_in_quotes)
		return;
	reader->follows_record = kind != LINE_UNKNOWN;
	reader->rows->is_recognised |= kind != LINE_UNKNOWN;
	if (kind == LINE_UNKNOWN)
		note_failure(reader,
		             error_new("'%s' %s", format_short("%.*s", SLICE_ARGS(line)).text,
		                       reader->has_given_pattern ? "does not fit --log-format"
		                                                 : "is in no known format"));
	if (kind == LINE_REQUEST || (reader->is_unfinished && reader->rows->log->requests.count))
		error_destroy(MOVE(reader->why));
	if (kind != LINE_REQUEST)
		log_rows_skip(reader->rows, reader->line, MOVE(reader->why));
}

static void prepare_patterns(struct line_reader *reader)
{
	for (size_t i = 0; reader->patterns[i]; i++) {
		named_fields_of_pattern(&reader->fields, reader->patterns[i]);
		struct fields names = {reader->fields.names, reader->fields.count};
		struct log_layout layout = layout_of_header(names);
		if (reader->has_given_pattern) {
			error_destroy(layout_rename(&layout, names, reader->rows->renames));
			take_time_as_end(&layout);
			reader->rows->error = error_prefix(layout_check(&layout), "--log-format");
		}
		vec_push(&reader->pattern_layouts, layout);
	}
	if (reader->rows->error)
		reader->rows->error->is_usage = true;
}

void read_log_lines(struct log_rows *rows, const char *pattern, struct slice text,
                    struct input *input)
{
	SCOPED(line_reader)
	reader = {.rows = rows,
	          .patterns = pattern ? (const char *[]){pattern, NULL} : log_patterns,
	          .has_given_pattern = pattern};
	prepare_patterns(&reader);
	char newline = slice_contains(text, "\n") ? '\n' : '\r';
	while (text.length && !rows->error) {
		struct slice line = slice_split(&text, newline);
		reader.line++;
		reader.is_unfinished = slice_end(line) == text.data;
		read_line(&reader, line);
		if (input)
			input_done_before(input, input_offset_of(input, line.data));
	}
	/* Loggers count in seconds, ms or ns, and hardly ever in whole seconds. */
	if (reader.bare_durations && !reader.has_bare_fraction && !rows->error)
		rows->error =
			error_new("'%s' has whole numbers, and no unit; name it, as in --columns "
		                  "duration_ms=%s",
		                  rows->log->unitless_field.text, rows->log->unitless_field.text);
}
