/* A distribution beside an earlier one. */
#include "base/text.h"
#include "render/distribution.h"
#include "render/table.h"

static const struct column columns[] = {
	{"figure", "FIGURE", CELL_TEXT},
	{"baseline_ns", "BASELINE", CELL_DURATION},
	{"now_ns", "NOW", CELL_DURATION},
	{NULL, "CHANGE", CELL_NUMBER},
};

/* A row for each percentile, then the maximum. */
static void fill_row(void *context, size_t row, struct cell *cells)
{
	const struct histogram *const *both = context;
	cells[0].text = row < PERCENTILE_COUNT ? percentiles[row].label : "max";
	for (int side = 0; side < 2; side++) {
		struct cell *cell = &cells[1 + side];
		cell->ns = both[side]->max_ns;
		cell->is_null =
			row < PERCENTILE_COUNT
				? !histogram_percentile(both[side], &percentiles[row], &cell->ns)
				: !both[side]->count;
	}
	cells[3].is_null = cells[1].is_null || cells[2].is_null || !cells[1].ns;
	if (!cells[3].is_null)
		cell_set_text(&cells[3],
		              format_short("%+.1f%%",
		                           100 * ((double)cells[2].ns / (double)cells[1].ns - 1)));
}

static void write_figures(FILE *out, const struct distribution *baseline,
                          const struct distribution *current, enum table_format format)
{
	const struct histogram *both[] = {&baseline->all.histogram, &current->all.histogram};
	table_write(
		out,
		&(struct table){columns, COUNT_OF(columns), PERCENTILE_COUNT + 1, fill_row, both},
		format);
}

void baseline_write_text(FILE *out, const struct distribution *baseline,
                         const struct distribution *current, size_t limit)
{
	write_figures(out, baseline, current, TABLE_TEXT);
	fputs("\nBaseline: ", out);
	distribution_write_text(out, baseline, limit);
	fputs("\nNow: ", out);
	distribution_write_text(out, current, limit);
}

void baseline_write_tsv(FILE *out, const struct distribution *baseline,
                        const struct distribution *current)
{
	write_figures(out, baseline, current, TABLE_TSV);
}
