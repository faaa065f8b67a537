#include "rows.h"

#include <inttypes.h>

#include "model/event.h"
#include "parsers/words.h"
#include "times.h"

enum {
	SHOWN_BYTES = 40,
	HOPELESS_LINES = 100 * 1000, /* if so many fail, and fewer do not, the rest is not read */
	ENOUGH_ROWS = 3,             /* to know how a log spells its times */
};

/* An error of a second in its time would make nonsense of a request shorter than this. */
#define SHORT_REQUEST (10 * NS_PER_S)

void log_rows_deinit(struct log_rows *rows)
{
	error_destroy(rows->error);
	error_destroy(rows->first_bad);
}

static struct error *bad_field(struct slice field, const char *expected)
{
	field.length = MIN(field.length, SHOWN_BYTES);
	return error_new("'%.*s' is not %s", SLICE_ARGS(field), expected);
}

/* A data frame with a gap in the column writes its whole numbers as 307.0. */
static struct error *read_id(struct slice field, int32_t *id)
{
	struct slice digits = field;
	uint64_t number;
	take_suffix(&digits, ".0");
	if (!parse_decimal(digits, &number) || number > INT32_MAX)
		return bad_field(field, "a thread's id");
	*id = (int32_t)number;
	return NULL;
}

static void stop(struct log_rows *rows, const struct log_row *row, struct error *error)
{
	error_destroy(rows->error);
	rows->error = error_prefix(error, "line %" PRIu64, row->line);
}

static struct error *read_time(struct log_rows *rows, const struct log_row *row,
                               enum log_column column, uint64_t *ns)
{
	struct column_place at = row->layout->of[column];
	struct slice field = row->fields.items[at.place];
	if (column != LOG_DURATION && looks_like_date(field))
		return parse_date(field, ns, &rows->log->lacks_zone)
		               ? NULL
		               : bad_field(field, "a time such as 2026-12-25T19:38:22.125Z; for a "
		                                  "zone's name, set TZ");
	uint64_t unit = at.unit_ns ?: NS_PER_S;
	const char *comma = memchr(field.data, ',', field.length);
	/* To skip such rows would be to lose the slowest requests. */
	if (comma && slice_end(field) - comma == strlen(",000") && field.data[0] != '0' &&
	    consists_of(field, "0123456789,") && (row->commas_may_group || unit != NS_PER_S))
		stop(rows, row,
		     bad_field(field, "clear: its comma may mark thousands or decimals"));
	if (parse_amount_of_time(field, unit, ns) ||
	    (column != LOG_DURATION && !at.unit_ns && parse_unix_time(field, ns)))
		return NULL;
	return bad_field(field, column == LOG_DURATION
	                                ? "a duration"
	                                : "a time in seconds; name any other unit after it, or in "
	                                  "the header, as in start_ms");
}

/* A half-written time lacks some of the decimals, or the unit, that it had in every earlier row. */
static bool is_cut_short(struct log_rows *rows, const struct log_row *row, struct slice time)
{
	size_t digits = 0;
	while (digits < time.length && is_digit(time.data[digits]))
		digits++;
	size_t tail = time.length - digits, earlier = rows->log->requests.count;
	if (row->is_unfinished)
		return earlier >= ENOUGH_ROWS && tail < rows->shortest_tail;
	rows->shortest_tail = earlier ? MIN(tail, rows->shortest_tail) : tail;
	return false;
}

static struct error *read_times(struct log_rows *rows, const struct log_row *row,
                                struct logged_request *request)
{
	const struct log_layout *layout = row->layout;
	uint64_t times[LOG_COLUMN_COUNT] = {0};
	bool has_both_ends = layout_has(layout, LOG_START) && layout_has(layout, LOG_END);
	for (int column = LOG_START; column <= (has_both_ends ? LOG_END : LOG_DURATION); column++) {
		int place = layout->of[column].place;
		if (place < 0)
			continue;
		TRY(read_time(rows, row, column, &times[column]));
		if ((size_t)place + 1 == row->fields.count &&
		    is_cut_short(rows, row, row->fields.items[place]))
			return bad_field(row->fields.items[place], "whole");
	}
	request->start = times[LOG_START];
	request->end = times[LOG_END];
	if (!layout_has(layout, LOG_END) &&
	    __builtin_add_overflow(request->start, times[LOG_DURATION], &request->end))
		return error_new("the duration is too long");
	if (!layout_has(layout, LOG_START))
		request->start = request->end - MIN(request->end, times[LOG_DURATION]);
	if (request->end < request->start)
		return error_new("the request ends before it starts; if that column is a duration, "
		                 "say so with a header or --columns");
	if (request->start < EARLIEST_WALL_TIME && request->end >= EARLIEST_WALL_TIME)
		return error_new("the start and the end are on different clocks");
	rows->has_subsecond_time = rows->has_subsecond_time || request->end < EARLIEST_WALL_TIME ||
	                           times[LOG_START] % NS_PER_S || times[LOG_END] % NS_PER_S;
	rows->has_short_request |= request->end - request->start < SHORT_REQUEST;
	return NULL;
}

struct error *log_rows_add(struct log_rows *rows, const struct log_row *row)
{
	struct request_log *log = rows->log;
	const struct column_place *columns = row->layout->of;
	int needed = 0;
	for (int column = 0; column < LOG_LABEL; column++)
		needed = MAX(needed, columns[column].place + 1);
	if (needed > (int)row->fields.count)
		return error_new("the row has %zu fields, and needs %d", row->fields.count, needed);

	struct logged_request request = {.id = UNKNOWN_ID};
	if (layout_has(row->layout, LOG_ID))
		TRY(read_id(row->fields.items[columns[LOG_ID].place], &request.id));
	TRY(read_times(rows, row, &request));
	if (log->requests.count == MAX_LOG_ROWS)
		stop(rows, row,
		     error_new("the log has over %s rows", format_count(MAX_LOG_ROWS).text));
	request.label = row->label.length ? intern(&log->labels, row->label) : NO_ID;
	vec_push(&log->requests, request);
	log->has_ids |= request.id != UNKNOWN_ID;
	log->has_pids |= columns[LOG_ID].is_process;
	return NULL;
}

static struct error *refusal(struct log_rows *rows)
{
	return error_new("%s; %s of %s rows are no request", rows->first_bad->message,
	                 format_count(rows->failed).text,
	                 format_count(rows->failed + rows->log->requests.count).text);
}

void log_rows_skip(struct log_rows *rows, uint64_t line, struct error *why)
{
	struct request_log *log = rows->log;
	log->first_skipped_line = log->first_skipped_line ?: line;
	log->skipped++;
	rows->failed += why != NULL;
	if (rows->first_bad)
		error_destroy(why);
	else
		rows->first_bad = error_prefix(why, "line %" PRIu64, line);
	if (rows->failed >= MAX(HOPELESS_LINES, log->requests.count) && !rows->error)
		rows->error = refusal(rows);
}

struct error *log_rows_finish(struct log_rows *rows)
{
	struct request_log *log = rows->log;
	TRY(MOVE(rows->error));
	if (rows->first_bad && rows->failed >= log->requests.count)
		return refusal(rows);
	if (!log->requests.count)
		return error_new("no row is a request; each needs two of a start, an end and a "
		                 "duration, under "
		                 "a name that request-report(1) lists or that --columns gives");
	if (!rows->has_subsecond_time && rows->has_short_request &&
	    log->requests.count >= ENOUGH_ROWS)
		return error_new(
			"its times are whole seconds, too coarse to find a request in a capture; "
			"log milliseconds, as with nginx's $msec or PostgreSQL's %%m");
	if (rows->first_bad)
		log->first_failure = string_copy(slice_of(rows->first_bad->message));
	return NULL;
}
