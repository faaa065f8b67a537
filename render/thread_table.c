#include "base/interner.h"
#include "base/text.h"
#include "model/cgroup_name.h"
#include "render/cpu_phrases.h"
#include "render/state_tables.h"

enum { BAR_WIDTH = 16, MAX_SILENT_ROWS = 20, SCREEN_ROWS = 30, MAX_NAME_ROWS = 12 };

/* A thread is called interrupted if it lost one part in this many of its span. */
enum { INTERRUPTED_PART = 5 };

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
	COLUMN_THROTTLED,
	COLUMN_IDLE_CPU,
	COLUMN_INTERRUPTED,
	COLUMN_CGROUP,
	COLUMN_THREADS,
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
	[COLUMN_THROTTLED] = {"throttled_ns", NULL, CELL_DURATION},
	[COLUMN_IDLE_CPU] = {"idle_cpu_ns", NULL, CELL_DURATION},
	[COLUMN_INTERRUPTED] = {"interrupted_ns", NULL, CELL_DURATION},
	[COLUMN_CGROUP] = {"cgroup", NULL, CELL_TEXT},
	[COLUMN_THREADS] = {NULL, NULL, CELL_COUNT},
	[COLUMN_BAR] = {NULL, "DIVISION", CELL_TEXT},
	[COLUMN_VERDICT] = {NULL, "VERDICT", CELL_TEXT},
};

static const char *const glyphs[STATE_COUNT] = {
	[STATE_RUNNING] = "█", [STATE_WOKEN] = "▒",   [STATE_PREEMPTED] = "▒",
	[STATE_BLOCKED] = "·", [STATE_UNSPLIT] = "~", [STATE_UNCERTAIN] = "?",
};

struct thread_rows {
	const struct thread_summary *summaries;
	enum summing by;
	bool is_text;
	struct buffer name, bar, verdict;
};

static void thread_rows_deinit(struct thread_rows *rows)
{
	buffer_deinit(&rows->name);
	buffer_deinit(&rows->bar);
	buffer_deinit(&rows->verdict);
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

/* The cause of most of its runnable time, if that is known. */
static enum runnable_cause main_cause(const struct thread_summary *thread)
{
	enum runnable_cause most = RUNNABLE_UNKNOWN;
	for (enum runnable_cause cause = 0; cause < RUNNABLE_CAUSE_COUNT; cause++)
		if (thread->runnable.ns[cause] > thread->runnable.ns[most])
			most = cause;
	return most;
}

static bool is_interrupted(const struct thread_summary *thread)
{
	return thread->interruption.ns &&
	       thread->interruption.ns >= states_sum(thread->ns) / INTERRUPTED_PART;
}

static void append_shortage(struct buffer *text, const struct thread_summary *thread)
{
	const struct usual_wait *usual = &thread->usual;
	enum runnable_cause cause = main_cause(thread);
	bool is_doubtful =
		cause != RUNNABLE_THROTTLED && runnable_may_be_throttling(&thread->runnable);
	bool is_neighbour = runnable_is_behind(cause) && usual->front_cgroup &&
	                    strcmp(usual->front_cgroup, thread->cgroup ?: "") != 0;
	struct runnable_story story = {cause,
	                               usual->evidence,
	                               runnable_is_behind(cause) ? usual->front : NULL,
	                               is_neighbour ? usual->front_cgroup : NULL,
	                               usual->cpu,
	                               usual->idle_cpu};
	append_runnable_story(text, &story);
	buffer_puts(text, is_doubtful ? ", or throttled" : "");
}

static const char *verdict(struct buffer *text, const struct thread_summary *thread)
{
	const uint64_t *ns = thread->ns;
	buffer_truncate(text, 0);
	if (summary_is_short_of_cpu(thread))
		append_shortage(text, thread);
	else if (is_interrupted(thread))
		buffer_printf(text, "loses %s to %s", format_duration(thread->interruption.ns).text,
		              thread->interruption.handler);
	if (text->length)
		return text->data;

	uint64_t span = states_sum(ns);
	if (!span)
		return "silent";
	if (ns[STATE_RUNNING] >= span - span / 2)
		return "busy";
	if (ns[STATE_BLOCKED] >= MAX(ns[STATE_UNSPLIT], ns[STATE_UNCERTAIN]))
		return "waiting";
	return ns[STATE_UNSPLIT] >= ns[STATE_UNCERTAIN] ? "off CPU" : "unclear";
}

static void fill_causes(const struct thread_summary *thread, struct cell *cells)
{
	cells[COLUMN_THROTTLED] = (struct cell){.is_null = !(thread->insights & TELLS_THROTTLING),
	                                        .ns = thread->runnable.ns[RUNNABLE_THROTTLED]};
	cells[COLUMN_IDLE_CPU] = (struct cell){.is_null = !(thread->insights & TELLS_IDLE_CPUS),
	                                       .ns = thread->runnable.ns[RUNNABLE_PINNED]};
	cells[COLUMN_INTERRUPTED] = (struct cell){
		.is_null = !(thread->insights & (TELLS_INTERRUPTS | TELLS_SAMPLED_INTERRUPTS)),
		.ns = thread->interruption.ns};
	cells[COLUMN_CGROUP] = (struct cell){.is_null = !thread->cgroup, .text = thread->cgroup};
}

static void fill_row(void *context, size_t row, struct cell *cells)
{
	struct thread_rows *rows = context;
	const struct thread_summary *thread = &rows->summaries[row];
	cells[COLUMN_THREAD].text = cells[COLUMN_COMM].text = thread->comm;
	cells[COLUMN_COMM].is_null = !thread->comm;
	cells[COLUMN_THREAD_COUNT].count = cells[COLUMN_THREADS].count = thread->thread_count;
	cells[COLUMN_PID].id = thread->pid;
	cells[COLUMN_TID].id = thread->tid;
	cells[COLUMN_GLOBAL_TID].id = thread->global_tid;
	cells[COLUMN_SPAN].ns = states_sum(thread->ns);
	for (int state = 0; state < STATE_COUNT; state++)
		cells[COLUMN_FIRST_STATE + state] = (struct cell){
			.is_null = rows->is_text && !thread->ns[state], .ns = thread->ns[state]};
	cells[COLUMN_VOLUNTARY].count = thread->voluntary;
	cells[COLUMN_INVOLUNTARY].count = thread->involuntary;
	fill_causes(thread, cells);
	if (rows->by != SUM_NOTHING) {
		cells[COLUMN_PID].is_null = thread->pid == UNKNOWN_ID;
		cells[COLUMN_TID].is_null = cells[COLUMN_GLOBAL_TID].is_null = true;
	}
	if (rows->by == SUM_BY_CGROUP) {
		buffer_truncate(&rows->name, 0);
		append_cgroup(&rows->name, thread->cgroup ?: UNKNOWN_CGROUP);
		cells[COLUMN_THREAD].text = rows->name.data;
	}
	if (rows->is_text) {
		cells[COLUMN_PID].is_null = thread->pid <= 0;
		cells[COLUMN_TID].is_null = thread->tid <= 0;
		cells[COLUMN_BAR].text = draw_bar(&rows->bar, thread->ns);
		cells[COLUMN_VERDICT].text = verdict(&rows->verdict, thread);
	}
}

static void head_sums(struct column *columns, enum summing by)
{
	static const char *const headings[] = {
		[SUM_BY_COMM] = "BY NAME", [SUM_BY_PID] = "PROCESS", [SUM_BY_CGROUP] = "CGROUP"};
	columns[COLUMN_THREAD].heading = headings[by];
	columns[COLUMN_THREAD_COUNT].heading = "THREADS";
	columns[COLUMN_THREADS].key = "threads";
	columns[COLUMN_PID].heading = by == SUM_BY_PID ? "PID" : NULL;
	columns[COLUMN_TID].heading = columns[COLUMN_GLOBAL_TID].heading = NULL;
}

/* A build or a pool scrolls by in rows that look alike. Their sums stay on the screen. */
static void write_sums_by_name(FILE *out, const struct thread_summaries *summaries, size_t shown,
                               struct column *columns)
{
	SCOPED(thread_summaries) sums = {0};
	thread_summaries_sum(summaries, SUM_BY_COMM, &sums);
	if (shown <= SCREEN_ROWS || !sums.list.count || 2 * sums.list.count > shown)
		return;
	head_sums(columns, SUM_BY_COMM);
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

static void write_cures(FILE *out, const struct thread_summaries *summaries)
{
	static const char *const labels[RUNNABLE_CAUSE_COUNT] = {
		[RUNNABLE_THROTTLED] = "Throttled",
		[RUNNABLE_PINNED] = "Sharing a CPU while another idles",
		[RUNNABLE_CONTENDED] = "Short of CPU",
		[RUNNABLE_WAKING_CPU] = "Waiting for an idle CPU"};
	/* A thread that lived for a moment gets its verdict, but is no reason to change anything.
	 */
	uint64_t longest = 0;
	VEC_EACH (thread, &summaries->list)
		longest = MAX(longest, states_sum(thread->ns));
	SCOPED(interner) written = {0};
	VEC_EACH (thread, &summaries->list) {
		enum runnable_cause cause = main_cause(thread);
		bool is_short = summary_is_short_of_cpu(thread);
		/* A real-time thread suffers from however small a part. */
		if (!throttle_is_by_quota(thread->usual.evidence) &&
		    thread->usual.evidence != THROTTLE_FORCED_IDLE) {
			is_short = true;
			cause = RUNNABLE_THROTTLED;
		}
		const char *cure = is_short ? runnable_cure(cause, thread->usual.evidence)
		                   : is_interrupted(thread) ? INTERRUPT_CURE
		                                            : NULL;
		uint32_t count = interner_count(&written);
		if (cure && states_sum(thread->ns) >= longest / INTERRUPTED_PART &&
		    intern(&written, slice_of(cure)) == count)
			fprintf(out, "%s%s: %s.\n", count ? "" : "\n",
			        is_short ? labels[cause] : "Interrupted", cure);
	}
}

static void write_rows(FILE *out, const struct thread_summaries *summaries, enum summing by,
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
	if (by != SUM_NOTHING)
		head_sums(columns, by);

	SCOPED(thread_rows)
	rows = {.summaries = summaries->list.items, .by = by, .is_text = format == TABLE_TEXT};
	size_t hidden = rows.is_text && silent > MAX_SILENT_ROWS && silent < summaries->list.count
	                        ? silent
	                        : 0;
	table_write(out,
	            &(struct table){columns, COLUMN_END, summaries->list.count - hidden, fill_row,
	                            &rows},
	            format);
	if (!rows.is_text)
		return;
	if (by == SUM_NOTHING)
		write_sums_by_name(out, summaries, summaries->list.count - hidden, columns);
	write_legend(out, totals, hidden);
}

void thread_table_write(FILE *out, const struct thread_summaries *summaries, enum summing by,
                        enum table_format format)
{
	SCOPED(thread_summaries) sums = {0};
	if (by != SUM_NOTHING)
		thread_summaries_sum(summaries, by, &sums);
	write_rows(out, by == SUM_NOTHING ? summaries : &sums, by, format);
	if (format != TABLE_TEXT)
		return;
	if (summaries->throttlings.list.count) {
		fputc('\n', out);
		throttling_table_write(out, &summaries->throttlings, format);
	}
	write_cures(out, by == SUM_NOTHING ? summaries : &sums);
}
