#include "dialects.h"
#include "model/rust_name.h"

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

/* bpftrace: "spin+37@/src/a.c:14". A symbol's version, as in "read@GLIBC_2.2", has no line. */
static struct slice without_source_line(struct slice text)
{
	const char *colon = memrchr(text.data, ':', text.length);
	const char *at = colon ? memchr(text.data, '@', colon - text.data) : NULL;
	uint64_t line;
	return at && at > text.data && parse_decimal(slice_from(text, colon + 1 - text.data), &line)
	               ? slice_between(text.data, at)
	               : text;
}

/* DTrace: "libc.so.1`read". An address means nothing without its module. */
static struct slice without_dtrace_module(struct slice text)
{
	struct slice function = text;
	slice_split(&function, '`');
	return function.length && !slice_starts_with(function, "0x") ? function : text;
}

static bool take_inline_mark(struct slice *text)
{
	static const char before[] = "[inlined] ", after[] = " (inlined)";
	if (slice_starts_with(*text, before))
		*text = slice_from(*text, strlen(before));
	else if (slice_ends_with(*text, after))
		text->length -= strlen(after);
	else
		return false;
	return true;
}

uint32_t name_of_frame_line(struct profile *profile, struct slice line)
{
	struct slice text = without_position(slice_trim(line));
	bool is_inlined = take_inline_mark(&text);
	text = without_offset(without_source_line(without_quotes(without_module(text))));

	SCOPED(buffer) name = {0};
	rust_name_append(&name, without_dtrace_module(text));
	if (is_inlined)
		buffer_puts(&name, "_[i]");
	return profile_name_of_text(profile, buffer_slice(&name));
}

struct path reversed_path(uint32_t *names, size_t count)
{
	for (size_t low = 0; low < count / 2; low++) {
		uint32_t name = names[low];
		names[low] = names[count - 1 - low];
		names[count - 1 - low] = name;
	}
	return (struct path){names, (uint32_t)count};
}

bool is_tracer_chatter(struct slice text, const struct profile *so_far)
{
	if (slice_starts_with(text, "WARNING") || slice_starts_with(text, "Lost "))
		return false;
	return !profile_path_count(so_far) || !text.length || slice_starts_with(text, "#") ||
	       slice_starts_with(text, "Detaching");
}
