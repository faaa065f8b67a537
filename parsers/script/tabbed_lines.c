#include "tabbed_lines.h"

typedef uint8_t lanes __attribute__((vector_size(16)));
typedef uint64_t halves __attribute__((vector_size(16)));

/* The processor does not read ahead into the next page by itself. */
enum { STEP = 4 * sizeof(lanes), PREFETCH_DISTANCE = 2048 };

static lanes load(const char *at)
{
	lanes bytes;
	memcpy(&bytes, at, sizeof bytes);
	return bytes;
}

/* Counts the newlines in STEP bytes, unless one of them has no tab after it. */
static bool count_tabbed(const char *at, uint64_t *count)
{
	lanes newlines = {0}, untabbed = {0};
#pragma GCC unroll 4
	for (size_t i = 0; i < STEP; i += sizeof(lanes)) {
		lanes is_newline = load(at + i) == '\n';
		newlines -= is_newline;
		untabbed |= is_newline & ~(lanes)(load(at + i + 1) == '\t');
	}
	if (((halves)untabbed)[0] | ((halves)untabbed)[1])
		return false;
	const uint64_t each_byte =
		0x0101010101010101; /* multiplying sums the bytes in the top one */
	*count += (((halves)newlines)[0] + ((halves)newlines)[1]) * each_byte >> 56;
	return true;
}

uint64_t skip_tabbed_lines(struct slice *text)
{
	if (!slice_starts_with(*text, "\t"))
		return 0;
	struct slice rest = *text;
	uint64_t count = 0;
	for (; rest.length > STEP && count_tabbed(rest.data, &count); rest = slice_from(rest, STEP))
		__builtin_prefetch(rest.data + PREFETCH_DISTANCE);
	do {
		slice_split(&rest, '\n');
		count++;
	} while (slice_starts_with(rest, "\t"));
	*text = rest;
	return count;
}
