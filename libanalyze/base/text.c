#include "base/text.h"

#include <inttypes.h>
#include <locale.h>
#include <stdio.h>
#include <wchar.h>
#include <wctype.h>

void text_init(void)
{
	setlocale(LC_CTYPE, "C.UTF-8");
}

static bool reorders_text(wchar_t c)
{
	return (c >= 0x202a && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
}

/* The length of the first character, or 0 if it cannot be shown. */
static size_t printable_length(struct slice bytes, wchar_t *c)
{
	*c = (unsigned char)bytes.data[0];
	if (*c < 0x80)
		return *c >= ' ' && *c != 0x7f;
	mbstate_t state = {0};
	size_t length = mbrtowc(c, bytes.data, bytes.length, &state);
	return length <= bytes.length && iswprint(*c) && !reorders_text(*c) ? length : 0;
}

void text_append_printable(struct buffer *out, struct slice bytes)
{
	while (bytes.length) {
		size_t run = 0, length;
		wchar_t c;
		while (run < bytes.length && bytes.data[run] >= ' ' && bytes.data[run] <= '~')
			run++;
		while (run < bytes.length &&
		       (length = printable_length(slice_from(bytes, run), &c)))
			run += length;
		buffer_append(out, (struct slice){bytes.data, run});
		if (run < bytes.length)
			buffer_printf(out, "\\x%02x", (unsigned char)bytes.data[run++]);
		bytes = slice_from(bytes, run);
	}
}

size_t text_width(struct slice printable)
{
	size_t width = 0;
	while (printable.length) {
		wchar_t c;
		size_t length = printable_length(printable, &c);
		width += length > 1 && wcwidth(c) >= 0 ? wcwidth(c) : 1;
		printable = slice_from(printable, MAX(length, 1));
	}
	return width;
}

struct short_text format_short(const char *format, ...)
{
	struct short_text result;
	va_list values;
	va_start(values, format);
	vsnprintf(result.text, sizeof result.text, format, values);
	va_end(values);
	return result;
}

struct short_text format_duration(uint64_t ns)
{
	static const char *const units[] = {"µs", "ms", "s"};
	if (ns < NS_PER_US)
		return format_short("%" PRIu64 "%s", ns, ns ? " ns" : "");

	double value = (double)ns / NS_PER_US;
	size_t unit = 0;
	for (; value >= 999.5 && unit + 1 < COUNT_OF(units); unit++)
		value /= 1000;
	int decimals = value < 9.995 ? 2 : value < 99.95 ? 1 : 0;
	return format_short("%.*f %s", decimals, value, units[unit]);
}

struct short_text format_round_duration(uint64_t ns)
{
	struct short_text full = format_duration(ns);
	const char *unit = strchr(full.text, ' '), *end = unit;
	if (!strchr(full.text, '.'))
		return full;
	while (end[-1] == '0')
		end--;
	end -= end[-1] == '.';
	return format_short("%.*s%s", SLICE_ARGS(slice_between(full.text, end)), unit);
}

struct short_text format_timestamp(uint64_t ns)
{
	return format_short("%" PRIu64 ".%09" PRIu64, ns / NS_PER_S, ns % NS_PER_S);
}

struct short_text format_count(uint64_t count)
{
	if (count < 1000)
		return format_short("%" PRIu64, count);
	return format_short("%s,%03" PRIu64, format_count(count / 1000).text, count % 1000);
}

struct short_text format_share(double part, double whole)
{
	double percent = whole > 0 ? 100 * part / whole : 0;
	if (percent > 0 && percent < 0.05)
		return format_short("<0.1%%");
	return format_short("%.*f%%", percent > 0 && part != whole, percent);
}

static inline bool parse_digits(struct slice text, unsigned base, uint64_t *value)
{
	/* Each digit's value plus one. A branch between digits and letters cannot be predicted. */
	static const uint8_t values[256] = {
		['0'] = 1,  ['1'] = 2,  ['2'] = 3,  ['3'] = 4,  ['4'] = 5,  ['5'] = 6,
		['6'] = 7,  ['7'] = 8,  ['8'] = 9,  ['9'] = 10, ['a'] = 11, ['b'] = 12,
		['c'] = 13, ['d'] = 14, ['e'] = 15, ['f'] = 16, ['A'] = 11, ['B'] = 12,
		['C'] = 13, ['D'] = 14, ['E'] = 15, ['F'] = 16,
	};
	uint64_t sum = *value = 0;
	for (size_t i = 0; i < text.length; i++) {
		unsigned digit = values[(unsigned char)text.data[i]] - 1U;
		if (digit >= base || __builtin_mul_overflow(sum, base, &sum) ||
		    __builtin_add_overflow(sum, digit, &sum))
			return false;
	}
	*value = sum;
	return text.length > 0;
}

bool parse_decimal(struct slice text, uint64_t *value)
{
	return parse_digits(text, 10, value);
}

bool parse_hex(struct slice text, uint64_t *value)
{
	return parse_digits(slice_starts_with(text, "0x") ? slice_from(text, 2) : text, 16, value);
}

bool parse_scaled(struct slice text, uint64_t scale, uint64_t *value)
{
	struct slice fraction = text, whole = slice_split(&fraction, '.');
	if (!parse_decimal(whole, value) && (whole.length || !fraction.length))
		return false;
	if (__builtin_mul_overflow(*value, scale, value))
		return false;
	for (size_t i = 0; i < fraction.length; i++) {
		unsigned digit = (unsigned char)fraction.data[i] - '0';
		scale /= 10;
		if (digit > 9 || __builtin_add_overflow(*value, digit * scale, value))
			return false;
	}
	return true;
}
