/* Cuts the text into entries: a heading, and the lines of its callchain and registers. */
#pragma once

#include "parsers/input.h"
#include "parsers/script_heading.h"

enum { MAX_ENTRY_LENGTH = 16 << 20 };

/* The columns that headings have. A line that lacks one of them is not a heading. */
struct layout {
	bool has_ids, has_time, has_event;
};

/* Its slices last until the next entry is read. */
struct entry {
	uint64_t line_number;
	struct slice line; /* the first; blank before a callchain whose heading has no columns */
	bool has_heading;  /* else that line is a comment or a stray */
	struct script_heading heading;
	struct slice callchain; /* whole lines */
	struct slice registers; /* the line after those, if it has them */
	bool is_cut_off;        /* the input ends in the middle of a line */
};

struct entries {
	struct input *input;
	struct layout layout;
	uint64_t lines_read;
};

/* Borrows `input`, and learns the layout from its first lines. */
struct error *entries_init(struct entries *entries, struct input *input);

struct error *entries_next(struct entries *entries, struct entry *entry, bool *found);
