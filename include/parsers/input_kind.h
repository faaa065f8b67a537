/* What an input is, judged by its first bytes, so that the wrong kind gets the right advice. */
#pragma once

#include "parsers/input.h"

/* Without the UTF-8 byte order mark that an editor may have added. */
static inline struct slice without_bom(struct slice text)
{
	static const char bom[] = "\xef\xbb\xbf";
	return slice_starts_with(text, bom) ? slice_from(text, strlen(bom)) : text;
}

/* A terminal echoes Ctrl-C wherever the output is, which mostly is the start of a line. */
static inline struct slice without_ctrl_c(struct slice line)
{
	while (slice_starts_with(line, "^C"))
		line = slice_from(line, strlen("^C"));
	return line;
}

enum input_kind {
	INPUT_EMPTY,
	INPUT_PERF_DATA,
	INPUT_PERF_SCRIPT,
	INPUT_FTRACE,
	INPUT_TRACE_DAT,
	INPUT_COMPRESSED_ATRACE,
	INPUT_PERFETTO,
	INPUT_TRACE_JSON,
	INPUT_HTML,
	INPUT_SVG,
	INPUT_JSON,
	INPUT_FOLDED,
	INPUT_PPROF,
	INPUT_SCHED_REPORT,
	INPUT_OTHER_TEXT,
	INPUT_UTF16,
	INPUT_ARCHIVE,
	INPUT_BINARY,
};

/* In either byte order, and of either version. */
bool has_perf_magic(struct slice head);

/* Consumes nothing. */
struct error *input_identify(struct input *input, enum input_kind *ret);

/* Says what the input is instead of `wanted` ("a capture"), and which command reads it. */
struct error *input_wrong_kind(const struct input *input, enum input_kind kind, const char *wanted);
