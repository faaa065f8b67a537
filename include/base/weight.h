/* The numbers of folded text, held exactly. */
#pragma once

#include "base/text.h"

/* Billionths of the profile's unit, so that fractions and counts up to 2^64 both add exactly. */
typedef unsigned __int128 weight;
#define WEIGHT_ONE ((weight)1000000000)
enum { WEIGHT_DECIMALS = 9 };

/* The difference of two weights. */
typedef __int128 signed_weight;

/* The limit of a count, and of a column's total. */
#define WEIGHT_MAX (UINT64_MAX * WEIGHT_ONE)

/*
 * Takes all of "12", "0.5" or "2e3", rounding half up to nine decimals. Any number that is too
 * large gives WEIGHT_MAX + 1.
 */
bool parse_weight(struct slice text, weight *value);

/* Half up, to a multiple of `step`. */
weight weight_round(weight value, weight step);

/* value * numerator / denominator, rounded half up; WEIGHT_MAX + 1 if that is too large. */
weight weight_scale(weight value, weight numerator, weight denominator);

struct short_text format_weight(weight value);         /* exact: "1234.5" */
struct short_text format_weight_grouped(weight value); /* exact: "1,234.5" */

/* Nanoseconds in "us", "ms", "seconds" and so on; 0 for NULL and for what is no unit of time. */
uint64_t unit_ns(const char *unit);

/* Whether two names, either of which may be NULL, mean the same unit. */
bool units_agree(const char *a, const char *b);

/* For people: a duration if `unit` is one of time, else a grouped number without the unit. */
struct short_text format_amount(weight value, const char *unit);

static inline double weight_to_double(weight value)
{
	return (double)value / (double)WEIGHT_ONE;
}

static inline weight weight_magnitude(signed_weight value)
{
	return value < 0 ? -value : value;
}

/* Folded time is in microseconds. */
static inline weight weight_of_ns(uint64_t ns)
{
	return ns * (WEIGHT_ONE / 1000);
}
