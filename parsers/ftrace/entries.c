#include "entries.h"

#include "parsers/input_kind.h"
#include "parsers/words.h"

/* Events point into the text for a while after it has been read. */
enum { BYTES_KEPT = 4 << 20, ENTRIES_PER_RELEASE = 64 };
enum { LONGEST_SCHEDULER_EVENT = sizeof "sched_wakeup_new" - 1 };

static uint64_t count_lines(struct slice text)
{
	uint64_t count = 0;
	while (take_through(&text, "\n"))
		count++;
	return count;
}

static bool holds_an_event(struct slice text)
{
	struct ftrace_heading heading;
	while (text.length)
		if (ftrace_heading_parse(slice_split(&text, '\n'), &heading))
			return true;
	return false;
}

/* A page has a script element for each source of data, after those of its viewer. */
static bool find_trace_in_page(struct ftrace_entries *entries, struct slice page)
{
	for (struct slice rest = page; take_through(&rest, "<script");) {
		struct slice tag = slice_split(&rest, '>'), text = rest;
		if (take_through(&rest, "</script>"))
			text.length -= rest.length + strlen("</script>");
		else
			rest = slice_from(rest, rest.length);

		entries->is_in_script = !slice_contains(tag, "trace-data");
		if (entries->is_in_script && !take_through(&text, "linuxPerfData = \"\\"))
			continue;
		if (holds_an_event(text)) {
			entries->rest = text;
			entries->lines_read = count_lines(slice_between(page.data, text.data));
			return true;
		}
	}
	return false;
}

struct error *ftrace_entries_init(struct ftrace_entries *entries, struct input *input, bool is_page)
{
	struct slice whole;
	TRY(input_map(input, &whole));
	*entries = (struct ftrace_entries){.input = input, .rest = without_bom(whole)};
	if (is_page && !find_trace_in_page(entries, whole))
		return error_new("%s: is an HTML page with no ftrace text in it; record with the "
		                 "sched category",
		                 input_name(input));
	if (!slice_contains(whole, "\n") && slice_contains(slice_trim(whole), "\r"))
		return error_new("%s: its lines end in CR alone; convert it with tr '\\r' '\\n'",
		                 input_name(input));
	return NULL;
}

ALWAYS_INLINE struct slice take_line(struct ftrace_entries *entries)
{
	struct slice line = without_ctrl_c(slice_split(&entries->rest, '\n'));
	entries->lines_read++;
	while (line.length && is_blank(line.data[line.length - 1]))
		line.length--;
	if (entries->is_in_script && !take_suffix(&line, "\\n\\") && !take_suffix(&line, "\\n\";"))
		take_suffix(&line, "\";");
	return line;
}

static bool starts_with_frame(struct slice text)
{
	text = without_ctrl_c(text);
	while (text.length && is_blank(text.data[0]))
		text = slice_from(text, 1);
	return slice_starts_with(text, "=> ");
}

/* trace-cmd prints a user stack's first frame on the heading's line. */
static void take_frames(struct ftrace_entries *entries, struct ftrace_entry *entry)
{
	const char *start = starts_with_frame(entry->body) ? entry->body.data : entries->rest.data;
	for (; starts_with_frame(entries->rest); entries->lines_read++)
		slice_split(&entries->rest, '\n');
	entry->body = slice_between(start, entries->rest.data);
}

static bool is_name_character(char c)
{
	return (c >= 'a' && c <= 'z') || c == '_' || is_digit(c) || (c >= 'A' && c <= 'Z');
}

/* The kernel prints "sys_futex(uaddr: ...)" and "sys_futex -> 0x0", and functions by name. */
static void name_unlabelled_event(struct ftrace_entry *entry)
{
	bool is_futex =
		slice_is(entry->name, "sys_futex") || slice_is(entry->name, "sys_futex_time32");
	if (!slice_starts_with(entry->name, "sys_") || slice_starts_with(entry->body, " <-"))
		entry->name = slice_of("function");
	else if (take_prefix(&entry->body, " -> "))
		entry->name = slice_of(is_futex ? "sys_exit_futex" : "syscalls");
	else
		entry->name = slice_of(is_futex ? "sys_enter_futex" : "syscalls");
}

/* NAME: PAYLOAD */
ALWAYS_INLINE enum ftrace_entry_kind read_rest(struct ftrace_entry *entry)
{
	struct slice text = entry->heading.rest;
	/* Most lines have one of the scheduler's events, whose names need no closer look. */
	const char *colon =
		slice_starts_with(text, "sched_") ? memchr(text.data, ':', text.length) : NULL;
	size_t length =
		colon && colon - text.data <= LONGEST_SCHEDULER_EVENT ? colon - text.data : 0;
	while (length < text.length && is_name_character(text.data[length]))
		length++;
	entry->name = (struct slice){text.data, length};
	entry->body = slice_from(text, length);
	if (!length || !take_prefix(&entry->body, ":")) {
		/* The `fields` option cannot print stacks, and gives their type's number. */
		if (slice_starts_with(text, "<stack trace") || slice_is(text, "UNKNOWN TYPE 4"))
			return FTRACE_KERNEL_STACK;
		if (slice_starts_with(text, "<user stack trace"))
			return FTRACE_USER_STACK;
		name_unlabelled_event(entry);
		return FTRACE_EVENT;
	}
	while (entry->body.length && is_blank(entry->body.data[0]))
		entry->body = slice_from(entry->body, 1);
	return slice_is(entry->name, "kernel_stack") ? FTRACE_KERNEL_STACK
	       : slice_is(entry->name, "user_stack") ? FTRACE_USER_STACK
	                                             : FTRACE_EVENT;
}

/* "CPU:1 [LOST 9 EVENTS]" or "CPU:1 [9 EVENTS DROPPED]", perhaps without the count. */
static bool parse_loss(struct slice text, struct ftrace_entry *entry)
{
	if (!take_through(&text, "CPU:") || !take_int(&text, &entry->heading.cpu) ||
	    entry->heading.cpu < 0 || entry->heading.cpu >= MAX_CPUS || !take_prefix(&text, " [") ||
	    !(take_suffix(&text, "EVENTS]") || take_suffix(&text, "EVENTS DROPPED]")))
		return false;
	take_prefix(&text, "LOST ");
	if (!parse_decimal(slice_trim(text), &entry->lost) || !entry->lost)
		entry->lost = 1;
	return true;
}

/* What trace-cmd and atrace print around the events. */
static bool is_banner(struct slice text)
{
	static const char *const openings[] = {"#",
	                                       "cpus=", "version = ", "TRACE:", "capturing trace"};
	return STARTS_WITH_ANY(text, openings) ||
	       (slice_starts_with(text, "CPU ") && slice_ends_with(text, " is empty"));
}

static bool is_message(struct slice name)
{
	return slice_is(name, "tracing_mark_write") || slice_is(name, "print") ||
	       slice_is(name, "bprint") || slice_is(name, "bputs");
}

static enum ftrace_entry_kind read_other_line(const struct ftrace_entries *entries,
                                              struct ftrace_entry *entry)
{
	struct slice text = slice_trim(entry->line);
	if (parse_loss(text, entry))
		return FTRACE_LOSS;
	entry->heading.cpu = UNKNOWN_ID;
	return is_banner(text) || entries->follows_message ? FTRACE_COMMENT : FTRACE_STRAY;
}

bool ftrace_entries_next(struct ftrace_entries *entries, struct ftrace_entry *entry)
{
	do {
		if (!entries->rest.length)
			return false;
		entry->line = take_line(entries);
	} while (!entry->line.length);
	entry->line_number = entries->lines_read;
	if (++entries->count % ENTRIES_PER_RELEASE == 0) {
		uint64_t offset = input_offset_of(entries->input, entry->line.data);
		input_done_before(entries->input, offset - MIN(offset, BYTES_KEPT));
	}

	if (!ftrace_heading_parse(entry->line, &entry->heading) || entry->heading.cpu >= MAX_CPUS) {
		entry->kind = read_other_line(entries, entry);
		return true;
	}
	if (entry->heading.time == NO_TIME && entries->clock_hz) {
		unsigned __int128 ns =
			(unsigned __int128)entry->heading.ticks * NS_PER_S / entries->clock_hz;
		entry->heading.time = ns < INT64_MAX ? (uint64_t)ns : NO_TIME;
	}
	entry->kind = read_rest(entry);
	entries->follows_message = is_message(entry->name);
	if (entry->kind != FTRACE_EVENT)
		take_frames(entries, entry);
	return true;
}
