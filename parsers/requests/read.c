#include <csv.h>
#include <ctype.h>
#include <inttypes.h>

#include "base/buffer.h"
#include "base/text.h"
#include "columns.h"
#include "model/event.h"
#include "parsers/input_kind.h"
#include "parsers/request_log.h"
#include "times.h"

/* The separator is the one under which most of the first lines make sense. */
enum { TRIAL_BYTES = 16 << 10, MAX_TITLE_ROWS = 20, SHOWN_BYTES = 40 };

struct log_reader {
	struct request_log *log;
	char separator;
	struct log_layout layout;
	bool has_given_layout, has_header;

	struct buffer text; /* the fields of the row so far, one after the other */
	size_t ends[MAX_LOG_COLUMNS], field_count;
	uint64_t line, row_line; /* where the reading is, and where the row began */
	uint64_t title_line, title_rows;
	size_t title_fields;
	struct error *error, *title_error;
};

static void log_reader_deinit(struct log_reader *reader)
{
	buffer_deinit(&reader->text);
	error_destroy(reader->error);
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
	if (separators > 1 && !reader->error)
		reader->error =
			error_new("line %" PRIu64 ": a quote is not closed", reader->row_line);

	size_t count = reader->field_count, start = count > 1 ? reader->ends[count - 2] : 0;
	/* Between spaces, a date and its time of day come as two fields. */
	struct slice last = slice_from(buffer_slice(&reader->text), start);
	bool continues_date = reader->separator == ' ' && last.length == strlen("2026-12-25") &&
	                      looks_like_date(last);
	if (continues_date)
		buffer_putc(&reader->text, ' ');
	else if (count == MAX_LOG_COLUMNS)
		return;
	buffer_append(&reader->text, field);
	reader->field_count += !continues_date;
	reader->ends[reader->field_count - 1] = reader->text.length;
}

static struct error *bad_field(struct slice field, const char *expected)
{
	field.length = MIN(field.length, SHOWN_BYTES);
	return error_new("'%.*s' is not %s", SLICE_ARGS(field), expected);
}

/* A data frame with a gap in the column writes its whole numbers as 307.0. */
static bool parse_id(struct slice field, uint64_t *id)
{
	field.length -= slice_ends_with(field, ".0") ? strlen(".0") : 0;
	return parse_decimal(field, id) && *id <= INT32_MAX;
}

static struct error *read_time(struct log_reader *reader, struct fields fields,
                               enum log_column column, uint64_t *ns)
{
	struct slice field = fields.items[reader->layout.places[column]];
	if (column != LOG_DURATION && looks_like_date(field))
		return parse_date(field, ns, &reader->log->lacks_zone)
		               ? NULL
		               : bad_field(field, "a time such as 2026-12-25T19:38:22.125Z");
	const char *comma = memchr(field.data, ',', field.length);
	bool may_group = comma && field.data + field.length - comma == strlen(",000") &&
	                 field.data[0] != '0' &&
	                 (reader->separator == ',' || reader->layout.unit_ns[column] != NS_PER_S);
	if (may_group)
		return bad_field(field, "clear: its comma may mark thousands or decimals");
	if (parse_amount_of_time(field, reader->layout.unit_ns[column], ns))
		return NULL;
	return bad_field(field, column == LOG_DURATION
	                                ? "a duration"
	                                : "a time in seconds; name any other unit after it, or in "
	                                  "the header, as in start_ms");
}

static uint32_t read_label(struct log_reader *reader, struct fields fields)
{
	int place = reader->layout.places[LOG_LABEL];
	if (place < 0 || (size_t)place >= fields.count || !fields.items[place].length)
		return NO_ID;
	bool takes_rest =
		reader->separator == ' ' &&
		(!reader->layout.field_count || (size_t)place + 1 == reader->layout.field_count);
	if (!takes_rest || (size_t)place + 1 == fields.count)
		return intern(&reader->log->labels, fields.items[place]);
	SCOPED(buffer) words = {0};
	for (size_t i = place; i < fields.count; i++)
		buffer_printf(&words, "%s%.*s", words.length ? " " : "",
		              SLICE_ARGS(fields.items[i]));
	return intern(&reader->log->labels, buffer_slice(&words));
}

static struct error *read_request(struct log_reader *reader, struct fields fields)
{
	const int *places = reader->layout.places;
	for (int column = 0; column < LOG_LABEL; column++)
		if (places[column] >= (int)fields.count)
			return error_new("the row has %zu fields, and needs %d", fields.count,
			                 MAX(MAX(places[LOG_ID], places[LOG_START]),
			                     MAX(places[LOG_END], places[LOG_DURATION])) +
			                         1);
	uint64_t id, times[LOG_COLUMN_COUNT] = {0};
	if (!parse_id(fields.items[places[LOG_ID]], &id))
		return bad_field(fields.items[places[LOG_ID]], "a thread's id");
	bool has_both_ends = places[LOG_START] >= 0 && places[LOG_END] >= 0;
	for (int column = LOG_START; column <= (has_both_ends ? LOG_END : LOG_DURATION); column++)
		if (places[column] >= 0)
			TRY(read_time(reader, fields, column, &times[column]));

	struct logged_request request = {times[LOG_START], times[LOG_END], (int32_t)id, NO_ID};
	if (places[LOG_END] < 0 &&
	    __builtin_add_overflow(request.start, times[LOG_DURATION], &request.end))
		return error_new("the duration is too long");
	if (places[LOG_START] < 0)
		request.start = request.end - MIN(request.end, times[LOG_DURATION]);
	if (request.end < request.start)
		return error_new("the request ends before it starts; if that column is a duration, "
		                 "say so with a header or --columns");
	if (request.start < EARLIEST_WALL_TIME && request.end >= EARLIEST_WALL_TIME)
		return error_new("the start and the end are on different clocks");
	if (reader->log->requests.count == MAX_LOG_ROWS)
		return error_new("the log has over %s rows", format_count(MAX_LOG_ROWS).text);
	request.label = read_label(reader, fields);
	vec_push(&reader->log->requests, request);
	return NULL;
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
	struct error *lack = layout_check(&header);
	bool is_first = !reader->log->requests.count && !reader->has_header;
	size_t numbers = 0;
	for (size_t i = 0; i < fields.count; i++)
		numbers += parse_amount_of_time(fields.items[i], 1, &(uint64_t){0});
	bool is_data = numbers > 1 && numbers >= fields.count / 2;
	if (!lack) {
		reader->has_header = true;
		reader->title_fields = 0;
		if (!reader->has_given_layout)
			reader->layout = header;
	} else if (!is_comment && !(reader->has_given_layout && header.known_names > 1)) {
		if (!is_first || is_data || ++reader->title_rows > MAX_TITLE_ROWS) {
			error_destroy(lack);
			return why;
		}
		/* If rows of the same shape follow, it was a header that we do not understand. */
		bool may_be_header = !reader->has_given_layout &&
		                     (reader->separator != ' ' || header.known_names > 1);
		reader->title_fields = may_be_header ? fields.count : 0;
		reader->title_line = reader->row_line;
		error_destroy(reader->title_error);
		reader->title_error = MOVE(lack);
	}
	error_destroy(lack);
	error_destroy(why);
	return NULL;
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
	if (filled && !reader->error) {
		bool follows_title = reader->title_fields == fields.count &&
		                     layout_of_header(fields).known_names < 2;
		struct error *error = read_request(reader, fields);
		if (follows_title && !reader->has_header && reader->title_fields > 2) {
			error_destroy(error);
			error = error_new("%s; name the columns with --columns",
			                  reader->title_error->message);
			reader->row_line = reader->title_line;
		} else if (error) {
			/* A spreadsheet pads its title with empty fields. */
			fields.count = filled == 1 && items[0].length ? 1 : fields.count;
			error = read_other_row(reader, fields, error);
		}
		reader->error = error_prefix(error, "line %" PRIu64, reader->row_line);
	}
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
	     at < end && !reader->error;) {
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
		if (!reader->error && (length == MAX_LOG_LINE ||
		                       parser.entry_pos + reader->text.length >= MAX_LOG_LINE))
			reader->error = error_new(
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
	if (!reader->error && is_in_quotes)
		reader->error =
			error_new("line %" PRIu64 ": a quote is not closed", reader->row_line);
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
		SCOPED(log_reader) trial = *model;
		trial.log = &log;
		trial.separator = *separator;
		read_text(&trial, text, NULL);
		/* Failing any request, an error comes from the separator that found a header or a
		 * row. */
		uint64_t score = 4 * log.requests.count + 2 * trial.has_header +
		                 (trial.error && memchr(text.data, *separator, text.length));
		if (score > best) {
			best = score;
			chosen = *separator;
		}
	}
	return chosen;
}

static struct error *layout_of_option(const char *columns, struct log_layout *layout)
{
	struct slice names[MAX_LOG_COLUMNS];
	struct fields fields = {names, 0};
	for (struct slice rest = slice_of(columns); rest.length && fields.count < MAX_LOG_COLUMNS;)
		names[fields.count++] = slice_split(&rest, ',');
	*layout = layout_of_header(fields);
	struct error *lack = error_prefix(layout_check(layout), "--columns");
	if (lack)
		lack->is_usage = true;
	return lack;
}

struct error *request_log_read(struct input *input, const char *columns, struct request_log *log)
{
	SCOPED(log_reader)
	reader = {.log = log, .layout = usual_layout, .has_given_layout = columns};
	if (columns)
		TRY(layout_of_option(columns, &reader.layout));
	enum input_kind kind;
	TRY(input_identify(input, &kind));
	if (kind != INPUT_OTHER_TEXT && kind != INPUT_FOLDED)
		return input_wrong_kind(input, kind, "a table of requests");
	struct slice text;
	TRY(input_map(input, &text));
	if (input_damage(input))
		return error_new("%s: %s", input_name(input), input_damage(input));

	text = without_bom(text);
	reader.separator = choose_separator(&reader, text);
	read_text(&reader, text, input);
	log->has_pids = reader.layout.has_pids;
	if (!reader.error && !log->requests.count)
		reader.error = error_new("no row is a request; each needs a tid, a start and an "
		                         "end, unless a header or --columns says otherwise");
	return error_prefix(MOVE(reader.error), "%s", input_name(input));
}
