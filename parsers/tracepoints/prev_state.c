#include "prev_state.h"

#include <stdlib.h>

#include "model/capture_info.h"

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

enum state_quirk state_quirk_of(const char *kernel_release)
{
	uint64_t release = kernel_release_number(kernel_release);
	if (release >= KERNEL_RELEASE(4, 14, 0) && release < KERNEL_RELEASE(4, 14, 64))
		return STATES_INDEXED;
	if ((release >= KERNEL_RELEASE(4, 14, 64) && release < KERNEL_RELEASE(4, 14, 102)) ||
	    (release >= KERNEL_RELEASE(4, 15, 0) && release < KERNEL_RELEASE(4, 19, 9)))
		return STATES_SHIFTED;
	return STATES_AS_PRINTED;
}

bool switch_records_mark_preemption(const char *kernel_release)
{
	return kernel_release_number(kernel_release) >= KERNEL_RELEASE(4, 17, 0);
}

enum { LAST_INDEX = 8 };

/* These kernel threads wait for work in the idle state, and cannot be traced by a debugger. */
static bool idles_between_jobs(struct slice comm)
{
	return slice_starts_with(comm, "kworker/") || slice_starts_with(comm, "rcu_");
}

/* Read as bits, these would be two states at once, or a kernel thread under a debugger. */
static bool is_index(uint64_t value, struct slice comm)
{
	return value < LAST_INDEX ? value & (value - 1)
	                          : value == LAST_INDEX && idles_between_jobs(comm);
}

static uint64_t as_printed(enum state_quirk quirk, uint64_t value, struct slice comm)
{
	switch (quirk) {
	case STATES_INDEXED:
		return value >= 1 && value <= LAST_INDEX ? 1U << (value - 1) : 0;
	case STATES_SHIFTED:
		/* Idle and preempted share a value, which trace-cmd prints as R, that is 0. */
		if (value == TODAYS_PREEMPTED || !value)
			return idles_between_jobs(comm) ? TODAYS_PREEMPTED >> 1 : 0;
		return value >> 1;
	default:
		return value;
	}
}

enum task_state state_decode(struct state_encoding *encoding, uint64_t value, struct slice comm)
{
	if (is_index(value, comm) && encoding->quirk == STATES_AS_PRINTED &&
	    encoding->idle == todays_encoding.idle)
		encoding->quirk = STATES_INDEXED;
	uint64_t bits = as_printed(encoding->quirk, value, comm);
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
