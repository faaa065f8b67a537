/* A table whose rows are made on demand, so that millions of them cost no memory. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum cell_type {
	CELL_TEXT,      /* `text`, which may hold any bytes; the renderer makes it safe */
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
		int64_t id;
		uint64_t count;
		uint64_t ns;
	};
};

struct table {
	const struct column *columns;
	size_t column_count;
	size_t row_count;
	/* Fills a zeroed cell per column. May be called twice for a row; text lasts until the next
	 * call. */
	void (*fill_row)(void *context, size_t row, struct cell *cells);
	void *context;
};
