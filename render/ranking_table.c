#include "render/profile_tables.h"
#include "row.h"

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

static const struct ranked_frame *frame_at(const struct ranking *ranking, size_t index)
{
	static const struct ranked_frame none;
	return index < ranking->frames.count ? &ranking->frames.items[index] : &none;
}

static bool has_states(const struct ranking *ranking)
{
	for (int state = 0; state < STATE_COUNT; state++)
		if (ranking->all.by_state[MEASURE_TOTAL][state])
			return true;
	return false;
}

static void make_data_row(struct row *row, const void *context, size_t index)
{
	const struct ranking *ranking = context;
	const struct ranked_frame *frame = frame_at(ranking, index);
	row_text(row, "frame", frame->name);
	row_amount(row, "self", frame->of[MEASURE_SELF], ranking->unit);
	row_amount(row, "total", frame->of[MEASURE_TOTAL], ranking->unit);
	row_nanoseconds(row, "self_ns", (signed_weight)frame->of[MEASURE_SELF], ranking->unit);
	row_nanoseconds(row, "total_ns", (signed_weight)frame->of[MEASURE_TOTAL], ranking->unit);
	if (!has_states(ranking))
		return;
	for (int state = 0; state < STATE_COUNT; state++)
		row_amount(row, state_name(state), frame->by_state[MEASURE_TOTAL][state],
		           ranking->unit);
	for (int state = 0; state < STATE_COUNT; state++)
		row_amount(row, state_columns[state].self_key, frame->by_state[MEASURE_SELF][state],
		           ranking->unit);
}

static struct short_text share_of(weight part, const struct ranked_frame *whole)
{
	return format_share(weight_to_double(part), weight_to_double(whole->of[MEASURE_TOTAL]));
}

static void make_text_row(struct row *row, const void *context, size_t index)
{
	static const char *const headings[] = {[RELATION_ANY] = "FRAME",
	                                       [RELATION_CALLERS] = "CALLER",
	                                       [RELATION_CALLEES] = "CALLEE"};
	const struct ranking *ranking = context;
	const struct ranked_frame *frame = frame_at(ranking, index);
	const struct ranked_frame *whole =
		ranking->relation == RELATION_ANY ? &ranking->all : &ranking->subject;

	row_amount(row, "SELF", frame->of[MEASURE_SELF], ranking->unit);
	row_number(row, "SELF%", share_of(frame->of[MEASURE_SELF], whole).text);
	row_amount(row, "TOTAL", frame->of[MEASURE_TOTAL], ranking->unit);
	row_number(row, "TOTAL%", share_of(frame->of[MEASURE_TOTAL], whole).text);
	for (int state = 0; state < STATE_COUNT; state++)
		if (whole->by_state[MEASURE_TOTAL][state])
			row_amount(row, state_columns[state].heading,
			           frame->by_state[MEASURE_TOTAL][state], ranking->unit);
	row_text(row, headings[ranking->relation], frame->name);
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

/* Off-CPU stacks all end in the same kernel frame, which leaves self time with nothing to say. */
static bool is_led_by_scheduler(const struct ranking *ranking)
{
	const struct ranked_frame *first = frame_at(ranking, 0);
	weight waiting = first->of[MEASURE_SELF] - first->by_state[MEASURE_SELF][STATE_RUNNING];
	return has_states(ranking) && ranking->relation == RELATION_ANY &&
	       ranking->order == MEASURE_SELF && name_describe(first->name).kind == NAME_KERNEL &&
	       2 * waiting > ranking->all.of[MEASURE_TOTAL];
}

void ranking_write(FILE *out, const struct ranking *ranking, enum table_format format, size_t limit)
{
	bool is_text = format == TABLE_TEXT;
	rows_write(out, format, is_text ? make_text_row : make_data_row, ranking,
	           MIN(ranking->frames.count, limit));
	if (is_text) {
		write_omitted(out, ranking->frames.count, limit);
		fputc('\n', out);
		write_summary(out, ranking);
		if (is_led_by_scheduler(ranking))
			fputs("Waits end in the scheduler; -U or --sort total shows who waited.\n",
			      out);
	}
}
