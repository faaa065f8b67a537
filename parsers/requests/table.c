/* Logs that are tables: CSV, TSV, or fields between spaces, with or without a header. */
#include <csv.h>
#include <inttypes.h>

#include "base/buffer.h"
#include "parsers/words.h"
#include "rows.h"
#include "times.h"

/* The separator is the one under which most of the first lines make sense. */
enum { TRIAL_BYTES = 16 << 10, MAX_TITLE_ROWS = 20 };

struct log_reader {
	struct log_rows *rows;
	char separator;
	struct log_layout layout;
	bool has_given_layout;
	bool is_at_end; /* the row has no line end */

	struct buffer text; /* the fields of the row so far, one after the other */
	struct buffer label;
	size_t ends[MAX_LOG_COLUMNS], field_count;
	uint64_t line, row_line; /* where the reading is, and where the row began */
	uint64_t title_line, title_rows;
	size_t title_fields;
	struct error *title_error;
};

static void log_reader_deinit(struct log_reader *reader)
{
	buffer_deinit(&reader->text);
	buffer_deinit(&reader->label);
	error_destroy(reader->title_error);
}

static void add_field(void *data, size_t length, void *context)
{
	struct log_reader *reader = context;
	struct slice field = slice_trim((struct slice){data ?: "", length});
	if (reader->separator == ' ' && !field.length)
		return;
	/* A later quote closes one that was left open, and the rows between would vanish into it.
	 */
	const char *newline = memchr(field.data, '\n', field.length);
	size_t separators = 0;
	for (const char *at = newline; at && at < field.data + field.length; at++)
		separators += *at == reader->separator && isdigit((unsigned char)at[-1]);
	if (separators > 1 && !reader->rows->error)
		reader->rows->error =
			error_new("line %" PRIu64 ": a quote is not closed", reader->row_line);

	size_t count = reader->field_count, start = count > 1 ? reader->ends[count - 2] : 0;
	/* Between spaces, a date and its time of day come as two fields. */
	struct slice last = slice_from(buffer_slice(&reader->text), start);
	bool continues_date =
		reader->separator == ' ' && last.length == DATE_LENGTH && looks_like_date(last);
	if (continues_date)
		buffer_putc(&reader->text, ' ');
	else if (count == MAX_LOG_COLUMNS)
		return;
	buffer_append(&reader->text, field);
	reader->field_count += !continues_date;
	reader->ends[reader->field_count - 1] = reader->text.length;
}

static struct slice label_of(struct log_reader *reader, struct fields fields)
{
	int place = reader->layout.of[LOG_LABEL].place;
	if (place < 0 || (size_t)place >= fields.count)
		return slice_of("");
	bool takes_rest =
		reader->separator == ' ' &&
		(!reader->layout.field_count || (size_t)place + 1 == reader->layout.field_count);
	if (!takes_rest || (size_t)place + 1 == fields.count)
		return fields.items[place];
	buffer_truncate(&reader->label, 0);
	for (size_t i = place; i < fields.count; i++)
		buffer_printf(&reader->label, "%s%.*s", reader->label.length ? " " : "",
		              SLICE_ARGS(fields.items[i]));
	return buffer_slice(&reader->label);
}

/* Without an id, a sentence such as "failed to start" has all the words that a header needs. */
static bool is_header(const struct log_reader *reader, const struct log_layout *header,
                      bool is_first)
{
	if (!layout_has_times(header))
		return false;
	return layout_has(header, LOG_ID) ||
	       ((is_first || !layout_has(&reader->layout, LOG_ID)) &&
	        (reader->separator != ' ' || 4 * header->known_names >= 3 * header->field_count));
}

/* A row that is no request may be a header, which logs that were joined repeat, or a title. */
static struct error *read_other_row(struct log_reader *reader, struct fields fields,
                                    struct error *why)
{
	/* A header may be written as a comment. */
	bool is_comment = slice_starts_with(fields.items[0], "#");
	if (reader->separator == ' ' && slice_is(fields.items[0], "#"))
		fields = (struct fields){fields.items + 1, fields.count - 1};
	struct log_layout header = layout_of_header(fields);
	error_destroy(layout_rename(&header, fields, reader->rows->renames));
	bool is_first = !reader->rows->log->requests.count && !reader->rows->is_recognised;
	size_t numbers = 0;
	for (size_t i = 0; i < fields.count; i++)
		numbers += parse_amount_of_time(fields.items[i], 1, &(uint64_t){0});
	bool is_data = numbers > 1 && numbers >= fields.count / 2;
	if (is_header(reader, &header, is_first)) {
		reader->rows->is_recognised = true;
		reader->title_fields = 0;
		if (!reader->has_given_layout)
			reader->layout = header;
	} else if (!is_comment && !(reader->has_given_layout && header.known_names > 1)) {
		if (!is_first || is_data || ++reader->title_rows > MAX_TITLE_ROWS)
			return why;
		/* If rows of the same shape follow, it was a header that we do not understand. */
		bool may_be_header = !reader->has_given_layout &&
		                     (reader->separator != ' ' || header.known_names > 1);
		reader->title_fields = may_be_header ? fields.count : 0;
		reader->title_line = reader->row_line;
		error_destroy(reader->title_error);
		reader->title_error =
			layout_check(&header) ?: error_new("no column is called tid or pid");
	}
	error_destroy(why);
	return NULL;
}

/* `filled` counts the fields that are not empty. */
static void read_row(struct log_reader *reader, struct fields fields, size_t filled)
{
	struct log_rows *rows = reader->rows;
	if (reader->title_fields == fields.count && fields.count > 2 &&
	    layout_of_header(fields).known_names < 2) {
		rows->error = error_new("line %" PRIu64 ": %s; name the columns with --columns",
		                        reader->title_line, reader->title_error->message);
		return;
	}
	struct error *why = log_rows_add(rows, &(struct log_row){
						       .layout = &reader->layout,
						       .fields = fields,
						       .label = label_of(reader, fields),
						       .line = reader->row_line,
						       .is_unfinished = reader->is_at_end,
						       .commas_may_group = reader->separator == ',',
					       });
	if (!why) {
		reader->title_fields = 0;
		return;
	}
	/* A spreadsheet pads its title with empty fields. */
	fields.count = filled == 1 && fields.items[0].length ? 1 : fields.count;
	if (!(why = read_other_row(reader, fields, why)))
		return;
	if (reader->is_at_end && rows->log->requests.count)
		error_destroy(MOVE(why));
	log_rows_skip(rows, reader->row_line, why);
}

static void end_row(int terminator, void *context)
{
	struct log_reader *reader = context;
	struct slice items[MAX_LOG_COLUMNS];
	struct fields fields = {items, reader->field_count};
	size_t filled = 0;
	for (size_t i = 0, start = 0; i < fields.count; start = reader->ends[i++]) {
		items[i] = (struct slice){buffer_string(&reader->text) + start,
		                          reader->ends[i] - start};
		filled += items[i].length > 0;
	}
	if (filled && !reader->rows->error)
		read_row(reader, fields, filled);
	reader->field_count = 0;
	buffer_truncate(&reader->text, 0);
	reader->row_line = 0;
}

static int is_never_space(unsigned char c)
{
	return 0;
}

static int is_plain_space(unsigned char c)
{
	return c == ' ';
}

static void read_text(struct log_reader *reader, struct slice text, struct input *input)
{
	struct csv_parser parser;
	csv_init(&parser, 0);
	csv_set_delim(&parser, reader->separator);
	csv_set_space_func(&parser, reader->separator == ' ' ? is_never_space : is_plain_space);
	for (const char *at = text.data, *end = text.data + text.length;
	     at < end && !reader->rows->error;) {
		size_t length = MIN((size_t)(end - at), MAX_LOG_LINE);
		const char *newline = memchr(at, '\n', length) ?: memchr(at, '\r', length);
		length = newline ? (size_t)(newline + 1 - at) : length;
		reader->line++;
		reader->row_line = reader->row_line ?: reader->line;
		if (csv_parse(&parser, at, length, add_field, end_row, reader) != length)
			memory_exhausted();
		/* libcsv passes over empty lines in silence. */
		if (!reader->field_count && !parser.entry_pos && !parser.quoted)
			reader->row_line = 0;
		if (!reader->rows->error &&
		    (length == MAX_LOG_LINE ||
		     parser.entry_pos + reader->text.length >= MAX_LOG_LINE))
			reader->rows->error = error_new(
				"line %" PRIu64
				": the row is longer than 1 MiB, or a quote is not closed",
				reader->row_line);
		at += length;
		if (input)
			input_done_before(input, input_offset_of(input, at - 1));
	}
	bool is_in_quotes = parser.quoted && parser.entry_pos &&
	                    memchr(parser.entry_buf, '\n', parser.entry_pos) &&
	                    text.data[text.length - 1] != '"';
	if (!reader->rows->error && is_in_quotes)
		reader->rows->error =
			error_new("line %" PRIu64 ": a quote is not closed", reader->row_line);
	reader->is_at_end = true;
	csv_fini(&parser, add_field, end_row, reader);
	csv_free(&parser);
}

static char choose_separator(const struct log_reader *model, struct slice text)
{
	const char *last_newline =
		text.length > TRIAL_BYTES ? memrchr(text.data, '\n', TRIAL_BYTES) : NULL;
	text.length =
		last_newline ? (size_t)(last_newline - text.data) : MIN(text.length, MAX_LOG_LINE);
	char chosen = ' ';
	uint64_t best = 0;
	for (const char *separator = "\t;, "; *separator; separator++) {
		SCOPED(request_log) log = {0};
		SCOPED(log_rows) rows = {.log = &log, .renames = model->rows->renames};
		SCOPED(log_reader) trial = *model;
		trial.rows = &rows;
		trial.separator = *separator;
		read_text(&trial, text, NULL);
		/* Failing any request, an error comes from the separator that found a header or a
		 * row. */
		uint64_t score =
			4 * log.requests.count + 2 * rows.is_recognised +
			((rows.error || rows.failed) && memchr(text.data, *separator, text.length));
		if (score > best) {
			best = score;
			chosen = *separator;
		}
	}
	return chosen;
}

void read_log_table(struct log_rows *rows, const struct log_layout *given, struct slice text,
                    struct input *input)
{
	SCOPED(log_reader)
	reader = {.rows = rows, .layout = given ? *given : usual_layout, .has_given_layout = given};
	reader.separator = choose_separator(&reader, text);
	read_text(&reader, text, input);
}
