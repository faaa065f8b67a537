/* Makes requests of rows of fields, whatever the log's format, and counts what is no request. */
#pragma once

#include "columns.h"
#include "parsers/request_log.h"

/* Zero it, and set the first two members. */
struct log_rows {
	struct request_log *log;
	const char *renames; /* the user's, for layout_rename(); or NULL */

	struct error *error;     /* it ends the reading */
	uint64_t failed;         /* the skipped lines that speak against the format */
	struct error *first_bad; /* why the first of those failed */
	bool is_recognised;      /* a header, or a line in a known format, was found */

	/* Private. */
	size_t shortest_tail; /* see is_cut_short() */
	bool has_subsecond_time, has_short_request;
};

void log_rows_deinit(struct log_rows *rows);

struct log_row {
	const struct log_layout *layout;
	struct fields fields;
	struct slice label; /* may be empty */
	uint64_t line;
	bool is_unfinished;    /* the input ends in its last field */
	bool commas_may_group; /* even in seconds, as they are not a decimal mark here */
};

/* Returns why the row is no request. A fault that skipping would hide sets `rows->error` instead.
 */
struct error *log_rows_add(struct log_rows *rows, const struct log_row *row);

/* Takes over `why`. It is NULL for a line that is half-written, or is the server's other news. */
void log_rows_skip(struct log_rows *rows, uint64_t line, struct error *why);

/* Gives the verdict on the whole log. */
struct error *log_rows_finish(struct log_rows *rows);

/* The two readers. With `input`, of which `text` is a part, they release what they have read. */

/* `given` may be NULL. */
void read_log_table(struct log_rows *rows, const struct log_layout *given, struct slice text,
                    struct input *input);

/* Lines in the pattern, or if that is NULL, in any of formats.h's, in JSON or in key=value pairs.
 */
void read_log_lines(struct log_rows *rows, const char *pattern, struct slice text,
                    struct input *input);
