/* A name can hold anything, so we find the CPU first and work outwards from there. */
#include "parsers/ftrace_heading.h"

#include "parsers/words.h"

enum {
	MAX_LEAD = 128, /* the CPU starts within this many bytes, even after a buffer's name */
	MAX_TIME_DIGITS = 19,
	FRACTION_DIGITS = 9,
};

/* The kernel's TRACE_FLAG_ bits, which `trace-cmd report -R` prints as a number. */
enum { FLAG_IRQS_OFF = 0x01, FLAG_HARDIRQ = 0x08, FLAG_SOFTIRQ = 0x10, FLAG_NMI = 0x40 };

ALWAYS_INLINE void skip_blanks(struct slice *rest)
{
	while (rest->length && is_blank(rest->data[0]))
		*rest = slice_from(*rest, 1);
}

ALWAYS_INLINE void drop_last_blanks(struct slice *rest)
{
	while (rest->length && is_blank(rest->data[rest->length - 1]))
		rest->length--;
}

/* Returns how many it took. */
ALWAYS_INLINE size_t take_digits(struct slice *rest, size_t most, uint64_t *value)
{
	size_t count = 0, limit = MIN(most, rest->length);
	uint64_t sum = 0;
	for (; count < limit && is_digit(rest->data[count]); count++)
		sum = sum * 10 + (rest->data[count] - '0');
	*value = sum;
	*rest = slice_from(*rest, count);
	return count;
}

/* "12.345678:", the latency layout's "345us+:", or the bare count of a clock that is no clock. */
ALWAYS_INLINE bool take_time(struct slice *rest, uint64_t *time, uint64_t *ticks)
{
	static const uint32_t scales[FRACTION_DIGITS + 1] = {
		0, 100000000, 10000000, 1000000, 100000, 10000, 1000, 100, 10, 1};
	struct slice at = *rest;
	uint64_t whole, fraction;
	skip_blanks(&at);
	if (!take_digits(&at, MAX_TIME_DIGITS, &whole))
		return false;

	*time = NO_TIME;
	*ticks = whole;
	if (take_prefix(&at, ".")) {
		size_t digits = take_digits(&at, FRACTION_DIGITS, &fraction);
		if (!digits || whole >= INT64_MAX / NS_PER_S)
			return false;
		*time = whole * NS_PER_S + fraction * scales[digits];
	} else if (take_prefix(&at, "us")) {
		if (whole >= INT64_MAX / NS_PER_US)
			return false;
		*time = whole * NS_PER_US;
		/* A mark says how long it is until the next line. */
		at = slice_from(at, at.length && at.data[0] != ':');
	}
	if (!take_prefix(&at, ":") || (at.length && !is_blank(at.data[0])))
		return false;
	*rest = at;
	return true;
}

/*
 * "dNh2.": interrupts off, a reschedule due, the context, and depths. Some real-time kernels have a
 * second column for rescheduling, but no other column uses the context's letters.
 */
ALWAYS_INLINE bool take_flags(struct slice *rest, struct ftrace_heading *heading)
{
	struct slice flags = take_word(rest);
	if (flags.length < strlen("d.h") || flags.length > strlen("d..h1234"))
		return false;
	/* D and b add that bottom halves are off, and X means that the machine cannot tell. */
	char first = flags.data[0];
	heading->interrupts_are_off = first == 'd' || first == 'D' || first == 'X';
	if (!heading->interrupts_are_off && first != '.' && first != 'b')
		return false;
	heading->context = CONTEXT_TASK;
	for (size_t i = 2; i < MIN(flags.length, 4); i++) {
		char letter = (char)(flags.data[i] | ('a' - 'A'));
		if (letter == 'h' || letter == 'z')
			heading->context = CONTEXT_HARDIRQ;
		else if (letter == 's')
			heading->context = CONTEXT_SOFTIRQ;
	}
	return true;
}

static bool take_numeric_flags(struct slice *rest, struct ftrace_heading *heading)
{
	uint64_t flags;
	if (!take_number(rest, &flags))
		return false;
	heading->interrupts_are_off = flags & FLAG_IRQS_OFF;
	heading->context = flags & (FLAG_HARDIRQ | FLAG_NMI) ? CONTEXT_HARDIRQ
	                   : flags & FLAG_SOFTIRQ            ? CONTEXT_SOFTIRQ
	                                                     : CONTEXT_TASK;
	return true;
}

/* FLAGS SECONDS: REST */
ALWAYS_INLINE bool parse_after_cpu(struct slice text, struct ftrace_heading *heading)
{
	heading->context = CONTEXT_UNKNOWN;
	heading->interrupts_are_off = false;
	if (take_prefix(&text, "-") && !take_numeric_flags(&text, heading))
		return false;
	skip_blanks(&text);
	if (text.length && !is_digit(text.data[0]) && !take_flags(&text, heading))
		return false;
	if (!take_time(&text, &heading->time, &heading->ticks))
		return false;
	skip_blanks(&text);
	/* `trace-cmd report --ts-diff` adds the time since the line before. */
	if (slice_starts_with(text, "(+")) {
		take_word(&text);
		skip_blanks(&text);
	}
	heading->rest = text;
	return true;
}

/* "(  123)", or dashes if the kernel has forgotten it. */
ALWAYS_INLINE bool take_last_tgid(struct slice *lead, int32_t *pid)
{
	if (!take_last_int(lead, pid))
		while (take_suffix(lead, "-"))
			;
	drop_last_blanks(lead);
	if (!take_suffix(lead, "("))
		return false;
	drop_last_blanks(lead);
	return true;
}

/* COMM-TID (TGID) */
ALWAYS_INLINE bool parse_before_cpu(struct slice lead, struct ftrace_heading *heading)
{
	heading->pid = UNKNOWN_ID;
	drop_last_blanks(&lead);
	if (take_suffix(&lead, ")") && !take_last_tgid(&lead, &heading->pid))
		return false;
	/* The dash after the name passes for a sign. */
	int32_t negated;
	if (!take_last_int(&lead, &negated) || lead.data[lead.length] != '-')
		return false;
	heading->tid = -negated;
	heading->pid = heading->pid > 0 ? heading->pid : UNKNOWN_ID;
	heading->comm = lead;
	return true;
}

ALWAYS_INLINE bool take_cpu(struct slice *rest, size_t least_digits, int32_t *cpu)
{
	uint64_t number;
	size_t digits = take_digits(rest, MAX_DIGITS, &number);
	*cpu = (int32_t)number;
	return digits >= least_digits;
}

static bool parse_latency_layout(struct slice line, struct ftrace_heading *heading)
{
	for (struct slice rest = line; rest.length && line.length - rest.length < MAX_LEAD;) {
		take_word(&rest);
		struct slice after = rest;
		skip_blanks(&after);
		if (take_cpu(&after, 1, &heading->cpu) && after.length &&
		    !is_blank(after.data[0]) && parse_after_cpu(after, heading) &&
		    heading->context != CONTEXT_UNKNOWN &&
		    parse_before_cpu(without_last(line, rest.length), heading))
			return true;
	}
	return false;
}

bool ftrace_heading_parse(struct slice line, struct ftrace_heading *heading)
{
	struct slice lead = {line.data, MIN(line.length, MAX_LEAD)};
	while (take_through(&lead, "[")) {
		struct slice after = slice_between(lead.data, slice_end(line));
		if (take_cpu(&after, strlen("000"), &heading->cpu) && take_prefix(&after, "]") &&
		    parse_after_cpu(after, heading) &&
		    parse_before_cpu(slice_between(line.data, lead.data - 1), heading))
			return true;
	}
	return parse_latency_layout(line, heading);
}
