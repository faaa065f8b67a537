#include "prev_state.h"

#include <stdio.h>
#include <stdlib.h>

static const struct state_encoding todays_encoding = {
	.sleeping = 0x01,
	.uninterruptible = 0x02,
	.stopped = 0x04 | 0x08,
	.dead = 0x10 | 0x20,
	.idle = 0x40 | 0x80,
};

static uint32_t *mask_of(struct state_encoding *encoding, char letter)
{
	switch (letter) {
	case 'S':
		return &encoding->sleeping;
	case 'D':
		return &encoding->uninterruptible;
	case 'T':
	case 't':
		return &encoding->stopped;
	case 'X':
	case 'Z':
	case 'x':
		return &encoding->dead;
	case 'I':
	case 'P':
		return &encoding->idle;
	case 'N':
		return &encoding->no_load;
	default:
		return &encoding->other;
	}
}

/* Reads the `0x02, "D"` that follows a brace. */
static void read_table_entry(struct state_encoding *encoding, const char *entry)
{
	char *rest;
	uint32_t bits = strtoul(entry, &rest, 0);
	rest += strspn(rest, "uUlL, ");
	if (rest[0] == '"')
		*mask_of(encoding, rest[1]) |= bits;
}

struct state_encoding state_encoding_of(const char *print_format, enum state_quirk quirk)
{
	struct state_encoding encoding = {0};
	for (const char *brace = print_format; (brace = strchr(brace, '{')); brace++)
		read_table_entry(&encoding, brace + 1);
	if (!encoding.sleeping || !encoding.uninterruptible)
		encoding = todays_encoding;
	/* Both faults came after the table took today's form, whatever a vendor calls its kernel.
	 */
	if (encoding.idle == todays_encoding.idle)
		encoding.quirk = quirk;
	return encoding;
}

#define RELEASE(major, minor, patch) ((major)*100000000ULL + (minor)*10000ULL + (patch))

/* A release that is not known counts as a new one. */
static uint64_t release_number(const char *kernel_release)
{
	unsigned major, minor, patch = 0;
	if (!kernel_release || sscanf(kernel_release, "%3u.%3u.%4u", &major, &minor, &patch) < 2)
		return UINT64_MAX;
	return RELEASE(major, minor, patch);
}

enum state_quirk state_quirk_of(const char *kernel_release)
{
	uint64_t release = release_number(kernel_release);
	if (release >= RELEASE(4, 14, 0) && release < RELEASE(4, 14, 64))
		return STATES_INDEXED;
	if ((release >= RELEASE(4, 14, 64) && release < RELEASE(4, 14, 102)) ||
	    (release >= RELEASE(4, 15, 0) && release < RELEASE(4, 19, 9)))
		return STATES_SHIFTED;
	return STATES_AS_PRINTED;
}

bool switch_records_mark_preemption(const char *kernel_release)
{
	return release_number(kernel_release) >= RELEASE(4, 17, 0);
}

static uint64_t as_printed(enum state_quirk quirk, uint64_t value)
{
	enum { LAST_INDEX = 8 };
	switch (quirk) {
	case STATES_INDEXED:
		return value >= 1 && value <= LAST_INDEX ? 1U << (value - 1) : 0;
	case STATES_SHIFTED:
		/* An idle kernel thread has this value too, but preemption matters more. */
		return value == TODAYS_PREEMPTED ? 0 : value >> 1;
	default:
		return value;
	}
}

enum task_state state_decode(const struct state_encoding *encoding, uint64_t value)
{
	uint64_t bits = as_printed(encoding->quirk, value);
	/* A bit above the table means preempted, whatever state the task had announced. */
	uint64_t known = encoding->sleeping | encoding->uninterruptible | encoding->stopped |
	                 encoding->dead | encoding->idle | encoding->no_load | encoding->other;
	if (bits & ~known)
		return TASK_RUNNABLE;
	if (bits & encoding->dead)
		return TASK_DEAD;
	if (bits & encoding->stopped)
		return TASK_STOPPED;
	if (bits & (encoding->idle | encoding->no_load))
		return TASK_IDLE;
	if (bits & encoding->uninterruptible)
		return TASK_UNINTERRUPTIBLE;
	return bits & encoding->sleeping ? TASK_SLEEPING : TASK_RUNNABLE;
}
