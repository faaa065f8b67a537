/* The parts of the heading are set from left to right, and wrap like words. */
#include "heading.h"

#include <math.h>

#include "key.h"
#include "paint.h"
#include "wording.h"

enum { SWATCH = 11, SWATCH_GAP = 5, ENTRY_GAP = 16, MAX_PARAGRAPH_LINES = 8 };
#define TITLE_SCALE 1.42
#define BOLD_SCALE 1.08

struct flow {
	struct xml *xml; /* NULL while measuring */
	const struct picture *picture;
	double x, baseline;
};

enum emphasis { PLAIN, FAINT, STRONG, TITLE };

static double line_width(const struct flow *flow)
{
	return flow->picture->options.width - 2 * MARGIN;
}

static void new_line(struct flow *flow)
{
	flow->x = MARGIN;
	flow->baseline += round(1.7 * flow->picture->options.font_size);
}

static double pixels(const struct flow *flow, const char *text)
{
	SCOPED(buffer) printable = {0};
	text_append_printable(&printable, slice_of(text));
	return text_pixels(flow->picture, buffer_slice(&printable));
}

static void open_text(const struct flow *flow, enum emphasis emphasis)
{
	const struct theme *theme = &flow->picture->theme;
	xml_open(flow->xml, "text");
	xml_attribute(flow->xml, "class", emphasis == FAINT ? "faint" : "caption");
	xml_number(flow->xml, "x", flow->x);
	xml_number(flow->xml, "y", flow->baseline);
	xml_attribute(flow->xml, "fill", "#%06x",
	              emphasis == FAINT ? theme->faint_text : theme->text);
	if (emphasis >= STRONG)
		xml_attribute(flow->xml, "font-weight", "600");
	if (emphasis == TITLE)
		xml_number(flow->xml, "font-size",
		           round(TITLE_SCALE * flow->picture->options.font_size));
}

/* Breaks at spaces. The last line that is allowed takes all the rest. */
static void add_paragraph(struct flow *flow, const char *id, const char *text,
                          enum emphasis emphasis)
{
	SCOPED(buffer) printable = {0};
	text_append_printable(&printable, slice_of(text));
	double room = line_width(flow) / (emphasis == TITLE ? TITLE_SCALE * BOLD_SCALE : 1);
	struct slice rest = buffer_slice(&printable);
	for (int line = 1; rest.length; line++) {
		size_t length = text_fitting(flow->picture, rest, room);
		const char *space = memrchr(rest.data, ' ', length);
		if (line == MAX_PARAGRAPH_LINES || !length)
			length = rest.length;
		else if (length < rest.length && space)
			length = space + 1 - rest.data;
		new_line(flow);
		if (flow->xml) {
			open_text(flow, emphasis);
			if (line == 1)
				xml_attribute(flow->xml, "id", "%s", id);
			xml_text(flow->xml, (struct slice){rest.data, length});
			xml_close_line(flow->xml);
		}
		rest = slice_from(rest, length);
	}
}

static double swatch_width(const struct key_entry *entry)
{
	return entry->fill_count ? entry->fill_count * SWATCH + SWATCH_GAP : 0;
}

static void write_swatch(const struct flow *flow, const struct key_entry *entry)
{
	struct xml *xml = flow->xml;
	for (uint32_t i = 0; i < entry->fill_count; i++) {
		xml_open(xml, "path");
		xml_attribute(xml, "class", "swatch %s", entry->style ?: "plain");
		xml_attribute(xml, "d", "M%.0f %.0fh%dv%dh-%dz", round(flow->x) + i * SWATCH,
		              flow->baseline - 0.35 * flow->picture->options.font_size -
		                      SWATCH / 2.0,
		              SWATCH, SWATCH, SWATCH);
		xml_attribute(xml, "fill", "%s", format_colour(entry->fills[i]).text);
		xml_close(xml);
	}
}

static void add_entry(struct flow *flow, const struct key_entry *entry, enum emphasis emphasis)
{
	double width = swatch_width(entry) +
	               pixels(flow, entry->label) * (emphasis == STRONG ? BOLD_SCALE : 1);
	if (flow->x > MARGIN && flow->x + width > MARGIN + line_width(flow))
		new_line(flow);
	if (flow->xml) {
		write_swatch(flow, entry);
		struct flow label = *flow;
		label.x += swatch_width(entry);
		open_text(&label, emphasis);
		xml_text(flow->xml, slice_of(entry->label));
		xml_close_line(flow->xml);
	}
	flow->x += width + ENTRY_GAP;
}

static void add_total(struct flow *flow)
{
	const struct picture *picture = flow->picture;
	struct profile_weights total = picture_root(picture)->total;
	AUTO_FREE char *before = amount_text(picture, total.of[COLUMN_BEFORE]);
	AUTO_FREE char *after = amount_text(picture, total.of[COLUMN_AFTER]);
	AUTO_FREE char *label =
		picture->profile->is_differential
			? string_format("%s → %s (%s)", before, after, growth_text(total).text)
			: string_format("%s in all", after);
	add_entry(flow, &(struct key_entry){.label = label}, STRONG);
}

static void add_states(struct flow *flow)
{
	const struct picture *picture = flow->picture;
	weight totals[STATE_COUNT + 1] = {0};
	VEC_EACH (row, &picture->tree.rows)
		totals[row->state] += row->weights.of[COLUMN_AFTER];
	for (enum thread_state state = 0; state < STATE_COUNT; state++) {
		if (!totals[state])
			continue;
		AUTO_FREE char *amount = amount_text(picture, totals[state]);
		struct short_text share = format_share(weight_to_double(totals[state]),
		                                       picture_root(picture)->size[SIDE_PRESENT]);
		AUTO_FREE char *label =
			string_format("%s %s (%s)", state_label(state), amount, share.text);
		add_entry(flow,
		          &(struct key_entry){.label = label,
		                              .fills = {state_shade(state, KIND_STATE)},
		                              .fill_count = 1},
		          PLAIN);
	}
}

static void add_causes(struct flow *flow)
{
	const struct picture *picture = flow->picture;
	weight totals[CAUSE_KEY_COUNT + 1] = {0};
	VEC_EACH (frame, &picture->tree.frames)
		totals[frame_cause(picture, frame)] += frame->total.of[COLUMN_AFTER];
	bool is_first = true;
	for (enum cause_key cause = 0; cause < CAUSE_KEY_COUNT; cause++) {
		if (!totals[cause])
			continue;
		if (is_first) {
			new_line(flow);
			add_entry(flow, &(struct key_entry){.label = "Why runnable"}, FAINT);
		}
		is_first = false;
		AUTO_FREE char *amount = amount_text(picture, totals[cause]);
		struct key_entry entry = cause_entry(cause);
		AUTO_FREE char *label = entry.label =
			string_format("%s %s (%s)", entry.label, amount,
		                      format_share(weight_to_double(totals[cause]),
		                                   picture_root(picture)->size[SIDE_PRESENT])
		                              .text);
		add_entry(flow, &entry, PLAIN);
	}
}

/* At the right of the line if it fits there, else on the next. */
static void add_key(struct flow *flow, const struct key *key)
{
	double width = -ENTRY_GAP;
	VEC_EACH (entry, &key->entries)
		width += swatch_width(entry) + pixels(flow, entry->label) + ENTRY_GAP;
	double start = floor(MARGIN + line_width(flow) - width);
	if (start >= flow->x)
		flow->x = start;
	else if (key->entries.count)
		new_line(flow);
	VEC_EACH (entry, &key->entries)
		add_entry(flow, entry, FAINT);
}

double write_heading(struct xml *xml, const struct picture *picture)
{
	const struct flame_options *options = &picture->options;
	struct flow flow = {xml, picture, .baseline = MARGIN + 2};
	add_paragraph(&flow, "title", options->title, TITLE);
	add_paragraph(&flow, "subtitle", options->subtitle, FAINT);
	add_paragraph(&flow, "guide", picture->guide, FAINT);
	add_paragraph(&flow, "notes", options->notes, FAINT);

	new_line(&flow);
	add_total(&flow);
	if (!picture->profile->is_differential)
		add_states(&flow);
	add_key(&flow, &picture->key);
	if (!picture->profile->is_differential)
		add_causes(&flow);

	if (picture->changes.entries.count) {
		new_line(&flow);
		add_entry(&flow, &(struct key_entry){.label = "Largest changes"}, FAINT);
	}
	VEC_EACH (entry, &picture->changes.entries)
		add_entry(&flow, entry, PLAIN);
	return flow.baseline + round(1.7 * options->font_size);
}
