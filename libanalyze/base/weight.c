#include "base/weight.h"

#include <stdio.h>
#include <strings.h>

/* Any exponent beyond this gives zero or an overflow, however long the digits of a line are. */
enum { EXPONENT_LIMIT = 1 << 30 };

static struct slice take_digits(struct slice *text)
{
	struct slice digits = {text->data, 0};
	while (digits.length < text->length && (unsigned)text->data[digits.length] - '0' <= 9)
		digits.length++;
	*text = slice_from(*text, digits.length);
	return digits;
}

static bool take_char(struct slice *text, char c)
{
	bool is_there = text->length && text->data[0] == c;
	*text = slice_from(*text, is_there);
	return is_there;
}

static bool take_exponent(struct slice *text, int64_t *exponent)
{
	*exponent = 0;
	if (!take_char(text, 'e') && !take_char(text, 'E'))
		return true;
	bool is_negative = !take_char(text, '+') && take_char(text, '-');
	struct slice digits = take_digits(text);
	for (size_t i = 0; i < digits.length; i++)
		*exponent = MIN(*exponent * 10 + digits.data[i] - '0', EXPONENT_LIMIT);
	if (is_negative)
		*exponent = -*exponent;
	return digits.length > 0;
}

static unsigned digit_at(struct slice whole, struct slice fraction, size_t place)
{
	if (place < whole.length)
		return whole.data[place] - '0';
	place -= whole.length;
	return place < fraction.length ? fraction.data[place] - '0' : 0;
}

bool parse_weight(struct slice text, weight *value)
{
	struct slice whole = take_digits(&text);
	struct slice fraction = take_char(&text, '.') ? take_digits(&text) : slice_of("");
	int64_t digits = (int64_t)(whole.length + fraction.length), exponent;
	if (!digits || !take_exponent(&text, &exponent) || text.length)
		return false;

	int64_t kept = (int64_t)whole.length + exponent + WEIGHT_DECIMALS;
	weight sum = 0;
	for (int64_t i = 0; i < kept && sum <= WEIGHT_MAX && (sum || i < digits); i++)
		sum = sum * 10 + digit_at(whole, fraction, i);
	sum += kept >= 0 && digit_at(whole, fraction, kept) >= 5;
	*value = MIN(sum, WEIGHT_MAX + 1);
	return true;
}

weight weight_round(weight value, weight step)
{
	return (value + step / 2) / step * step;
}

weight weight_scale(weight value, weight numerator, weight denominator)
{
	weight product;
	if (!__builtin_mul_overflow(value, numerator, &product)) {
		weight quotient = product / denominator;
		quotient += 2 * (product - quotient * denominator) >= denominator;
		return MIN(quotient, WEIGHT_MAX + 1);
	}

	/* Long multiplication, dividing as it goes. Weights have 94 bits, so 32 more fit. */
	weight quotient = 0, remainder = 0;
	for (int shift = 64; shift >= 0 && quotient <= WEIGHT_MAX; shift -= 32) {
		remainder = (remainder << 32) + value * (uint32_t)(numerator >> shift);
		quotient = (quotient << 32) + remainder / denominator;
		remainder %= denominator;
	}
	quotient += 2 * remainder >= denominator;
	return MIN(quotient, WEIGHT_MAX + 1);
}

static struct short_text format_digits(weight value, bool is_grouped)
{
	struct short_text result;
	char *end = result.text + sizeof result.text, *at = end;
	*--at = '\0';

	weight whole = value / WEIGHT_ONE;
	uint32_t fraction = value - whole * WEIGHT_ONE;
	if (fraction) {
		int places = WEIGHT_DECIMALS;
		for (; fraction % 10 == 0; fraction /= 10)
			places--;
		for (; places; places--, fraction /= 10)
			*--at = (char)('0' + fraction % 10);
		*--at = '.';
	}
	uint64_t rest = MIN(whole, UINT64_MAX);
	for (int place = 0; rest || !place; place++, rest /= 10) {
		if (is_grouped && place && place % 3 == 0)
			*--at = ',';
		*--at = (char)('0' + rest % 10);
	}
	memmove(result.text, at, end - at);
	return result;
}

struct short_text format_weight(weight value)
{
	return format_digits(value, false);
}

struct short_text format_weight_grouped(weight value)
{
	return format_digits(value, true);
}

uint64_t unit_ns(const char *unit)
{
	static const struct {
		uint64_t ns;
		const char *names[7];
	} units[] = {
		{1, {"ns", "nsec", "nsecs", "nanos", "nanoseconds"}},
		{NS_PER_US, {"us", "usec", "usecs", "micros", "microseconds", "µs", "μs"}},
		{NS_PER_MS, {"ms", "msec", "msecs", "millis", "milliseconds"}},
		{NS_PER_S, {"s", "sec", "secs", "seconds"}},
	};
	for (size_t i = 0; unit && i < COUNT_OF(units); i++)
		for (size_t j = 0; j < COUNT_OF(units[i].names) && units[i].names[j]; j++)
			if (strcasecmp(unit, units[i].names[j]) == 0)
				return units[i].ns;
	return 0;
}

bool units_agree(const char *a, const char *b)
{
	if (unit_ns(a) || unit_ns(b))
		return unit_ns(a) == unit_ns(b);
	return !a || !b || strcmp(a, b) == 0;
}

struct short_text format_amount(weight value, const char *unit)
{
	weight ns = weight_scale(value, unit_ns(unit), WEIGHT_ONE);
	if (unit_ns(unit) && ns <= UINT64_MAX)
		return format_duration(ns);
	return format_weight_grouped(
		value < WEIGHT_ONE / 10 ? value : weight_round(value, WEIGHT_ONE / 1000));
}
