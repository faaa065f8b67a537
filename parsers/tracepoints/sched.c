/*
 * The scheduler's tracepoints. A task's name can hold anything, even the text around it, so in
 * print it ends at the first place where all that should follow it does follow. The kernel's 15
 * bytes are too few to imitate that.
 */
#include "keys.h"
#include "parsers/words.h"
#include "payload.h"

/* Each payload begins with a task, whose name is the first string. A switch has two. */
enum { TID, PRIORITY, NUMBERS_PER_TASK };
enum { FIRST_TASK, SECOND_TASK };
enum { SWITCH_STATE = 2 * NUMBERS_PER_TASK };
enum { TARGET_CPU = NUMBERS_PER_TASK, ORIGINAL_CPU };
enum { IS_FOR_IO = TID + 1 };
enum { EXEC_TID, EXEC_OLD_TID };

static int32_t thread_id(uint64_t number)
{
	return MAX((int32_t)number, UNKNOWN_ID);
}

static int32_t cpu_number(uint64_t number)
{
	return (uint32_t)number < MAX_CPUS ? (int32_t)number : UNKNOWN_ID;
}

static struct task_ref task_of(const struct field_values *values, size_t task)
{
	const uint64_t *numbers = values->numbers + task * NUMBERS_PER_TASK;
	return (struct task_ref){thread_id(numbers[TID]), (int32_t)numbers[PRIORITY],
	                         values->strings[task]};
}

/* "KEY" and an int. */
ALWAYS_INLINE bool take_keyed(struct slice *rest, const char *key, uint64_t *number)
{
	int32_t value;
	if (!take_prefix(rest, key) || !take_int(rest, &value))
		return false;
	*number = (uint32_t)value;
	return true;
}

/* NAME, a key and a tid, a key and a priority, and then something that `may_follow` accepts. */
ALWAYS_INLINE bool take_task(struct slice *rest, const char *tid_key, const char *priority_key,
                             bool (*may_follow)(struct slice after), struct field_values *values,
                             size_t task)
{
	uint64_t *numbers = values->numbers + task * NUMBERS_PER_TASK;
	for (struct slice at = *rest; take_through(&at, tid_key);) {
		struct slice after = at;
		if (take_keyed(&after, "", &numbers[TID]) && (int32_t)numbers[TID] >= 0 &&
		    take_keyed(&after, priority_key, &numbers[PRIORITY]) && may_follow(after)) {
			values->strings[task] =
				slice_between(rest->data, at.data - strlen(tid_key));
			*rest = after;
			return true;
		}
	}
	return false;
}

static bool is_anything(struct slice after)
{
	return true;
}

static uint64_t bit_of(char letter)
{
	static const char todays_letters[] = "SDTtXZPI";
	const char *found = letter ? strchr(todays_letters, letter) : NULL;
	return found ? 1 << (found - todays_letters) : 0;
}

/* Such a kernel thread is named after its CPU. Only those are ever parked. */
static bool is_per_cpu_thread(struct slice comm)
{
	return slice_contains(comm, "/") && is_digit(comm.data[comm.length - 1]);
}

/*
 * Text has no table of states, but few values are ambiguous. Before Linux 4.14 a state could have
 * several bits, 64 was dead, 512 parked, and the bit for preemption moved between 512 and 4096.
 */
void switch_state_from_number(struct field_values *values)
{
	enum { OLD_DEAD = 64, OLD_PARKED = 512, OLD_NO_LOAD = 1024, OLD_BASIC_STATES = 63 };
	uint64_t *state = &values->numbers[SWITCH_STATE];
	bool may_be_parked = is_per_cpu_thread(values->strings[FIRST_TASK]);
	if (*state == OLD_DEAD && !may_be_parked)
		*state = bit_of('X') | bit_of('Z');
	else if (*state == (OLD_NO_LOAD | bit_of('D')) || (*state == OLD_PARKED && may_be_parked))
		*state = bit_of('I');
	else if (*state >= OLD_PARKED)
		*state = TODAYS_PREEMPTED;
	else if (*state & OLD_BASIC_STATES)
		*state &= OLD_BASIC_STATES;
}

/* "S", "R+", "D|K", or a number if the tool did not use the format. */
static bool parse_state(struct slice word, struct field_values *values)
{
	uint64_t *state = &values->numbers[SWITCH_STATE];
	bool is_preempted = take_suffix(&word, "+");
	*state = 0;
	if (!word.length || is_digit(word.data[0])) {
		bool is_number = take_number(&word, state);
		switch_state_from_number(values);
		return is_number;
	}
	for (size_t i = 0; i < word.length; i++) {
		char letter = word.data[i];
		if (!isalpha((unsigned char)letter) && letter != '|')
			return false;
		/* Before Linux 4.14, x was dead and N made a sleep idle. */
		*state |= bit_of(letter == 'x' ? 'X' : letter == 'N' ? 'I' : letter);
	}
	*state = is_preempted ? TODAYS_PREEMPTED : *state;
	return true;
}

static bool parse_kernel_switch(struct slice text, struct field_values *values)
{
	if (!take_prefix(&text, "prev_comm=") ||
	    !take_task(&text, " prev_pid=", " prev_prio=", is_anything, values, FIRST_TASK) ||
	    !take_prefix(&text, " prev_state=") || !parse_state(take_word(&text), values))
		return false;
	take_prefix(&text, " ==>");
	return take_prefix(&text, " next_comm=") &&
	       take_task(&text, " next_pid=", " next_prio=", is_anything, values, SECOND_TASK);
}

static bool precedes_arrow(struct slice after)
{
	if (!take_prefix(&after, "]"))
		return false;
	take_word(&after);
	return slice_starts_with(after, " ==> ");
}

static bool ends_payload(struct slice after)
{
	return take_prefix(&after, "]") && (!slice_trim(after).length || starts_with_column(after));
}

/*
 * "COMM:1 [120] S ==> COMM:2 [120]". The plugin long kept the letters of old kernels. With a newer
 * one, its W is an idle kernel thread, and its x a parked one, which is named after its CPU. Its
 * other x and X must be exits whether or not the kernel shifts its states.
 */
static bool parse_plugin_switch(struct slice text, struct field_values *values)
{
	if (!take_task(&text, ":", " [", precedes_arrow, values, FIRST_TASK))
		return false;
	take_prefix(&text, "]");
	struct slice state = take_word(&text);
	if (slice_is(state, "W") ||
	    (slice_is(state, "x") && is_per_cpu_thread(values->strings[FIRST_TASK])))
		state = slice_of("I");
	else if (slice_is(state, "x") || slice_is(state, "X"))
		state = slice_of("X|Z");
	return parse_state(state, values) && take_prefix(&text, " ==> ") &&
	       take_task(&text, ":", " [", ends_payload, values, SECOND_TASK);
}

static bool parse_switch(struct slice text, struct field_values *values)
{
	return parse_kernel_switch(text, values) || parse_plugin_switch(text, values);
}

uint64_t switch_state_value(const struct field_values *values)
{
	return values->numbers[SWITCH_STATE];
}

static void interpret_switch(struct kernel_traits *kernel, const struct field_values *values,
                             struct event *event)
{
	event->sched_switch.prev = task_of(values, FIRST_TASK);
	event->sched_switch.next = task_of(values, SECOND_TASK);
	event->sched_switch.prev_state = state_decode(&kernel->states, switch_state_value(values),
	                                              event->sched_switch.prev.comm);
}

const struct payload_type switch_payload = {
	.numbers = {"prev_pid", "prev_prio?", "next_pid", "next_prio?", "prev_state"},
	.strings = {"prev_comm", "next_comm"},
	.parse = parse_switch,
	.interpret = interpret_switch,
};

/* `success` is gone from new kernels, and the plugin may complain of that in its place. */
static bool parse_target_cpu(struct slice text, uint64_t *cpu)
{
	take_prefix(&text, "]");
	if (!take_prefix(&text, " success=1") && !take_prefix(&text, " success=0"))
		take_prefix(&text, "<CANT FIND FIELD success>");
	return take_keyed(&text, " target_cpu=", cpu) || take_keyed(&text, " CPU:", cpu);
}

static bool precedes_target_cpu(struct slice after)
{
	uint64_t cpu;
	return parse_target_cpu(after, &cpu);
}

static bool parse_wake(struct slice text, struct field_values *values)
{
	struct slice keyed = text;
	if (take_prefix(&keyed, "comm=") &&
	    take_task(&keyed, " pid=", " prio=", precedes_target_cpu, values, FIRST_TASK))
		return parse_target_cpu(keyed, &values->numbers[TARGET_CPU]);
	return take_task(&text, ":", " [", precedes_target_cpu, values, FIRST_TASK) &&
	       parse_target_cpu(text, &values->numbers[TARGET_CPU]);
}

static void interpret_wake(struct kernel_traits *kernel, const struct field_values *values,
                           struct event *event)
{
	struct task_ref wakee = task_of(values, FIRST_TASK);
	event->wakee.global_tid = wakee.global_tid;
	event->wakee.priority = wakee.priority;
	event->wakee.comm = wakee.comm;
	event->wakee.target_cpu = cpu_number(values->numbers[TARGET_CPU]);
}

const struct payload_type wake_payload = {
	.numbers = {"pid", "prio?", "target_cpu"},
	.strings = {"comm"},
	.parse = parse_wake,
	.interpret = interpret_wake,
};

static bool precedes_original_cpu(struct slice after)
{
	return slice_starts_with(after, " orig_cpu=");
}

static bool parse_migration(struct slice text, struct field_values *values)
{
	return take_prefix(&text, "comm=") &&
	       take_task(&text, " pid=", " prio=", precedes_original_cpu, values, FIRST_TASK) &&
	       take_keyed(&text, " orig_cpu=", &values->numbers[ORIGINAL_CPU]) &&
	       take_keyed(&text, " dest_cpu=", &values->numbers[TARGET_CPU]);
}

static void interpret_migration(struct kernel_traits *kernel, const struct field_values *values,
                                struct event *event)
{
	event->migration.task = task_of(values, FIRST_TASK);
	event->migration.from_cpu = cpu_number(values->numbers[ORIGINAL_CPU]);
	event->migration.to_cpu = cpu_number(values->numbers[TARGET_CPU]);
}

const struct payload_type migration_payload = {
	.numbers = {"pid", "prio?", "dest_cpu", "orig_cpu"},
	.strings = {"comm"},
	.parse = parse_migration,
	.interpret = interpret_migration,
};

/* Android's kernels say where an uninterruptible wait took place. */
static bool parse_blocked_reason(struct slice text, struct field_values *values)
{
	if (!find_number(text, "pid", &values->numbers[TID]) ||
	    !find_number(text, "iowait", &values->numbers[IS_FOR_IO]) ||
	    !find_value(text, "caller", &text))
		return false;
	values->strings[0] = take_word(&text);
	return true;
}

static void interpret_blocked_reason(struct kernel_traits *kernel,
                                     const struct field_values *values, struct event *event)
{
	event->blocked.global_tid = thread_id(values->numbers[TID]);
	event->blocked.is_for_io = (uint8_t)values->numbers[IS_FOR_IO];
	event->blocked.caller = values->strings[0];
}

const struct payload_type blocked_reason_payload = {
	.numbers = {"pid", "io_wait"},
	.parse = parse_blocked_reason,
	.interpret = interpret_blocked_reason,
};

/* The file name comes first and may hold anything, so the last match counts. */
static bool parse_exec(struct slice text, struct field_values *values)
{
	bool found = false;
	while (take_through(&text, " pid=")) {
		struct slice rest = text;
		uint64_t tid;
		if (take_keyed(&rest, "", &tid) &&
		    take_keyed(&rest, " old_pid=", &values->numbers[EXEC_OLD_TID])) {
			values->numbers[EXEC_TID] = tid;
			found = true;
		}
	}
	return found;
}

static void interpret_exec(struct kernel_traits *kernel, const struct field_values *values,
                           struct event *event)
{
	event->exec.global_tid = thread_id(values->numbers[EXEC_TID]);
	event->exec.old_global_tid = thread_id(values->numbers[EXEC_OLD_TID]);
}

const struct payload_type exec_payload = {
	.numbers = {"pid", "old_pid"},
	.parse = parse_exec,
	.interpret = interpret_exec,
};
