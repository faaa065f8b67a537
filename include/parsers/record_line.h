/* Reads the `perf record` line that a capture was made with. */
#pragma once

#include "model/capture_info.h"

/* A place among the line's options. */
struct record_argument {
	const char *const *words, *const *end;
	size_t word_count;                  /* 2 if the value is a word of its own */
	const struct record_option *option; /* NULL if it is not in the table */
	const char *value;                  /* empty if there is none */
	size_t flags_before;                /* in "-agF99", the length of "-ag" */
};

/* Just before the first word after "record". `words` is NULL if the capture has no such line. */
struct record_argument record_line_start(const struct capture_info *info);

/* After the last option, `words` is left at the recorded command. */
bool record_line_next(struct record_argument *argument);

/* `options` are long names with spaces between: "freq cpu". It may be NULL. */
bool record_argument_is(const struct record_argument *argument, const char *options);

/* Whether `words`, which has spaces between them and may be NULL, includes `word`. */
bool words_include(const char *words, const char *word);

/* Sets the members of `info` that only the line can tell. */
void record_line_describe(struct capture_info *info);

/* Whether the capture's own line has any of these options. */
bool record_line_has(const struct capture_info *info, const char *options);

/* The value that the capture's own line gives an option, or NULL. */
const char *record_line_value(const struct capture_info *info, const char *option);

/* The bytes of each CPU's buffer, or 0 if the line left that to perf. */
uint64_t record_line_buffer_size(const struct capture_info *info);

/* Whether the capture's own line ends in a command to run. */
bool record_line_runs_command(const struct capture_info *info);

/* The index of the recorded command's name among the line's words, or their count. */
size_t record_line_command(const struct capture_info *info);

/* Whether --filter or --exclude-perf applies to events whose name contains `part`. */
bool record_line_filters(const struct capture_info *info, const char *part);
