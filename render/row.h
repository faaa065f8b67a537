/* Tables whose one function gives each cell together with its column. */
#pragma once

#include "base/arena.h"
#include "base/vec.h"
#include "base/weight.h"
#include "render/table.h"

struct row {
	bool is_for_people;
	VEC(struct column) columns;
	VEC(struct cell) cells;
	struct arena texts;
};

/* `name` is the key or the heading, and must last. Text is copied. */
void row_text(struct row *row, const char *name, struct slice text);
void row_number(struct row *row, const char *name, const char *number);

/* Readable for people, else exact. */
void row_amount(struct row *row, const char *name, weight value, const char *unit);

/* Adds nothing unless `unit` is one of time. */
void row_nanoseconds(struct row *row, const char *name, signed_weight value, const char *unit);

/* Adds the same columns for every row. Index 0 is asked for even in an empty table. */
typedef void row_maker(struct row *row, const void *context, size_t index);

void rows_write(FILE *out, enum table_format format, row_maker *make, const void *context,
                size_t count);

/* Tells people how many rows the limit cut off, if any. */
void write_omitted(FILE *out, size_t count, size_t limit);

/* A line of any bytes, made printable. */
void write_text_line(FILE *out, struct slice text);
