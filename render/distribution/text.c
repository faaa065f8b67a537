/* The table of percentiles, as text or TSV, and the terminal's bars. */
#include <ctype.h>
#include <math.h>

#include "bins.h"
#include "model/event.h"
#include "render/distribution.h"
#include "render/table.h"
#include "wording.h"

enum { BAR_WIDTH = 40, EIGHTHS = 8 };

enum {
	KEY,
	COMM,
	COUNT,
	FIRST_PERCENTILE,
	MAXIMUM = FIRST_PERCENTILE + PERCENTILE_COUNT,
	TOTAL,
	CENSORED,
	WORST_START,
	WORST_TID,
	WORST_COMM,
	WORST_HOST,
	COLUMN_COUNT,
};

struct group_rows {
	const struct distribution *distribution;
	bool shortens_keys;
	struct buffer key;
};

/* Any row past the groups is their sum. */
static void fill_row(void *context, size_t row, struct cell *cells)
{
	struct group_rows *rows = context;
	const struct distribution *distribution = rows->distribution;
	const struct group *group = row < distribution->groups.count
	                                    ? &distribution->groups.items[row]
	                                    : &distribution->all;
	const struct histogram *histogram = &group->histogram;
	const struct incident *worst = &group->worst;
	bool is_empty = !histogram->count;

	cells[KEY].text = group->key ?: "all";
	if (rows->shortens_keys && group->key) {
		buffer_truncate(&rows->key, 0);
		describe_group(&rows->key, distribution->by, group);
		cells[KEY].text = buffer_string(&rows->key);
	}
	cells[COMM].text = group->comm ?: "";
	cells[COUNT].count = histogram->count;
	for (size_t i = 0; i < PERCENTILE_COUNT; i++) {
		struct cell *cell = &cells[FIRST_PERCENTILE + i];
		cell->is_null = !histogram_percentile(histogram, &percentiles[i], &cell->ns);
	}
	cells[MAXIMUM] = (struct cell){is_empty, .ns = histogram->max_ns};
	cells[TOTAL].ns = histogram->total_ns;
	cells[CENSORED].count = group->censored;
	cells[WORST_START] = (struct cell){is_empty, .ns = worst->start_ns};
	cells[WORST_TID] = (struct cell){is_empty || worst->tid == UNKNOWN_ID, .id = worst->tid};
	cells[WORST_COMM] = (struct cell){!worst->comm, .text = worst->comm};
	cells[WORST_HOST] = (struct cell){!worst->host, .text = worst->host};
}

static struct short_text in_capitals(const char *word)
{
	struct short_text capitals = format_short("%s", word);
	for (char *letter = capitals.text; *letter; letter++)
		*letter = (char)toupper(*letter);
	return capitals;
}

static void write_table(FILE *out, const struct distribution *distribution,
                        enum table_format format)
{
	enum grouping by = distribution->by;
	struct column columns[COLUMN_COUNT] = {
		[KEY] = {"key", by == BY_NONE ? NULL : grouping_names[by], CELL_TEXT},
		[COMM] = {"comm", by == BY_TID ? "comm" : NULL, CELL_TEXT},
		[COUNT] = {"count", "count", CELL_COUNT},
		[MAXIMUM] = {"max_ns", "max", CELL_DURATION},
		[TOTAL] = {"total_ns", "total", CELL_DURATION},
		[CENSORED] = {"censored", distribution->all.censored ? "censored" : NULL,
	                      CELL_COUNT},
		[WORST_START] = {"worst_start_ns", NULL, CELL_TIMESTAMP},
		[WORST_TID] = {"worst_tid", NULL, CELL_ID},
		[WORST_COMM] = {"worst_comm", NULL, CELL_TEXT},
		[WORST_HOST] = {"worst_host", NULL, CELL_TEXT},
	};
	for (size_t i = 0; i < PERCENTILE_COUNT; i++)
		columns[FIRST_PERCENTILE + i] =
			(struct column){percentiles[i].key, percentiles[i].label, CELL_DURATION};
	struct short_text headings[COLUMN_COUNT];
	for (size_t i = 0; i < COLUMN_COUNT; i++) {
		if (!columns[i].heading)
			continue;
		headings[i] = in_capitals(columns[i].heading);
		columns[i].heading = headings[i].text;
	}

	size_t count = distribution->groups.count;
	struct group_rows rows = {distribution,
	                          .shortens_keys = by == BY_CGROUP && format == TABLE_TEXT};
	struct table table = {
		.columns = columns,
		.column_count = COLUMN_COUNT,
		.row_count = count + (format == TABLE_TEXT && count > 1),
		.fill_row = fill_row,
		.context = &rows,
	};
	table_write(out, &table, format);
	buffer_deinit(&rows.key);
}

void distribution_write_tsv(FILE *out, const struct distribution *distribution)
{
	write_table(out, distribution, TABLE_TSV);
}

/* Even one value in a million gets a sliver, since the tail is what matters. */
static void write_bar(FILE *out, double share)
{
	static const char *const blocks[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█"};
	unsigned left = (unsigned)ceil(share * BAR_WIDTH * EIGHTHS);
	if (left)
		fputs("  ", out);
	for (; left; left -= MIN(left, EIGHTHS))
		fputs(blocks[MIN(left, EIGHTHS)], out);
	fputc('\n', out);
}

static void write_bound(FILE *out, uint64_t ns)
{
	struct short_text bound = format_round_duration(ns);
	fprintf(out, "%*s%s", 8 - (int)text_width(slice_of(bound.text)), "", bound.text);
}

static void write_bars(FILE *out, const struct histogram *histogram)
{
	static const struct bin_scale scale = {NS_PER_US, 3, {10, 20, 50}};
	struct bins bins = bins_of(histogram, &scale);
	int count_width = (int)strlen(format_count(bins.tallest).text);
	for (unsigned bin = bins.first; bin < bins.end; bin++) {
		uint64_t count = bins.counts[bin];
		write_bound(out, bin_low(&scale, bin));
		fputs(" to", out);
		write_bound(out, bin_low(&scale, bin + 1));
		fprintf(out, "  %*s %6s", count_width, format_count(count).text,
		        format_share(count, histogram->count).text);
		write_bar(out, (double)count / bins.tallest);
	}
}

static void write_summary(FILE *out, const struct distribution *distribution)
{
	write_table(out, distribution, TABLE_TEXT);
	SCOPED(buffer) worst = {0};
	SCOPED(buffer) censored = {0};
	describe_worst(&worst, &distribution->all);
	describe_censored(&censored, &distribution->all);
	fputc('\n', out);
	if (worst.length)
		fprintf(out, "%s\n", worst.data);
	if (censored.length)
		fprintf(out, "%s\n", censored.data);

	/* The smallest group is the first to have a percentile withheld. */
	uint64_t fewest = UINT64_MAX;
	VEC_EACH (group, &distribution->groups)
		fewest = MIN(fewest, group->histogram.count);
	if (fewest < percentiles[PERCENTILE_COUNT - 1].one_in)
		fputs("A percentile shown as - has too few values to rest on.\n", out);
}

static void write_group(FILE *out, const struct distribution *distribution,
                        const struct group *group)
{
	SCOPED(buffer) heading = {0};
	if (distribution->groups.count > 1) {
		describe_group(&heading, distribution->by, group);
		buffer_puts(&heading, ". ");
		describe_worst(&heading, group);
		buffer_putc(&heading, '\n');
	}
	fprintf(out, "\n%s", buffer_string(&heading));
	write_bars(out, &group->histogram);
}

void distribution_write_text(FILE *out, const struct distribution *distribution, size_t limit)
{
	fprintf(out, "%s, %s\n\n", quantity_title(distribution->of),
	        quantity_definition(distribution->of));
	if (!distribution->groups.count) {
		fputs("There was none.\n", out);
		return;
	}
	write_summary(out, distribution);

	size_t drawable = 0;
	VEC_EACH (group, &distribution->groups)
		if (group->histogram.count && drawable++ < limit)
			write_group(out, distribution, group);
	if (drawable > limit)
		fprintf(out, "\nBars for %s more: --limit 0 draws them all.\n",
		        format_count(drawable - limit).text);
}
