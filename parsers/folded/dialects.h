/* The kinds of text that hold stacks. Each reader adds to an empty profile. */
#pragma once

#include "source.h"

/* One stack a line. `columns` is as for folded_read(). */
struct error *read_plain(struct source *source, unsigned columns, struct profile *profile,
                         struct findings *findings);
bool is_plain_stack(struct slice line);

/* Indented frames, innermost first, then the thread and an indented count. DTrace's have no thread.
 */
struct error *read_bcc(struct source *source, struct profile *profile);
bool ends_bcc_stack(struct slice previous_line, struct slice line);

/* @map[key, ...]: count, where a key may be a stack with a line per frame. */
struct error *read_bpftrace(struct source *source, struct profile *profile,
                            struct findings *findings);
bool begins_bpftrace_entry(struct slice line);

/* async-profiler's text report. */
struct error *read_async_profile(struct source *source, struct profile *profile);
bool begins_async_profile(struct slice line);

/* Whether what was read as one stack a line is more likely a profile than a table or a log. */
bool is_plausible_profile(const struct profile *profile, const struct skipped_lines *skipped);

/* The function on a tracer's frame line, without its number, address, offset, module and source. */
uint32_t name_of_frame_line(struct profile *profile, struct slice line);

/* Turns names that came innermost first around, in place. */
struct path reversed_path(uint32_t *names, size_t count);

/* Whether a trimmed line between stacks is a banner or the like, and hides no data. */
bool is_tracer_chatter(struct slice text, const struct profile *so_far);

static inline bool is_indented(struct slice line)
{
	return line.length && is_blank(line.data[0]);
}

/* Removes the last word of trimmed text, and the blanks before it. */
static inline struct slice take_last_word(struct slice *text)
{
	size_t start = text->length;
	while (start && !is_blank(text->data[start - 1]))
		start--;
	struct slice word = slice_from(*text, start);
	*text = slice_trim((struct slice){text->data, start});
	return word;
}
