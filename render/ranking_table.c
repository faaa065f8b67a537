#include "render/profile_tables.h"

static const struct {
	const char *heading, *self_key;
} state_columns[STATE_COUNT] = {
	[STATE_RUNNING] = {"RUNNING", "self_running"},
	[STATE_WOKEN] = {"WOKEN", "self_woken"},
	[STATE_PREEMPTED] = {"PREEMPTED", "self_preempted"},
	[STATE_BLOCKED] = {"BLOCKED", "self_blocked"},
	[STATE_UNSPLIT] = {"UNSPLIT", "self_unsplit"},
	[STATE_UNCERTAIN] = {"UNCERTAIN", "self_uncertain"},
};

static bool has_states(const struct ranking *ranking)
{
	for (int state = 0; state < STATE_COUNT; state++)
		if (ranking->all.by_state[MEASURE_TOTAL][state])
			return true;
	return false;
}

enum {
	DATA_FRAME,
	DATA_SELF,
	DATA_TOTAL,
	DATA_SELF_NS,
	DATA_TOTAL_NS,
	DATA_FIRST_STATE,
	DATA_FIRST_SELF_STATE = DATA_FIRST_STATE + STATE_COUNT,
	DATA_END = DATA_FIRST_SELF_STATE + STATE_COUNT,
};

static void fill_data_row(void *context, size_t index, struct cell *cells)
{
	const struct ranking *ranking = context;
	const struct ranked_frame *frame = &ranking->frames.items[index];
	signed_weight self = (signed_weight)frame->of[MEASURE_SELF];
	signed_weight total = (signed_weight)frame->of[MEASURE_TOTAL];
	cells[DATA_FRAME].name = frame->name;
	cell_set_weight(&cells[DATA_SELF], self);
	cell_set_weight(&cells[DATA_TOTAL], total);
	cell_set_nanoseconds(&cells[DATA_SELF_NS], self, ranking->unit);
	cell_set_nanoseconds(&cells[DATA_TOTAL_NS], total, ranking->unit);
	for (int state = 0; state < STATE_COUNT; state++) {
		cell_set_text(&cells[DATA_FIRST_STATE + state],
		              format_weight(frame->by_state[MEASURE_TOTAL][state]));
		cell_set_text(&cells[DATA_FIRST_SELF_STATE + state],
		              format_weight(frame->by_state[MEASURE_SELF][state]));
	}
}

static void write_data(FILE *out, const struct ranking *ranking, enum table_format format,
                       size_t count)
{
	bool is_time = unit_ns(ranking->unit);
	struct column columns[DATA_END] = {
		[DATA_FRAME] = {"frame", NULL, CELL_NAME},
		[DATA_SELF] = {"self", NULL, CELL_NUMBER},
		[DATA_TOTAL] = {"total", NULL, CELL_NUMBER},
		[DATA_SELF_NS] = {is_time ? "self_ns" : NULL, NULL, CELL_NUMBER},
		[DATA_TOTAL_NS] = {is_time ? "total_ns" : NULL, NULL, CELL_NUMBER},
	};
	for (int state = 0; state < STATE_COUNT && has_states(ranking); state++) {
		columns[DATA_FIRST_STATE + state] =
			(struct column){state_name(state), NULL, CELL_NUMBER};
		columns[DATA_FIRST_SELF_STATE + state] =
			(struct column){state_columns[state].self_key, NULL, CELL_NUMBER};
	}
	table_write(out, &(struct table){columns, DATA_END, count, fill_data_row, (void *)ranking},
	            format);
}

static struct short_text share_of(weight part, const struct ranked_frame *whole)
{
	return format_share(weight_to_double(part), weight_to_double(whole->of[MEASURE_TOTAL]));
}

enum {
	TEXT_SELF,
	TEXT_SELF_SHARE,
	TEXT_TOTAL,
	TEXT_TOTAL_SHARE,
	TEXT_FIRST_STATE,
	TEXT_FRAME = TEXT_FIRST_STATE + STATE_COUNT,
	TEXT_END,
};

/* What shares are of. */
static const struct ranked_frame *whole_of(const struct ranking *ranking)
{
	return ranking->relation == RELATION_ANY ? &ranking->all : &ranking->subject;
}

static void fill_text_row(void *context, size_t index, struct cell *cells)
{
	const struct ranking *ranking = context;
	const struct ranked_frame *frame = &ranking->frames.items[index];
	weight self = frame->of[MEASURE_SELF], total = frame->of[MEASURE_TOTAL];
	cell_set_text(&cells[TEXT_SELF], format_amount(self, ranking->unit));
	cell_set_text(&cells[TEXT_SELF_SHARE], share_of(self, whole_of(ranking)));
	cell_set_text(&cells[TEXT_TOTAL], format_amount(total, ranking->unit));
	cell_set_text(&cells[TEXT_TOTAL_SHARE], share_of(total, whole_of(ranking)));
	for (int state = 0; state < STATE_COUNT; state++)
		cell_set_text(&cells[TEXT_FIRST_STATE + state],
		              format_amount(frame->by_state[MEASURE_TOTAL][state], ranking->unit));
	cells[TEXT_FRAME].name = frame->name;
}

static void write_text(FILE *out, const struct ranking *ranking, size_t count)
{
	static const char *const headings[] = {[RELATION_ANY] = "FRAME",
	                                       [RELATION_CALLERS] = "CALLER",
	                                       [RELATION_CALLEES] = "CALLEE"};
	struct column columns[TEXT_END] = {
		[TEXT_SELF] = {NULL, "SELF", CELL_NUMBER},
		[TEXT_SELF_SHARE] = {NULL, "SELF%", CELL_NUMBER},
		[TEXT_TOTAL] = {NULL, "TOTAL", CELL_NUMBER},
		[TEXT_TOTAL_SHARE] = {NULL, "TOTAL%", CELL_NUMBER},
		[TEXT_FRAME] = {NULL, headings[ranking->relation], CELL_NAME},
	};
	for (int state = 0; state < STATE_COUNT; state++)
		if (whole_of(ranking)->by_state[MEASURE_TOTAL][state])
			columns[TEXT_FIRST_STATE + state] =
				(struct column){NULL, state_columns[state].heading, CELL_NUMBER};
	table_write(out, &(struct table){columns, TEXT_END, count, fill_text_row, (void *)ranking},
	            TABLE_TEXT);
}

static void write_summary(FILE *out, const struct ranking *ranking)
{
	const struct ranked_frame *subject = &ranking->subject;
	const char *unit = ranking->unit;
	SCOPED(buffer) line = {0};
	buffer_printf(&line, "Total %s", format_amount(ranking->all.of[MEASURE_TOTAL], unit).text);
	if (unit && !unit_ns(unit))
		buffer_printf(&line, " %s", unit);
	if (ranking->relation != RELATION_ANY)
		buffer_printf(&line, "; %s%.*s: total %s (%s), self %s",
		              ranking->is_subject_regex ? "frames that match " : "",
		              SLICE_ARGS(subject->name),
		              format_amount(subject->of[MEASURE_TOTAL], unit).text,
		              share_of(subject->of[MEASURE_TOTAL], &ranking->all).text,
		              format_amount(subject->of[MEASURE_SELF], unit).text);
	write_text_line(out, buffer_slice(&line));
}

void ranking_write(FILE *out, const struct ranking *ranking, enum table_format format, size_t limit)
{
	size_t count = MIN(ranking->frames.count, limit);
	if (format != TABLE_TEXT) {
		write_data(out, ranking, format, count);
		return;
	}
	write_text(out, ranking, count);
	write_omitted(out, ranking->frames.count, limit);
	fputc('\n', out);
	write_summary(out, ranking);
	if (ranking->has_credited_waiters)
		fputs("A wait is the SELF of the code that waited; with --sort self, of its last "
		      "frame.\n",
		      out);
}
