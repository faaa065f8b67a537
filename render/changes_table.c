#include <math.h>

#include "render/profile_tables.h"

/* Unless all rows are asked for, text keeps to these. */
enum { MOST_NOISY_ROWS = 5, MOST_IDLE_ROWS = 3, MOST_GATHERERS = 5 };
enum { SMALL_DIVISOR = 200, SMALL_GATHERER_DIVISOR = 20 }; /* parts of the largest change */
enum { FRAME_WIDTH = 64 }; /* callers after the first are shown only within it */

static const char *const verdict_names[] = {
	[VERDICT_SAME] = "same",     [VERDICT_NOISE] = "noise", [VERDICT_GREW] = "grew",
	[VERDICT_SHRANK] = "shrank", [VERDICT_NEW] = "new",     [VERDICT_GONE] = "gone",
};

enum standing { STANDING_NEWS, STANDING_NOISE, STANDING_IDLE, STANDING_COUNT };

static enum standing standing_of(const struct frame_change *frame)
{
	if (frame->is_idle)
		return STANDING_IDLE;
	return change_is_real(&frame->explained) ? STANDING_NEWS : STANDING_NOISE;
}

/* A row has one verdict. Where the whole frame's differs, it has the figures of what it explains.
 */
static bool shows_own_stacks(const struct frame_change *frame)
{
	return !frame->is_idle && (frame->total.verdict == VERDICT_NOISE) !=
	                                  (frame->explained.verdict == VERDICT_NOISE);
}

enum {
	DATA_FRAME,
	DATA_MEANS, /* before and after, like the other plurals */
	DATA_DELTA = DATA_MEANS + COLUMN_COUNT,
	DATA_EXPLAINS,
	DATA_VERDICT,
	DATA_SPREADS,
	DATA_MEANS_NS = DATA_SPREADS + COLUMN_COUNT,
	DATA_DELTA_NS = DATA_MEANS_NS + COLUMN_COUNT,
	DATA_END,
};

static void fill_data_row(void *context, size_t index, struct cell *cells)
{
	const struct changes *changes = context;
	const struct frame_change *frame = &changes->frames.items[index];
	const struct change *total = &frame->total;
	cells[DATA_FRAME].name = frame->name;
	for (int side = 0; side < COLUMN_COUNT; side++) {
		cell_set_text(&cells[DATA_MEANS + side], format_weight(total->mean[side]));
		cell_set_text(&cells[DATA_SPREADS + side], format_weight(total->spread[side]));
		cell_set_nanoseconds(&cells[DATA_MEANS_NS + side], (signed_weight)total->mean[side],
		                     changes->unit);
	}
	cell_set_weight(&cells[DATA_DELTA], change_delta(total));
	cell_set_weight(&cells[DATA_EXPLAINS], change_delta(&frame->explained));
	cells[DATA_VERDICT].text = verdict_names[total->verdict];
	cell_set_nanoseconds(&cells[DATA_DELTA_NS], change_delta(total), changes->unit);
}

static bool has_spread(const struct changes *changes, enum profile_column side)
{
	return changes->run_count[side] > 1;
}

static void write_data(FILE *out, const struct changes *changes, enum table_format format,
                       size_t count)
{
	bool is_time = unit_ns(changes->unit);
	const struct column columns[DATA_END] = {
		{"frame", NULL, CELL_NAME},
		{"before", NULL, CELL_NUMBER},
		{"after", NULL, CELL_NUMBER},
		{"delta", NULL, CELL_NUMBER},
		{"explains", NULL, CELL_NUMBER},
		{"verdict", NULL, CELL_TEXT},
		{has_spread(changes, COLUMN_BEFORE) ? "before_sd" : NULL, NULL, CELL_NUMBER},
		{has_spread(changes, COLUMN_AFTER) ? "after_sd" : NULL, NULL, CELL_NUMBER},
		{is_time ? "before_ns" : NULL, NULL, CELL_NUMBER},
		{is_time ? "after_ns" : NULL, NULL, CELL_NUMBER},
		{is_time ? "delta_ns" : NULL, NULL, CELL_NUMBER},
	};
	table_write(out, &(struct table){columns, DATA_END, count, fill_data_row, (void *)changes},
	            format);
}

/* Means and quotients have more decimals than they have meaning, so three digits are kept. */
struct short_text format_figure(weight value, const char *unit, bool is_per_operation)
{
	const char *per = is_per_operation ? "/op" : "";
	if (unit_ns(unit))
		return format_short("%s%s", format_amount(value, unit).text, per);
	weight step = 1;
	while (step < WEIGHT_ONE && value >= 1000 * step)
		step *= 10;
	return format_short("%s %s%s", format_weight_grouped(weight_round(value, step)).text,
	                    unit ?: "samples", per);
}

static struct short_text format_mean(const struct changes *changes, const struct change *change,
                                     enum profile_column side)
{
	return format_figure(change->mean[side], changes->unit, changes->is_per_operation);
}

static struct short_text format_delta(const struct changes *changes, const struct change *change)
{
	signed_weight delta = change_delta(change);
	const char *sign = delta < 0 ? "-" : "+";
	return format_short(
		"%s%s", delta ? sign : "",
		format_figure(change_size(change), changes->unit, changes->is_per_operation).text);
}

struct short_text format_growth(const struct change *change)
{
	const double smallest_shown = 0.05, without_decimals = 99.95, as_factor = 900;
	weight before = change->mean[COLUMN_BEFORE], after = change->mean[COLUMN_AFTER];
	if (before == after)
		return format_short("same");
	if (!before || !after)
		return format_short(before ? "gone" : "new");
	double percent = 100 * (double)change_delta(change) / (double)before;
	if (percent >= as_factor)
		return format_short("×%.0f", (double)after / (double)before);
	if (fabs(percent) < smallest_shown)
		return format_short("<0.1%%");
	return format_short("%+.*f%%", percent < without_decimals, percent);
}

static struct short_text format_spread(const struct change *change, enum profile_column side)
{
	if (!change->mean[side])
		return (struct short_text){""};
	double percent = 100 * (double)change->spread[side] / (double)change->mean[side];
	return format_short("±%.*f%%", percent < 9.95, percent);
}

/* The rows of one table for people. */
struct listing {
	const struct changes *changes;
	VEC(const struct frame_change *) frames;
	bool is_of_gatherers; /* callers in which changes add up, not frames that explain them */
	bool has_states, has_marks;
	struct buffer label;
};

static void listing_deinit(struct listing *listing)
{
	vec_deinit(&listing->frames);
	buffer_deinit(&listing->label);
}

enum {
	TEXT_DELTA,
	TEXT_MARK,
	TEXT_BEFORE,
	TEXT_BEFORE_SPREAD,
	TEXT_AFTER,
	TEXT_AFTER_SPREAD,
	TEXT_GROWTH,
	TEXT_STATE,
	TEXT_FRAME,
	TEXT_END,
};

static struct slice name_with_callers(struct buffer *label, const struct frame_change *frame)
{
	buffer_truncate(label, 0);
	buffer_append(label, frame->name);
	for (size_t i = 0; i < frame->caller_count; i++) {
		if (i && label->length + frame->callers[i].length > FRAME_WIDTH)
			break;
		buffer_puts(label, " ← ");
		buffer_append(label, frame->callers[i]);
	}
	return buffer_slice(label);
}

static void fill_text_row(void *context, size_t index, struct cell *cells)
{
	static const char *const marks[STANDING_COUNT] = {"", "noise", "idle"},
				 *const own_marks[STANDING_COUNT] = {
					 "this row only", "this row only, noise", "idle"};
	struct listing *listing = context;
	const struct frame_change *frame = listing->frames.items[index];
	bool is_own = !listing->is_of_gatherers && shows_own_stacks(frame);
	const struct change *total = is_own ? &frame->explained : &frame->total;
	const struct changes *changes = listing->changes;
	cell_set_text(&cells[TEXT_DELTA],
	              format_delta(changes, listing->is_of_gatherers ? total : &frame->explained));
	cells[TEXT_MARK].text = (is_own ? own_marks : marks)[standing_of(frame)];
	cell_set_text(&cells[TEXT_BEFORE], format_mean(changes, total, COLUMN_BEFORE));
	cell_set_text(&cells[TEXT_BEFORE_SPREAD], format_spread(total, COLUMN_BEFORE));
	cell_set_text(&cells[TEXT_AFTER], format_mean(changes, total, COLUMN_AFTER));
	cell_set_text(&cells[TEXT_AFTER_SPREAD], format_spread(total, COLUMN_AFTER));
	cell_set_text(&cells[TEXT_GROWTH], format_growth(total));
	cells[TEXT_STATE].text = frame->state == NO_STATE ? "" : state_name(frame->state);
	cells[TEXT_FRAME].name =
		listing->is_of_gatherers ? frame->name : name_with_callers(&listing->label, frame);
}

static void write_listing(FILE *out, struct listing *listing, size_t count)
{
	const struct changes *changes = listing->changes;
	const struct column columns[TEXT_END] = {
		{NULL, listing->is_of_gatherers ? "IN ALL" : "EXPLAINS", CELL_NUMBER},
		{NULL, listing->has_marks ? "NOTE" : NULL, CELL_TEXT},
		{NULL, "BEFORE", CELL_NUMBER},
		{NULL, has_spread(changes, COLUMN_BEFORE) ? "" : NULL, CELL_TEXT},
		{NULL, "AFTER", CELL_NUMBER},
		{NULL, has_spread(changes, COLUMN_AFTER) ? "" : NULL, CELL_TEXT},
		{NULL, "CHANGE", CELL_NUMBER},
		{NULL, listing->has_states ? "MOSTLY" : NULL, CELL_TEXT},
		{NULL, listing->is_of_gatherers ? "CALLER OF SEVERAL CHANGES" : "FRAME ← CALLERS",
	         CELL_NAME},
	};
	table_write(out, &(struct table){columns, TEXT_END, count, fill_text_row, listing},
	            TABLE_TEXT);
}

/* Of a noisy change only the part beyond two standard errors counts, which mostly is nothing. */
static weight size_for_ranking(const struct change *change)
{
	weight size = change_size(change);
	return change_is_real(change) ? size : size - MIN(size, 2 * change->standard_error);
}

static int compare_explained(const void *first, const void *second)
{
	const struct frame_change *a = *(const struct frame_change *const *)first;
	const struct frame_change *b = *(const struct frame_change *const *)second;
	return COMPARE(a->is_idle, b->is_idle) ?: COMPARE(size_for_ranking(&b->explained), size_for_ranking(&a->explained))
	               ?: COMPARE(change_size(&b->explained), change_size(&a->explained))
	               ?: slice_compare(a->name, b->name);
}

/* Changes below this size are left out of a short table. */
static weight smallest_shown(const struct changes *changes)
{
	weight largest = 0;
	VEC_EACH (frame, &changes->frames)
		if (!frame->is_idle)
			largest = MAX(largest, change_size(&frame->explained));
	return largest / SMALL_DIVISOR;
}

/* Returns whether a row has only the figures of what it explains. */
static bool write_explanations(FILE *out, const struct changes *changes, size_t limit)
{
	SCOPED(listing) listing = {.changes = changes};
	VEC_EACH (frame, &changes->frames)
		if (change_delta(&frame->explained))
			vec_push(&listing.frames, frame);
	vec_sort(&listing.frames, compare_explained);

	weight floor = limit == SIZE_MAX ? 0 : smallest_shown(changes);
	bool has_partial_row = false;
	size_t shown = 0, room[STANDING_COUNT] = {limit, MOST_NOISY_ROWS, MOST_IDLE_ROWS};
	VEC_EACH (item, &listing.frames) {
		const struct frame_change *frame = *item;
		enum standing standing = standing_of(frame);
		if (shown == limit || change_size(&frame->explained) < floor ||
		    (limit != SIZE_MAX && !room[standing]))
			continue;
		room[standing]--;
		listing.frames.items[shown++] = frame;
		listing.has_states |= frame->state != NO_STATE;
		has_partial_row |= shows_own_stacks(frame);
		listing.has_marks |= standing != STANDING_NEWS || shows_own_stacks(frame);
	}
	if (shown)
		write_listing(out, &listing, shown);
	else
		fputs("No frame changed.\n", out);
	write_omitted(out, listing.frames.count, shown);
	return has_partial_row;
}

static void write_gatherers(FILE *out, const struct changes *changes, size_t limit)
{
	SCOPED(listing) listing = {.changes = changes, .is_of_gatherers = true};
	size_t most = limit;
	weight floor = 0;
	if (limit != SIZE_MAX && changes->frames.count) {
		most = MIN(limit, MOST_GATHERERS);
		floor = change_size(&changes->frames.items[0].total) / SMALL_GATHERER_DIVISOR;
	}
	VEC_EACH (frame, &changes->frames)
		if (frame->gathers_changes && change_size(&frame->total) >= floor &&
		    listing.frames.count < most)
			vec_push(&listing.frames, frame);
	if (listing.frames.count) {
		fputc('\n', out);
		write_listing(out, &listing, listing.frames.count);
	}
}

static void append_change(struct buffer *line, const struct changes *changes,
                          const struct change *change)
{
	buffer_printf(line, "%s → %s", format_mean(changes, change, COLUMN_BEFORE).text,
	              format_mean(changes, change, COLUMN_AFTER).text);
	if (change_delta(change))
		buffer_printf(line, " (%s, %s%s)", format_delta(changes, change).text,
		              format_growth(change).text, change_is_real(change) ? "" : ", noise");
}

static void write_summary(FILE *out, const struct changes *changes)
{
	SCOPED(buffer) line = {0};
	buffer_puts(&line, "Total ");
	append_change(&line, changes, &changes->all);
	if (changes->has_equal_totals || changes->is_per_operation)
		buffer_puts(&line, changes->is_per_operation ? ", per operation"
		                                             : ", scaled to equal totals");
	write_text_line(out, buffer_slice(&line));

	for (int state = 0; state < STATE_COUNT; state++) {
		const struct change *change = &changes->by_state[state];
		if (!change->mean[COLUMN_BEFORE] && !change->mean[COLUMN_AFTER])
			continue;
		buffer_truncate(&line, 0);
		buffer_printf(&line, "  %-10s ", state_name(state));
		append_change(&line, changes, change);
		write_text_line(out, buffer_slice(&line));
	}

	size_t before = changes->run_count[COLUMN_BEFORE], after = changes->run_count[COLUMN_AFTER];
	fputs("\nBEFORE and AFTER include a frame's callees; EXPLAINS counts each stack once.\n",
	      out);
	if (before > 1 || after > 1)
		fprintf(out, "Means of %zu and %zu runs, ± their standard deviation.\n", before,
		        after);
	else
		fputs("With one run a side, a small change cannot be told from chance.\n", out);
}

void changes_write(FILE *out, const struct changes *changes, enum table_format format, size_t limit)
{
	if (format != TABLE_TEXT) {
		write_data(out, changes, format, MIN(changes->frames.count, limit));
		return;
	}
	bool has_partial_row = write_explanations(out, changes, limit);
	write_gatherers(out, changes, limit);
	fputc('\n', out);
	write_summary(out, changes);
	if (has_partial_row)
		fputs("With \"this row only\", BEFORE and AFTER leave out what other rows "
		      "explain.\n",
		      out);
}
