/* An input as runs of whole lines, and the report of those that made no sense. */
#pragma once

#include "parsers/folded.h"
#include "parsers/input_kind.h"

/* Further skipped lines are only counted. */
enum { SKIPS_SHOWN = 5 };

struct skipped_lines {
	uint64_t count;
	struct skipped_line {
		uint64_t number;
		const char *cause; /* a literal */
		struct short_text excerpt;
	} first[SKIPS_SHOWN];
};

void skip_line(struct skipped_lines *skipped, uint64_t number, struct slice line,
               const char *cause);

/* Appends the lines that were skipped in a later part, which began after line `offset`. */
void skipped_lines_append(struct skipped_lines *skipped, const struct skipped_lines *later,
                          uint64_t offset);

struct source {
	struct input *input;
	struct slice sample; /* the first bytes; it lasts until the next read */
	char newline;
	uint64_t line_number; /* of the last line that was dealt with */
	struct skipped_lines skipped;
	struct slice rest; /* private: what source_next_line() has yet to hand out */
};

struct error *source_init(struct source *source, struct input *input);

/*
 * The next few megabytes, cut at the same places however the input arrives; empty at the end. The
 * caller advances `line_number`.
 */
struct error *source_next_lines(struct source *source, struct slice *lines);

/* `line->data` is NULL at the end. */
struct error *source_next_line(struct source *source, struct slice *line);

/* Puts the file and the current line before an error. NULL passes through. */
struct error *source_locate(const struct source *source, struct error *error);

void source_report_skipped(const struct source *source, struct findings *findings);

/* Adds to a running total, within WEIGHT_MAX. */
struct error *add_to_total(weight *total, weight amount);

/* The start of some text, to quote in a message. */
struct short_text excerpt_of(struct slice text);

/* Removes the first line. Joining files leaves byte order marks in the middle, so any may go. */
static inline struct slice take_line(struct slice *lines, char newline)
{
	return without_ctrl_c(without_bom(slice_split(lines, newline)));
}
