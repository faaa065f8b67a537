#include "base/text.h"
#include "render/state_tables.h"

enum { BAR_WIDTH = 16, MAX_SILENT_ROWS = 20, SCREEN_ROWS = 30, MAX_NAME_ROWS = 12 };

/* The share of its span that a thread must spend runnable to be called short of CPU. */
#define SHORTAGE 0.2

enum {
	COLUMN_THREAD,
	COLUMN_THREAD_COUNT,
	COLUMN_PID,
	COLUMN_TID,
	COLUMN_COMM,
	COLUMN_SPAN,
	COLUMN_FIRST_STATE,
	COLUMN_VOLUNTARY = COLUMN_FIRST_STATE + STATE_COUNT,
	COLUMN_INVOLUNTARY,
	COLUMN_GLOBAL_TID,
	COLUMN_BAR,
	COLUMN_VERDICT,
	COLUMN_END,
};

static const struct column all_columns[COLUMN_END] = {
	[COLUMN_THREAD] = {NULL, "THREAD", CELL_TEXT},
	[COLUMN_THREAD_COUNT] = {NULL, NULL, CELL_COUNT},
	[COLUMN_PID] = {"pid", "PID", CELL_ID},
	[COLUMN_TID] = {"tid", "TID", CELL_ID},
	[COLUMN_COMM] = {"comm", NULL, CELL_TEXT},
	[COLUMN_SPAN] = {"span_ns", "WALL", CELL_DURATION},
	[COLUMN_FIRST_STATE + STATE_RUNNING] = {"running_ns", "RUNNING", CELL_DURATION},
	[COLUMN_FIRST_STATE + STATE_WOKEN] = {"woken_ns", "WOKEN", CELL_DURATION},
	[COLUMN_FIRST_STATE + STATE_PREEMPTED] = {"preempted_ns", "PREEMPTED", CELL_DURATION},
	[COLUMN_FIRST_STATE + STATE_BLOCKED] = {"blocked_ns", "BLOCKED", CELL_DURATION},
	[COLUMN_FIRST_STATE + STATE_UNSPLIT] = {"unsplit_ns", "UNSPLIT", CELL_DURATION},
	[COLUMN_FIRST_STATE + STATE_UNCERTAIN] = {"uncertain_ns", "UNCERTAIN", CELL_DURATION},
	[COLUMN_VOLUNTARY] = {"voluntary", NULL, CELL_COUNT},
	[COLUMN_INVOLUNTARY] = {"involuntary", NULL, CELL_COUNT},
	[COLUMN_GLOBAL_TID] = {"global_tid", NULL, CELL_ID},
	[COLUMN_BAR] = {NULL, "DIVISION", CELL_TEXT},
	[COLUMN_VERDICT] = {NULL, "VERDICT", CELL_TEXT},
};

static const char *const glyphs[STATE_COUNT] = {
	[STATE_RUNNING] = "█", [STATE_WOKEN] = "▒",   [STATE_PREEMPTED] = "▒",
	[STATE_BLOCKED] = "·", [STATE_UNSPLIT] = "~", [STATE_UNCERTAIN] = "?",
};

struct thread_rows {
	const struct thread_summary *summaries;
	bool is_text;
	struct buffer bar;
};

static void thread_rows_deinit(struct thread_rows *rows)
{
	buffer_deinit(&rows->bar);
}

static const char *draw_bar(struct buffer *bar, const uint64_t *ns)
{
	buffer_truncate(bar, 0);
	double span = (double)states_sum(ns), so_far = 0;
	int drawn = 0;
	for (int state = 0; span > 0 && state < STATE_COUNT; state++)
		for (so_far += (double)ns[state]; drawn + 0.5 <= BAR_WIDTH * so_far / span; drawn++)
			buffer_puts(bar, glyphs[state]);
	return buffer_string(bar);
}

static const char *verdict(const uint64_t *ns)
{
	uint64_t span = states_sum(ns);
	if (!span)
		return "silent";
	if ((double)states_runnable(ns) >= SHORTAGE * (double)span)
		return "short of CPU";
	if (ns[STATE_RUNNING] >= span - span / 2)
		return "busy";
	if (ns[STATE_BLOCKED] >= MAX(ns[STATE_UNSPLIT], ns[STATE_UNCERTAIN]))
		return "waiting";
	return ns[STATE_UNSPLIT] >= ns[STATE_UNCERTAIN] ? "off CPU" : "unclear";
}

static void fill_row(void *context, size_t row, struct cell *cells)
{
	struct thread_rows *rows = context;
	const struct thread_summary *thread = &rows->summaries[row];
	cells[COLUMN_THREAD].text = cells[COLUMN_COMM].text = thread->comm;
	cells[COLUMN_THREAD_COUNT].count = thread->thread_count;
	cells[COLUMN_PID].id = thread->pid;
	cells[COLUMN_TID].id = thread->tid;
	cells[COLUMN_GLOBAL_TID].id = thread->global_tid;
	cells[COLUMN_SPAN].ns = states_sum(thread->ns);
	for (int state = 0; state < STATE_COUNT; state++)
		cells[COLUMN_FIRST_STATE + state] = (struct cell){
			.is_null = rows->is_text && !thread->ns[state], .ns = thread->ns[state]};
	cells[COLUMN_VOLUNTARY].count = thread->voluntary;
	cells[COLUMN_INVOLUNTARY].count = thread->involuntary;
	if (rows->is_text) {
		cells[COLUMN_PID].is_null = thread->pid <= 0;
		cells[COLUMN_TID].is_null = thread->tid <= 0;
		cells[COLUMN_BAR].text = draw_bar(&rows->bar, thread->ns);
		cells[COLUMN_VERDICT].text = verdict(thread->ns);
	}
}

/* A build or a pool scrolls by in rows that look alike. Their sums stay on the screen. */
static void write_sums_by_name(FILE *out, const struct thread_summaries *summaries, size_t shown,
                               struct column *columns)
{
	SCOPED(thread_summaries) sums = {0};
	thread_summaries_sum_by_name(summaries, &sums);
	if (shown <= SCREEN_ROWS || !sums.list.count || 2 * sums.list.count > shown)
		return;
	columns[COLUMN_THREAD].heading = "BY NAME";
	columns[COLUMN_THREAD_COUNT].heading = "THREADS";
	columns[COLUMN_PID].heading = columns[COLUMN_TID].heading =
		columns[COLUMN_GLOBAL_TID].heading = NULL;
	SCOPED(thread_rows) rows = {.summaries = sums.list.items, .is_text = true};
	size_t count = MIN(sums.list.count, MAX_NAME_ROWS);
	fputc('\n', out);
	table_write(out, &(struct table){columns, COLUMN_END, count, fill_row, &rows}, TABLE_TEXT);
	if (count < sums.list.count)
		fprintf(out, "... and %s more\n", format_count(sums.list.count - count).text);
}

static void write_legend(FILE *out, const uint64_t *totals, size_t hidden)
{
	static const struct {
		enum thread_state state;
		const char *label;
	} entries[] = {
		{STATE_RUNNING, "running"},     {STATE_WOKEN, "runnable (woken or preempted)"},
		{STATE_BLOCKED, "blocked"},     {STATE_UNSPLIT, "unsplit (blocked or runnable)"},
		{STATE_UNCERTAIN, "uncertain"},
	};
	const char *gap = "\n";
	for (size_t i = 0; i < COUNT_OF(entries); i++) {
		enum thread_state state = entries[i].state;
		uint64_t ns = state == STATE_WOKEN ? states_runnable(totals) : totals[state];
		if (!ns)
			continue;
		fprintf(out, "%s%s %s %s", gap, glyphs[state], entries[i].label,
		        format_duration(ns).text);
		gap = "   ";
	}
	if (states_sum(totals))
		fputc('\n', out);
	if (hidden)
		fprintf(out, "%s more threads were silent throughout; --format tsv lists them.\n",
		        format_count(hidden).text);
}

void thread_table_write(FILE *out, const struct thread_summaries *summaries,
                        enum table_format format)
{
	uint64_t totals[STATE_COUNT] = {0};
	size_t silent = 0;
	bool has_other_ids = false;
	VEC_EACH (thread, &summaries->list) {
		for (int state = 0; state < STATE_COUNT; state++)
			totals[state] += thread->ns[state];
		silent += !states_sum(thread->ns);
		has_other_ids |= thread->global_tid > 0 && thread->global_tid != thread->tid;
	}

	struct column columns[COLUMN_END];
	memcpy(columns, all_columns, sizeof columns);
	for (int state = STATE_UNSPLIT; state < STATE_COUNT; state++)
		if (!totals[state])
			columns[COLUMN_FIRST_STATE + state].heading = NULL;
	if (has_other_ids)
		columns[COLUMN_GLOBAL_TID].heading = "HOST TID";

	SCOPED(thread_rows)
	rows = {.summaries = summaries->list.items, .is_text = format == TABLE_TEXT};
	size_t hidden = rows.is_text && silent > MAX_SILENT_ROWS && silent < summaries->list.count
	                        ? silent
	                        : 0;
	table_write(out,
	            &(struct table){columns, COLUMN_END, summaries->list.count - hidden, fill_row,
	                            &rows},
	            format);
	if (!rows.is_text)
		return;
	write_sums_by_name(out, summaries, summaries->list.count - hidden, columns);
	write_legend(out, totals, hidden);
}
