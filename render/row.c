#include "row.h"

#include <inttypes.h>

static void add_cell(struct row *row, const char *name, enum cell_type type, struct slice text)
{
	vec_push(&row->columns, (struct column){name, name, type});
	vec_push(&row->cells, (struct cell){.text = arena_copy(&row->texts, text)});
}

void row_text(struct row *row, const char *name, struct slice text)
{
	/* A cell ends at a NUL, which a name may contain. */
	SCOPED(buffer) printable = {0};
	text_append_printable(&printable, text);
	add_cell(row, name, CELL_TEXT, buffer_slice(&printable));
}

void row_number(struct row *row, const char *name, const char *number)
{
	add_cell(row, name, CELL_NUMBER, slice_of(number));
}

void row_amount(struct row *row, const char *name, weight value, const char *unit)
{
	struct short_text number =
		row->is_for_people ? format_amount(value, unit) : format_weight(value);
	row_number(row, name, number.text);
}

void row_nanoseconds(struct row *row, const char *name, signed_weight value, const char *unit)
{
	if (!unit_ns(unit))
		return;
	weight ns = weight_scale(weight_magnitude(value), unit_ns(unit), WEIGHT_ONE);
	row_number(row, name,
	           format_short("%s%" PRIu64, value < 0 && ns ? "-" : "", (uint64_t)ns).text);
	row->cells.items[row->cells.count - 1].is_null = ns > UINT64_MAX;
}

static void row_deinit(struct row *row)
{
	vec_deinit(&row->columns);
	vec_deinit(&row->cells);
	arena_deinit(&row->texts);
}

struct rows {
	row_maker *make;
	const void *context;
	struct row *current;
};

static void fill_row(void *context, size_t index, struct cell *cells)
{
	struct rows *rows = context;
	struct row *row = rows->current;
	row->columns.count = row->cells.count = 0;
	arena_deinit(&row->texts);
	rows->make(row, rows->context, index);
	memcpy(cells, row->cells.items, row->cells.count * sizeof *cells);
}

void rows_write(FILE *out, enum table_format format, row_maker *make, const void *context,
                size_t count)
{
	SCOPED(row) first = {.is_for_people = format == TABLE_TEXT};
	SCOPED(row) current = {.is_for_people = format == TABLE_TEXT};
	make(&first, context, 0);
	struct rows rows = {make, context, &current};
	struct table table = {first.columns.items, first.columns.count, count, fill_row, &rows};
	table_write(out, &table, format);
}

void write_omitted(FILE *out, size_t count, size_t limit)
{
	if (count > limit)
		fprintf(out, "... and %s more; --limit 0 shows all\n",
		        format_count(count - limit).text);
}

void write_text_line(FILE *out, struct slice text)
{
	SCOPED(buffer) printable = {0};
	text_append_printable(&printable, text);
	fprintf(out, "%s\n", buffer_string(&printable));
}
