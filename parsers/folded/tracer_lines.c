#include "dialects.h"

/* Shorter runs of hexadecimal digits may be words: "add". */
enum { SHORTEST_ADDRESS = 6 };

static bool is_number(struct slice text)
{
	uint64_t value;
	return parse_hex(text, &value);
}

/* libbpf-tools and older bcc: "#3  0xffffffff81138b35 schedule". */
static struct slice without_position(struct slice text)
{
	struct slice rest = text, word = slice_split(&rest, ' ');
	if (rest.length && slice_starts_with(word, "#") && is_number(slice_from(word, 1))) {
		text = rest = slice_trim(rest);
		word = slice_split(&rest, ' ');
	}
	return rest.length && word.length >= SHORTEST_ADDRESS && is_number(word) ? slice_trim(rest)
	                                                                         : text;
}

/* "read+12 (/lib/libc.so.6)", "schedule+4 ([kernel.kallsyms])" */
static struct slice without_module(struct slice text)
{
	if (!slice_ends_with(text, ")"))
		return text;
	const char *module = memmem(text.data, text.length, " (/", 3)
	                             ?: memmem(text.data, text.length, " ([", 3);
	return module ? slice_between(text.data, module) : text;
}

static struct slice without_offset(struct slice text)
{
	const char *plus = memrchr(text.data, '+', text.length);
	if (!plus || plus == text.data)
		return text;
	struct slice offset = slice_between(plus + 1, text.data + text.length);
	uint64_t value;
	bool is_offset =
		slice_starts_with(offset, "0x") ? is_number(offset) : parse_decimal(offset, &value);
	return is_offset ? slice_between(text.data, plus) : text;
}

/* Under Python 3, some versions of bcc print b'schedule'. */
static struct slice without_quotes(struct slice text)
{
	bool is_quoted =
		text.length > 3 && slice_starts_with(text, "b'") && slice_ends_with(text, "'");
	return is_quoted ? (struct slice){text.data + 2, text.length - 3} : text;
}

struct slice function_of_frame_line(struct slice line)
{
	return without_offset(without_quotes(without_module(without_position(slice_trim(line)))));
}

bool is_tracer_chatter(struct slice text, const struct profile *so_far)
{
	if (slice_starts_with(text, "WARNING") || slice_starts_with(text, "Lost "))
		return false;
	return !profile_path_count(so_far) || !text.length || slice_starts_with(text, "#") ||
	       slice_starts_with(text, "^C") || slice_starts_with(text, "Detaching");
}
