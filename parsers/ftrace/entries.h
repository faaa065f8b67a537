/* Cuts ftrace text into entries: a line, with the lines of frames that follow it. */
#pragma once

#include "parsers/ftrace_heading.h"
#include "parsers/input.h"

enum ftrace_entry_kind {
	FTRACE_EVENT,
	FTRACE_KERNEL_STACK, /* of an earlier event on the same CPU */
	FTRACE_USER_STACK,
	FTRACE_LOSS,    /* `heading.cpu` dropped `lost` events */
	FTRACE_COMMENT, /* or a line that the tool prints before the events */
	FTRACE_STRAY,
};

/* Its slices last as long as the input. */
struct ftrace_entry {
	enum ftrace_entry_kind kind;
	uint64_t line_number;
	struct slice line;
	struct ftrace_heading heading;
	struct slice name; /* of the event, without its system */
	struct slice body; /* the payload, or the lines of frames */
	uint64_t lost;     /* at least 1, as the kernel does not always count */
};

/* A position in the text. A copy reads on by itself. */
struct ftrace_entries {
	struct input *input;
	struct slice rest;
	uint64_t count, lines_read;
	uint64_t clock_hz;    /* turns ticks into time, unless it is 0 */
	bool is_in_script;    /* of an old systrace page, where each line ends in \n\ */
	bool follows_message; /* that a program wrote, which may have several lines */
};

/* Maps the input, and finds the trace if it is inside a systrace page. */
struct error *ftrace_entries_init(struct ftrace_entries *entries, struct input *input,
                                  bool is_page);

/* False at the end. */
bool ftrace_entries_next(struct ftrace_entries *entries, struct ftrace_entry *entry);
