#include "entries.h"

#include <inttypes.h>

#include "parsers/input_kind.h"
#include "parsers/words.h"
#include "tabbed_lines.h"

enum { SAMPLE_LENGTH = 1 << 20, ENOUGH_HEADINGS = 1000 };

/* A name may start with "# " too, so a line with every column of a heading is none. */
static bool is_comment(struct slice line)
{
	struct script_heading heading;
	if (!slice_starts_with(line, "# "))
		return slice_is(slice_trim(line), "#");
	return !script_heading_parse(line, true, &heading) || !heading.has_ids ||
	       heading.time == NO_TIME || !heading.event.length;
}

/* What `-F +srcline` and `-F +srccode` put after a frame. */
static bool is_source_line(struct slice line)
{
	return (take_prefix(&line, "  ") && line.length && !is_blank(line.data[0])) ||
	       (take_prefix(&line, "|") && consists_of(take_word(&line), "0123456789"));
}

struct votes {
	unsigned headings, ids, times, events;
};

static void vote(struct votes *votes, const struct script_heading *heading)
{
	votes->headings++;
	votes->ids += heading->has_ids;
	votes->times += heading->time != NO_TIME;
	votes->events += heading->event.length > 0;
}

/* Stray lines are outvoted. Ids need nearly all the votes, since many names end in a number. */
static struct layout find_layout(struct slice text)
{
	struct votes clear = {0}, before_stacks = {0};
	while (text.length && clear.headings < ENOUGH_HEADINGS) {
		struct slice line = without_ctrl_c(slice_split(&text, '\n'));
		if (is_comment(line) || slice_starts_with(line, "\t"))
			continue;
		struct script_heading heading;
		script_heading_parse(line, true, &heading);
		if (heading.time != NO_TIME ||
		    (heading.event.length ? heading.has_ids : heading.rest.length > 0))
			vote(&clear, &heading);
		else if (slice_starts_with(text, "\t") && !is_source_line(line))
			vote(&before_stacks, &heading);
	}
	struct votes votes = clear.headings >= before_stacks.headings ? clear : before_stacks;
	return (struct layout){
		.has_ids = votes.ids >= votes.headings - votes.headings / 10,
		.has_time = votes.times > votes.headings / 2,
		.has_event = votes.events > votes.headings / 2,
	};
}

struct error *entries_init(struct entries *entries, struct input *input)
{
	struct slice window;
	TRY(input_peek(input, SAMPLE_LENGTH, &window));
	struct slice text = without_bom(window);
	input_consume(input, window.length - text.length);
	text.length = MIN(text.length, SAMPLE_LENGTH);
	if (!slice_contains(text, "\n") && slice_contains(slice_trim(text), "\r"))
		return error_new("%s: its lines end in CR alone; convert it with tr '\\r' '\\n'",
		                 input_name(input));
	*entries = (struct entries){.input = input, .layout = find_layout(text)};
	return NULL;
}

static bool read_heading(struct layout layout, struct slice line, struct script_heading *heading)
{
	script_heading_parse(line, layout.has_ids, heading);
	return !is_comment(line) && (heading->has_ids || !layout.has_ids) &&
	       (heading->time != NO_TIME || !layout.has_time) &&
	       (heading->event.length || !layout.has_event);
}

static struct slice first_line(struct slice text)
{
	return slice_split(&text, '\n');
}

/* A source line, or a frame whose tab an editor has replaced. */
static bool continues_callchain(struct layout layout, struct slice text)
{
	if (!text.length || text.data[0] == '\n')
		return false;
	struct slice line = without_ctrl_c(first_line(text)), rest = line, word = take_word(&rest);
	if (!layout.has_time && !layout.has_event)
		return is_source_line(line);
	uint64_t address;
	struct script_heading heading;
	bool is_frame = parse_hex(word, &address) && (word.data > line.data || rest.length);
	return (is_source_line(line) || is_frame) && !read_heading(layout, line, &heading);
}

/* Returns the number of lines that it took from `text`. */
static uint64_t take_entry(struct layout layout, struct slice *text, struct entry *entry)
{
	uint64_t lines = 1;
	entry->line = without_ctrl_c(slice_split(text, '\n'));
	entry->has_heading = read_heading(layout, entry->line, &entry->heading);

	const char *start = text->data;
	lines += skip_tabbed_lines(text);
	while (entry->has_heading && continues_callchain(layout, *text)) {
		slice_split(text, '\n');
		lines += 1 + skip_tabbed_lines(text);
	}
	entry->callchain = slice_between(start, text->data);

	bool has_registers = slice_starts_with(*text, " ABI:");
	entry->registers = has_registers ? slice_split(text, '\n') : slice_of("");
	/* Without those columns any line reads as a heading, so only a frame vouches for it. */
	if (!layout.has_time && !layout.has_event && !entry->callchain.length)
		entry->has_heading &= entry->heading.rest.length > 0;
	return lines + has_registers;
}

/* Widens the window until it holds the entry and the line that shows where the entry ends. */
static struct error *read_entry(struct entries *entries, struct entry *entry, bool *found)
{
	for (size_t wanted = 1;;) {
		struct slice window;
		TRY(input_peek(entries->input, wanted, &window));
		bool is_last_window = window.length < wanted;
		window.length = MIN(window.length, MAX_ENTRY_LENGTH);
		*found = window.length > 0;
		if (!*found)
			return NULL;

		struct slice rest = window;
		uint64_t lines = take_entry(entries->layout, &rest, entry);
		if (is_last_window || slice_starts_with(rest, "\n") ||
		    first_line(rest).length < rest.length) {
			entry->line_number = entries->lines_read + 1;
			entry->is_cut_off = !rest.length && !slice_ends_with(window, "\n");
			entries->lines_read += lines;
			input_consume(entries->input, window.length - rest.length);
			return NULL;
		}
		if (window.length == MAX_ENTRY_LENGTH)
			return error_new("%s: line %" PRIu64
			                 ": an event with its stack is longer than "
			                 "%d MiB, which is the limit",
			                 input_name(entries->input), entries->lines_read + 1,
			                 MAX_ENTRY_LENGTH >> 20);
		wanted = MIN(2 * window.length, MAX_ENTRY_LENGTH);
	}
}

/* A shortcut for the empty line that ends a callchain. */
static struct error *skip_empty_line(struct entries *entries)
{
	struct slice window;
	TRY(input_peek(entries->input, 2, &window));
	if (window.length >= 2 && window.data[0] == '\n' && window.data[1] != '\t') {
		input_consume(entries->input, 1);
		entries->lines_read++;
	}
	return NULL;
}

struct error *entries_next(struct entries *entries, struct entry *entry, bool *found)
{
	input_done_before(entries->input, input_offset(entries->input));
	do {
		TRY(skip_empty_line(entries));
		TRY(read_entry(entries, entry, found));
	} while (*found && !entry->callchain.length && !slice_trim(entry->line).length);
	return NULL;
}
