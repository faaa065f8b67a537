#include "parsers/input_kind.h"

#include <ctype.h>

#include "base/cursor.h"
#include "parsers/ftrace_heading.h"
#include "parsers/pprof.h"
#include "parsers/script_heading.h"
#include "parsers/words.h"

enum {
	MAGIC_LENGTH = 8,
	OPENING_LENGTH = 512,
	SAMPLE_LENGTH = 1 << 20, /* enough to get past the longest `perf script --header` */
	ENOUGH_VOTES = 100,
};

bool has_perf_magic(struct slice head)
{
	return slice_starts_with(head, "PERFILE2") || slice_starts_with(head, "2ELIFREP") ||
	       slice_starts_with(head, "PERFFILE") || slice_starts_with(head, "ELIFFREP");
}

/* tar, zip or bzip2. */
static bool is_archive(struct slice head)
{
	enum { TAR_MAGIC_AT = 257, BZIP2_BLOCK_AT = 4 };
	return (head.length > TAR_MAGIC_AT && memchr(head.data, '\0', TAR_MAGIC_AT) &&
	        slice_starts_with(slice_from(head, TAR_MAGIC_AT), "ustar")) ||
	       slice_starts_with(head, "PK\x03\x04") ||
	       (head.length > BZIP2_BLOCK_AT && slice_starts_with(head, "BZh") &&
	        slice_starts_with(slice_from(head, BZIP2_BLOCK_AT), "1AY&SY"));
}

/* A run of protobuf fields with the number 1, which a text could only imitate in printable bytes.
 */
static bool is_perfetto(struct slice head)
{
	enum { PACKET_TAG = 0x0a, ENOUGH_PACKETS = 4 };
	bool is_binary = false;
	for (size_t i = 0; i < MIN(head.length, OPENING_LENGTH); i++)
		is_binary |= (unsigned char)head.data[i] < '\t';
	struct cursor cursor = cursor_over(head, false);
	for (int packets = 0; packets < ENOUGH_PACKETS && cursor.left; packets++) {
		if (cursor_u8(&cursor) != PACKET_TAG)
			return false;
		uint64_t length = cursor_varint(&cursor);
		if (length > cursor.left)
			return is_binary && packets > 0;
		cursor_skip(&cursor, length);
	}
	return is_binary;
}

/* `atrace -z` puts a zlib stream after its banner. */
static bool is_compressed_atrace(struct slice head)
{
	head.length = MIN(head.length, OPENING_LENGTH);
	return take_through(&head, "TRACE:\n") && slice_starts_with(head, "\x78\x9c");
}

static bool is_utf16(struct slice head)
{
	if (slice_starts_with(head, "\xff\xfe") || slice_starts_with(head, "\xfe\xff"))
		return true;
	if (head.length < MAGIC_LENGTH)
		return false;
	size_t high_byte = head.data[0] ? 1 : 0;
	for (size_t i = 0; i < MAGIC_LENGTH; i++)
		if ((head.data[i] == '\0') != (i % 2 == high_byte))
			return false;
	return true;
}

static struct slice skip_space(struct slice text)
{
	while (text.length && isspace((unsigned char)text.data[0]))
		text = slice_from(text, 1);
	return text;
}

static bool is_xml(struct slice text)
{
	return slice_starts_with(text, "<?xml") || slice_starts_with(text, "<svg") ||
	       slice_starts_with(text, "<!DOCTYPE svg") || slice_starts_with(text, "<!--");
}

static bool is_html(struct slice text)
{
	static const char *const openings[] = {"<!DOCTYPE html", "<!DOCTYPE HTML", "<!doctype html",
	                                       "<html"};
	return STARTS_WITH_ANY(text, openings);
}

/* A frame may begin with a brace or a bracket too, but not with a quoted key after it. */
static bool is_json(struct slice text)
{
	if (slice_starts_with(text, "["))
		text = skip_space(slice_from(text, 1));
	return slice_starts_with(text, "{") &&
	       slice_starts_with(skip_space(slice_from(text, 1)), "\"");
}

/* Chrome's format, which Perfetto and systrace export. The ftrace text is one string in it. */
static bool is_trace_json(struct slice text)
{
	return is_json(text) && (slice_contains(text, "\"traceEvents\":") ||
	                         slice_contains(text, "\"systemTraceEvents\":"));
}

static bool ends_in_count(struct slice line)
{
	size_t at = line.length;
	while (at && line.data[at - 1] && strchr("0123456789.,eE+-", line.data[at - 1]))
		at--;
	return at && at < line.length && is_blank(line.data[at - 1]) &&
	       isdigit((unsigned char)line.data[at]);
}

/* bpftrace opens each stack with "@name[", and bcc closes it with "-  comm (pid)". */
static bool marks_multiline_stack(struct slice line)
{
	return (slice_starts_with(line, "@") && memchr(line.data, '[', line.length)) ||
	       (slice_starts_with(line, "- ") && slice_ends_with(line, ")")) ||
	       slice_starts_with(line, ", ");
}

/* The tracers that print a line per frame end each stack with an indented count. */
static bool is_lone_count(struct slice line)
{
	struct slice text = slice_trim(line);
	return text.data > line.data && consists_of(text, "0123456789");
}

/* The headings of `perf sched timehist`, with or without -s, and of `perf sched latency`. */
static bool is_sched_report(struct slice text)
{
	text.length = MIN(text.length, 4 * OPENING_LENGTH);
	return (slice_contains(text, "wait time") && slice_contains(text, "sch delay")) ||
	       (slice_contains(text, "sched-in") && slice_contains(text, "run-time")) ||
	       (slice_contains(text, "| Switches |") && slice_contains(text, "Runtime ms"));
}

/* Without its tid, perf's "worker-1 [000]" looks the same, but a period or a longer name follows.
 */
static bool is_ftrace_line(struct slice line)
{
	struct ftrace_heading heading;
	if (!ftrace_heading_parse(line, &heading))
		return false;
	struct slice word = take_word(&heading.rest);
	take_suffix(&word, ":");
	return word.length && !is_digit(word.data[0]) && !slice_contains(word, ":") &&
	       !slice_contains(word, "-") && !slice_contains(word, "/");
}

static enum input_kind judge_line(struct slice line, struct slice next_line)
{
	if (is_ftrace_line(line) || slice_starts_with(line, "# tracer: "))
		return INPUT_FTRACE;

	struct script_heading heading;
	bool is_heading = script_heading_parse(line, true, &heading);
	bool has_time = heading.time != NO_TIME, has_event = heading.event.length > 0;
	bool has_ids = heading.has_ids || heading.cpu != UNKNOWN_ID;
	struct slice text = slice_trim(line);

	if (has_time && has_ids && has_event)
		return INPUT_PERF_SCRIPT;
	if (slice_starts_with(text, "target: ") ||
	    (is_lone_count(next_line) && is_blank(line.length ? line.data[0] : 0) && !has_time &&
	     !heading.rest.length && !script_is_callchain_line(line)))
		return INPUT_FOLDED;
	if (slice_starts_with(text, "#") || slice_starts_with(text, "=> ") ||
	    script_is_callchain_line(line))
		return INPUT_OTHER_TEXT;
	if (!is_heading && marks_multiline_stack(text))
		return INPUT_FOLDED;
	if (script_is_callchain_line(next_line))
		return INPUT_PERF_SCRIPT;
	if (ends_in_count(text))
		return INPUT_FOLDED;
	bool is_lone_frame = !is_heading && heading.rest.length;
	return is_lone_frame || has_time + has_ids + has_event >= 2 ? INPUT_PERF_SCRIPT
	                                                            : INPUT_OTHER_TEXT;
}

/* Banners, warnings and odd names mislead, so the lines vote. */
static enum input_kind judge_lines(struct slice text)
{
	unsigned script = 0, folded = 0, ftrace = 0;
	struct slice first_line = without_ctrl_c(slice_split(&text, '\n'));
	for (struct slice line = first_line;
	     (line.length || text.length) && script + folded + ftrace < ENOUGH_VOTES;) {
		struct slice next_line = without_ctrl_c(slice_split(&text, '\n'));
		enum input_kind vote = judge_line(line, next_line);
		script += vote == INPUT_PERF_SCRIPT;
		folded += vote == INPUT_FOLDED;
		ftrace += vote == INPUT_FTRACE;
		line = next_line;
	}
	if (ftrace > script + folded || slice_starts_with(first_line, "# tracer: ") ||
	    (!script && !folded && slice_starts_with(first_line, "cpus=")))
		return INPUT_FTRACE;
	if (script || folded)
		return script > folded ? INPUT_PERF_SCRIPT : INPUT_FOLDED;
	bool is_one_long_stack = first_line.length > SAMPLE_LENGTH / 2 &&
	                         memchr(first_line.data, ';', first_line.length);
	return is_one_long_stack ? INPUT_FOLDED : INPUT_OTHER_TEXT;
}

/* A thread or a root frame can be called "<?xml", but then its lines still look like data. */
static bool opens_with_data(struct slice text)
{
	struct slice first = slice_trim(slice_split(&text, '\n'));
	struct slice second = slice_trim(slice_split(&text, '\n'));
	struct script_heading heading;
	return (ends_in_count(first) && (!slice_trim(text).length || ends_in_count(second))) ||
	       is_ftrace_line(first) ||
	       (script_heading_parse(first, true, &heading) && heading.has_ids &&
	        heading.time != NO_TIME);
}

static enum input_kind judge(struct slice head)
{
	if (slice_starts_with(head, "\x17\x08\x44tracing"))
		return INPUT_TRACE_DAT;
	if (is_compressed_atrace(head))
		return INPUT_COMPRESSED_ATRACE;
	if (looks_like_pprof(head))
		return INPUT_PPROF;
	if (is_perfetto(head))
		return INPUT_PERFETTO;
	if (is_archive(head))
		return INPUT_ARCHIVE;
	if (is_utf16(head))
		return INPUT_UTF16;
	head = without_bom(head);
	struct slice text = skip_space(head);
	if (!text.length)
		return head.length < SAMPLE_LENGTH / 2 ? INPUT_EMPTY : INPUT_OTHER_TEXT;
	if (is_trace_json(text))
		return INPUT_TRACE_JSON;
	if ((is_xml(text) || is_html(text) || is_json(text)) && !opens_with_data(text))
		return is_xml(text) ? INPUT_SVG : is_html(text) ? INPUT_HTML : INPUT_JSON;
	if (memchr(head.data, '\0', MIN(head.length, OPENING_LENGTH)))
		return INPUT_BINARY;
	return is_sched_report(head) ? INPUT_SCHED_REPORT : judge_lines(head);
}

struct error *input_identify(struct input *input, enum input_kind *ret)
{
	/* A live recording must not be kept waiting for a whole sample. */
	struct slice head;
	TRY(input_peek(input, MAGIC_LENGTH, &head));
	if (has_perf_magic(head)) {
		*ret = INPUT_PERF_DATA;
		return NULL;
	}
	TRY(input_peek(input, SAMPLE_LENGTH, &head));
	head.length = MIN(head.length, SAMPLE_LENGTH);
	*ret = judge(head);
	return NULL;
}

struct error *input_wrong_kind(const struct input *input, enum input_kind kind, const char *wanted)
{
	static const struct {
		const char *what, *advice;
	} kinds[] = {
		[INPUT_EMPTY] = {"empty", "check the command that wrote it"},
		[INPUT_PERF_DATA] = {"a perf.data capture", "run offcpu-fold or oncpu-fold first"},
		[INPUT_PERF_SCRIPT] = {"perf script text", "run offcpu-fold or oncpu-fold first"},
		[INPUT_FTRACE] = {"ftrace text", "run offcpu-fold first"},
		[INPUT_TRACE_DAT] = {"a trace.dat capture", "run offcpu-fold first"},
		[INPUT_COMPRESSED_ATRACE] = {"compressed atrace output", "run atrace without -z"},
		[INPUT_PERFETTO] = {"a Perfetto trace",
	                            "convert it to text with: traceconv systrace FILE trace.txt"},
		[INPUT_TRACE_JSON] = {"a Perfetto or systrace trace in JSON",
	                              "pipe in its ftrace text: jq -r .systemTraceEvents FILE |"},
		[INPUT_HTML] = {"an HTML page", "if it is from systrace, run offcpu-fold first"},
		[INPUT_SVG] = {"an SVG picture",
	                       "flamesvg, fold-top, fold-diff and fold-filter read flame graphs"},
		[INPUT_JSON] = {"JSON", "wait-hist --merge reads saved histograms"},
		[INPUT_FOLDED] = {"folded stacks",
	                          "give it to flamesvg, fold-top, fold-diff or fold-filter"},
		[INPUT_PPROF] = {"a pprof profile",
	                         "give it to flamesvg, fold-top, fold-diff or fold-filter"},
		[INPUT_SCHED_REPORT] = {"perf sched timehist or latency output",
	                                "give thread-states the perf.data itself"},
		[INPUT_OTHER_TEXT] = {"text of an unknown kind", "see --help for what is read"},
		[INPUT_UTF16] = {"UTF-16 text", "convert it with iconv -f UTF-16 -t UTF-8"},
		[INPUT_ARCHIVE] = {"a tar, zip or bzip2 archive", "unpack it first"},
		[INPUT_BINARY] = {"binary data of an unknown kind", "see --help for what is read"},
	};
	if (kind == INPUT_EMPTY && input_damage(input))
		return error_new("%s: cannot decompress it: %s", input_name(input),
		                 input_damage(input));
	if (kind == INPUT_COMPRESSED_ATRACE || kind == INPUT_PERFETTO || kind == INPUT_TRACE_JSON)
		return error_new("%s: is %s, which is not read directly; %s", input_name(input),
		                 kinds[kind].what, kinds[kind].advice);
	return error_new("%s: is %s, not %s; %s", input_name(input), kinds[kind].what, wanted,
	                 kinds[kind].advice);
}
