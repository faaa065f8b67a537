/*
 * A name ends at the first place where all that should follow it does follow. The kernel's 15 bytes
 * are too few to imitate that.
 */
#include "sched_payloads.h"

#include "words.h"

static const char todays_letters[] = "SDTtXZPI";

static uint16_t bit_of(char letter)
{
	const char *found = letter ? strchr(todays_letters, letter) : NULL;
	return found ? 1 << (found - todays_letters) : 0;
}

/* Where perf fails to parse the format, it prints the number. */
static bool parse_state_number(struct slice word, struct printed_state *state)
{
	uint64_t value;
	if (!take_number(&word, &value))
		return false;
	*state = (struct printed_state){value & UINT8_MAX, value > UINT8_MAX};
	return true;
}

/* "S", "R+", "D|K". Before Linux 4.14, x was dead and N made a sleep idle. */
static bool parse_state(struct slice word, struct printed_state *state)
{
	*state = (struct printed_state){.is_preempted = take_suffix(&word, "+")};
	if (!word.length || is_digit(word.data[0]))
		return parse_state_number(word, state);
	for (size_t i = 0; i < word.length; i++) {
		char letter = word.data[i];
		if (!isalpha((unsigned char)letter) && letter != '|')
			return false;
		state->bits |= bit_of(letter == 'x' ? 'X' : letter == 'N' ? 'I' : letter);
	}
	return true;
}

static bool take_tid(struct slice *rest, int32_t *tid)
{
	return take_int(rest, tid) && *tid >= 0;
}

static inline bool take_priority(struct slice *rest, const char *key)
{
	int32_t priority;
	return take_prefix(rest, key) && take_int(rest, &priority);
}

/* "COMM prev_pid=1 prev_prio=120" and the like. Inlined, its keys become constants. */
ALWAYS_INLINE bool take_keyed_task(struct slice *rest, const char *tid_key,
                                   const char *priority_key, struct task_ref *task)
{
	for (struct slice at = *rest; take_through(&at, tid_key);) {
		struct slice after = at;
		if (take_tid(&after, &task->global_tid) && take_priority(&after, priority_key)) {
			task->comm = slice_between(rest->data, at.data - strlen(tid_key));
			*rest = after;
			return true;
		}
	}
	return false;
}

/* The plugin's "COMM:1 [120]", with `accepts` judging what follows. */
static bool take_short_task(struct slice *rest, bool (*accepts)(struct slice after),
                            struct task_ref *task)
{
	for (struct slice at = *rest; take_through(&at, ":");) {
		struct slice after = at;
		if (take_tid(&after, &task->global_tid) && take_priority(&after, " [") &&
		    take_prefix(&after, "]") && accepts(after)) {
			task->comm = slice_between(rest->data, at.data - 1);
			*rest = after;
			return true;
		}
	}
	return false;
}

static bool read_keyed_switch(struct slice text, struct printed_state *state, struct event *event)
{
	if (!take_prefix(&text, "prev_comm=") ||
	    !take_keyed_task(&text, " prev_pid=", " prev_prio=", &event->sched_switch.prev) ||
	    !take_prefix(&text, " prev_state=") || !parse_state(take_word(&text), state))
		return false;
	take_prefix(&text, " ==>");
	return take_prefix(&text, " next_comm=") &&
	       take_keyed_task(&text, " next_pid=", " next_prio=", &event->sched_switch.next);
}

static bool precedes_arrow(struct slice after)
{
	take_word(&after);
	return slice_starts_with(after, " ==> ");
}

static bool ends_payload(struct slice after)
{
	return !slice_trim(after).length || slice_starts_with(after, " ABI:") ||
	       (after.length >= ADDRESS_WIDTH && after.data[0] == ' ' &&
	        isxdigit((unsigned char)after.data[ADDRESS_WIDTH - 1]));
}

/*
 * The plugin long kept the letters of old kernels. With a newer one, its W is an idle kernel
 * thread, and its x a parked one, which is named after its CPU.
 */
static bool parse_short_state(struct slice word, struct slice comm, struct printed_state *state)
{
	if (slice_is(word, "W") || (slice_is(word, "x") && slice_contains(comm, "/")))
		word = slice_of("I");
	return parse_state(word, state);
}

static bool read_short_switch(struct slice text, struct printed_state *state, struct event *event)
{
	return take_short_task(&text, precedes_arrow, &event->sched_switch.prev) &&
	       parse_short_state(take_word(&text), event->sched_switch.prev.comm, state) &&
	       take_prefix(&text, " ==> ") &&
	       take_short_task(&text, ends_payload, &event->sched_switch.next);
}

bool read_switch_payload(struct payload *payload, struct event *event)
{
	return read_keyed_switch(payload->text, &payload->state, event) ||
	       read_short_switch(payload->text, &payload->state, event);
}

/* `success` is gone from new kernels, and the plugin may complain of that in its place. */
static bool take_target_cpu(struct slice *rest, int32_t *cpu)
{
	if (!take_prefix(rest, " success=1") && !take_prefix(rest, " success=0"))
		take_prefix(rest, "<CANT FIND FIELD success>");
	return (take_prefix(rest, " target_cpu=") || take_prefix(rest, " CPU:")) &&
	       take_int(rest, cpu);
}

static bool precedes_target_cpu(struct slice after)
{
	int32_t cpu;
	return take_target_cpu(&after, &cpu);
}

static bool take_keyed_wakee(struct slice *rest, struct task_ref *wakee)
{
	struct slice text = *rest;
	if (!take_prefix(&text, "comm="))
		return false;
	const char *name = text.data;
	while (take_keyed_task(&text, " pid=", " prio=", wakee)) {
		if (precedes_target_cpu(text)) {
			wakee->comm = slice_between(name, slice_end(wakee->comm));
			*rest = text;
			return true;
		}
	}
	return false;
}

bool read_wake_payload(struct payload *payload, struct event *event)
{
	struct slice text = payload->text;
	struct task_ref wakee;
	int32_t cpu;
	if (!(take_keyed_wakee(&text, &wakee) ||
	      take_short_task(&text, precedes_target_cpu, &wakee)) ||
	    !take_target_cpu(&text, &cpu))
		return false;
	event->wakee.global_tid = wakee.global_tid;
	event->wakee.comm = wakee.comm;
	event->wakee.target_cpu = cpu >= 0 && cpu < MAX_CPUS ? cpu : UNKNOWN_ID;
	return true;
}
