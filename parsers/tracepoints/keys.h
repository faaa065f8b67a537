/* Finding values in a printed payload. */
#pragma once

#include "parsers/words.h"

/* What follows "KEY=" or "KEY: " at the start of a word. */
bool find_value(struct slice text, const char *key, struct slice *value);

/* Decimal, perhaps negative, or hexadecimal after 0x. */
bool take_signed(struct slice *rest, uint64_t *number);
bool find_number(struct slice text, const char *key, uint64_t *number);

/* A table of them ends with a NULL name. */
struct named_bits {
	const char *name;
	uint32_t bits;
};

/* "A|B", in which any part may be a number. */
bool parse_flags(struct slice text, const struct named_bits *table, uint64_t *flags);
