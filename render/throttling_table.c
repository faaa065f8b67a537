#include "base/text.h"
#include "render/cpu_phrases.h"
#include "render/state_tables.h"

enum {
	COLUMN_NAME,
	COLUMN_CGROUP,
	COLUMN_COMM,
	COLUMN_PID,
	COLUMN_CPU,
	COLUMN_TIME,
	COLUMN_PERIODS,
	COLUMN_PERIOD,
	COLUMN_EVIDENCE
};

static const struct column columns[] = {
	[COLUMN_NAME] = {NULL, "THROTTLED", CELL_TEXT},
	[COLUMN_CGROUP] = {"cgroup", NULL, CELL_TEXT},
	[COLUMN_COMM] = {"comm", NULL, CELL_TEXT},
	[COLUMN_PID] = {"pid", NULL, CELL_ID},
	[COLUMN_CPU] = {"cpu", "CPU", CELL_ID},
	[COLUMN_TIME] = {"throttled_ns", "FOR", CELL_DURATION},
	[COLUMN_PERIODS] = {"periods", "PERIODS", CELL_COUNT},
	[COLUMN_PERIOD] = {"period_ns", "PERIOD", CELL_DURATION},
	[COLUMN_EVIDENCE] = {"evidence", "EVIDENCE", CELL_TEXT},
};

struct throttling_rows {
	const struct throttlings *throttlings;
	struct buffer name;
};

static void fill_row(void *context, size_t row, struct cell *cells)
{
	struct throttling_rows *rows = context;
	const struct throttling *throttling = &rows->throttlings->list.items[row];
	buffer_truncate(&rows->name, 0);
	if (throttling->cgroup)
		append_cgroup(&rows->name, throttling->cgroup);
	else
		buffer_printf(&rows->name, "%s (pid %d)", throttling->comm, throttling->pid);
	cells[COLUMN_NAME].text = buffer_string(&rows->name);
	cells[COLUMN_CGROUP] =
		(struct cell){.is_null = !throttling->cgroup, .text = throttling->cgroup};
	cells[COLUMN_COMM].text = throttling->comm;
	cells[COLUMN_PID] =
		(struct cell){.is_null = throttling->pid == UNKNOWN_ID, .id = throttling->pid};
	cells[COLUMN_CPU].id = throttling->cpu;
	cells[COLUMN_TIME].ns = throttling->ns;
	cells[COLUMN_PERIODS].count = throttling->periods;
	cells[COLUMN_PERIOD] =
		(struct cell){.is_null = !throttling->period_ns, .ns = throttling->period_ns};
	cells[COLUMN_EVIDENCE].text = throttle_evidence_name(throttling->evidence);
}

void throttling_table_write(FILE *out, const struct throttlings *throttlings,
                            enum table_format format)
{
	struct throttling_rows rows = {.throttlings = throttlings};
	table_write(out,
	            &(struct table){columns, COUNT_OF(columns), throttlings->list.count, fill_row,
	                            &rows},
	            format);
	buffer_deinit(&rows.name);
}
