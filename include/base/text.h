/* Text for people: names made safe to show, and numbers in readable units. */
#pragma once

#include <stdint.h>

#include "base/buffer.h"

#define NS_PER_US UINT64_C(1000)
#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_S UINT64_C(1000000000)

/* Makes the C library read UTF-8, whatever the user's locale. Call it once, first. */
void text_init(void);

/* Appends valid, printable UTF-8: every other byte becomes \xNN. */
void text_append_printable(struct buffer *out, struct slice bytes);

/* The terminal columns that printable text takes. */
size_t text_width(struct slice printable);

/* Returned by value, so that format_duration(ns).text can be a printf argument. */
struct short_text {
	char text[48];
};

/* Cuts off what does not fit. */
struct short_text format_short(const char *format, ...) PRINTF(1, 2);

struct short_text format_duration(uint64_t ns);            /* "12.3 ms" */
struct short_text format_round_duration(uint64_t ns);      /* without trailing zeros: "2 ms" */
struct short_text format_timestamp(uint64_t ns);           /* perf's seconds: "18.809831586" */
struct short_text format_count(uint64_t count);            /* "1,234,567" */
struct short_text format_share(double part, double whole); /* "12.3%", "<0.1%" */

/* These take all of `text` or fail, and fail on overflow. */
bool parse_decimal(struct slice text, uint64_t *value);
bool parse_hex(struct slice text, uint64_t *value); /* with or without 0x */

/* Digits with an optional fraction, times `scale`, which is a power of ten. Truncates. */
bool parse_scaled(struct slice text, uint64_t scale, uint64_t *value);
