#include "render/table.h"

#include <inttypes.h>

#include "render/json.h"

enum { GUTTER = 2 };

void cell_set_text(struct cell *cell, struct short_text text)
{
	cell->own_text = text;
	cell->text = cell->own_text.text;
}

void cell_set_weight(struct cell *cell, signed_weight value)
{
	cell_set_text(cell, format_short("%s%s", value < 0 ? "-" : "",
	                                 format_weight(weight_magnitude(value)).text));
}

void cell_set_nanoseconds(struct cell *cell, signed_weight value, const char *unit)
{
	weight ns = weight_scale(weight_magnitude(value), unit_ns(unit), WEIGHT_ONE);
	cell_set_text(cell, format_short("%s%" PRIu64, value < 0 && ns ? "-" : "", (uint64_t)ns));
	cell->is_null = ns > UINT64_MAX;
}

static bool is_text(enum cell_type type)
{
	return type == CELL_TEXT || type == CELL_NAME;
}

static struct slice text_of(enum cell_type type, const struct cell *cell)
{
	return type == CELL_NAME ? cell->name : slice_of(cell->text);
}

static void load_row(const struct table *table, size_t row, struct cell *cells)
{
	memset(cells, 0, table->column_count * sizeof *cells);
	table->fill_row(table->context, row, cells);
}

static void append_for_people(struct buffer *out, enum cell_type type, const struct cell *cell)
{
	if (cell->is_null)
		buffer_putc(out, '-');
	else if (type == CELL_ID)
		buffer_printf(out, "%" PRId64, cell->id);
	else if (type == CELL_COUNT)
		buffer_puts(out, format_count(cell->count).text);
	else if (type == CELL_DURATION)
		buffer_puts(out, format_duration(cell->ns).text);
	else if (type == CELL_TIMESTAMP)
		buffer_puts(out, format_timestamp(cell->ns).text);
	else
		text_append_printable(out, text_of(type, cell));
}

/* Widens `widths` to fit a line, and writes it if there is an `out`. No `cells` means headings. */
static void lay_out_line(FILE *out, const struct table *table, const struct cell *cells,
                         size_t *widths)
{
	SCOPED(buffer) text = {0};
	size_t blanks = 0; /* held back, so that no line ends in them */
	for (size_t i = 0; i < table->column_count; i++) {
		const struct column *column = &table->columns[i];
		if (!column->heading)
			continue;
		buffer_truncate(&text, 0);
		if (cells)
			append_for_people(&text, column->type, &cells[i]);
		else
			buffer_puts(&text, column->heading);

		size_t width = text_width(buffer_slice(&text));
		widths[i] = MAX(widths[i], width);
		size_t padding = widths[i] - width, before = is_text(column->type) ? 0 : padding;
		blanks += before;
		if (out && text.length) {
			fprintf(out, "%*s%s", (int)blanks, "", text.data);
			blanks = 0;
		}
		blanks += padding - before + GUTTER;
	}
	if (out)
		fputc('\n', out);
}

static void lay_out_lines(FILE *out, const struct table *table, struct cell *cells, size_t *widths)
{
	lay_out_line(out, table, NULL, widths);
	for (size_t row = 0; row < table->row_count; row++) {
		load_row(table, row, cells);
		lay_out_line(out, table, cells, widths);
	}
}

static void write_text(FILE *out, const struct table *table, struct cell *cells)
{
	AUTO_FREE size_t *widths = NEW_ARRAY(size_t, table->column_count);
	lay_out_lines(NULL, table, cells, widths);
	lay_out_lines(out, table, cells, widths);
}

/* A spreadsheet takes these as the start of a formula, or of a quoted field that may hide one. */
static bool needs_text_mark(struct slice text)
{
	while (slice_starts_with(text, " "))
		text = slice_from(text, 1);
	return text.length && text.data[0] && strchr("=+-@\"", text.data[0]);
}

static void append_tsv(struct buffer *out, enum cell_type type, const struct cell *cell)
{
	if (cell->is_null)
		return;
	if (is_text(type) && needs_text_mark(text_of(type, cell)))
		buffer_putc(out, '\'');
	if (is_text(type) || type == CELL_NUMBER)
		text_append_printable(out, text_of(type, cell));
	else if (type == CELL_ID)
		buffer_printf(out, "%" PRId64, cell->id);
	else
		buffer_printf(out, "%" PRIu64, cell->count);
}

/* No `cells` means the header. */
static void write_tsv_line(FILE *out, const struct table *table, const struct cell *cells,
                           struct buffer *line)
{
	buffer_truncate(line, 0);
	for (size_t i = 0; i < table->column_count; i++) {
		const struct column *column = &table->columns[i];
		if (!column->key)
			continue;
		if (cells)
			append_tsv(line, column->type, &cells[i]);
		else
			buffer_puts(line, column->key);
		buffer_putc(line, '\t');
	}
	buffer_truncate(line, line->length - 1);
	fprintf(out, "%s\n", buffer_string(line));
}

static void write_tsv(FILE *out, const struct table *table, struct cell *cells)
{
	SCOPED(buffer) line = {0};
	write_tsv_line(out, table, NULL, &line);
	for (size_t row = 0; row < table->row_count; row++) {
		load_row(table, row, cells);
		write_tsv_line(out, table, cells, &line);
	}
}

static struct json_object *json_cell(enum cell_type type, const struct cell *cell)
{
	if (cell->is_null)
		return NULL;
	if (type == CELL_TEXT)
		return json_text(cell->text);
	if (type == CELL_NAME)
		return json_slice(cell->name);
	if (type == CELL_NUMBER)
		return json_object_new_double_s(strtod(cell->text, NULL), cell->text);
	return type == CELL_ID ? json_object_new_int64(cell->id)
	                       : json_object_new_uint64(cell->count);
}

static void write_json(FILE *out, const struct table *table, struct cell *cells)
{
	fputc('[', out);
	for (size_t row = 0; row < table->row_count; row++) {
		load_row(table, row, cells);
		struct json_object *object = json_object_new_object();
		for (size_t i = 0; i < table->column_count; i++)
			if (table->columns[i].key)
				json_set(object, table->columns[i].key,
				         json_cell(table->columns[i].type, &cells[i]));
		fputs(row ? ",\n" : "\n", out);
		json_write_item(out, object);
	}
	fputs("\n]\n", out);
}

void table_write(FILE *out, const struct table *table, enum table_format format)
{
	AUTO_FREE struct cell *cells = NEW_ARRAY(struct cell, table->column_count);
	if (format == TABLE_TEXT)
		write_text(out, table, cells);
	else if (format == TABLE_TSV)
		write_tsv(out, table, cells);
	else
		write_json(out, table, cells);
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
