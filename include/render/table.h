/* Tables as text, TSV or JSON. Rows are made on demand, so that millions of them cost no memory. */
#pragma once

#include <stdio.h>

#include "base/weight.h"

/* In the order of the option's argument, "text|tsv|json". */
enum table_format { TABLE_TEXT, TABLE_TSV, TABLE_JSON };

enum cell_type {
	CELL_TEXT,      /* `text`, which may hold any bytes; the writer makes it safe */
	CELL_NAME,      /* `name`: the same, as a slice, since a frame's name may hold a NUL */
	CELL_ID,        /* `id` */
	CELL_COUNT,     /* `count`; grouped in thousands for people */
	CELL_DURATION,  /* `ns`; in readable units for people */
	CELL_TIMESTAMP, /* `ns`; in perf's seconds for people */
	CELL_NUMBER,    /* `text`, a number that the caller formatted; unquoted in JSON */
};

struct column {
	const char *key;     /* in TSV and JSON; NULL leaves the column out of them */
	const char *heading; /* in text; NULL leaves the column out of it */
	enum cell_type type;
};

struct cell {
	bool is_null; /* "-" in text, empty in TSV, null in JSON */
	union {
		const char *text;
		struct slice name;
		int64_t id;
		uint64_t count;
		uint64_t ns;
	};
	struct short_text own_text; /* see cell_set_text() */
};

struct table {
	const struct column *columns;
	size_t column_count;
	size_t row_count;
	/* Fills a zeroed cell per column. May be called twice for a row; text must last until the
	 * next call. */
	void (*fill_row)(void *context, size_t row, struct cell *cells);
	void *context;
};

/* JSON is an array with an object per row. */
void table_write(FILE *out, const struct table *table, enum table_format format);

/* Fills a CELL_TEXT or CELL_NUMBER with a copy of `text`. */
void cell_set_text(struct cell *cell, struct short_text text);

/* These fill a CELL_NUMBER: exactly, and as nanoseconds of a `unit` of time (null past 2^64). */
void cell_set_weight(struct cell *cell, signed_weight value);
void cell_set_nanoseconds(struct cell *cell, signed_weight value, const char *unit);

/* Tells people how many rows the limit cut off, if any. */
void write_omitted(FILE *out, size_t count, size_t limit);

/* A line of any bytes, made printable. */
void write_text_line(FILE *out, struct slice text);
