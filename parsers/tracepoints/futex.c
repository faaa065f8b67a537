/* The futex system call, from its own tracepoints or from those of all system calls. */
#include "keys.h"
#include "payload.h"

enum { ADDRESS, OPERATION, VALUE, TIMEOUT, SECOND_ADDRESS, ENTERED_CALL };
enum { RESULT, EXITED_CALL };

static const struct named_bits operations[] = {
	{"FUTEX_WAIT", 0},
	{"FUTEX_WAKE", 1},
	{"FUTEX_FD", 2},
	{"FUTEX_REQUEUE", 3},
	{"FUTEX_CMP_REQUEUE", 4},
	{"FUTEX_WAKE_OP", 5},
	{"FUTEX_LOCK_PI", 6},
	{"FUTEX_UNLOCK_PI", 7},
	{"FUTEX_TRYLOCK_PI", 8},
	{"FUTEX_WAIT_BITSET", 9},
	{"FUTEX_WAKE_BITSET", 10},
	{"FUTEX_WAIT_REQUEUE_PI", 11},
	{"FUTEX_CMP_REQUEUE_PI", 12},
	{"FUTEX_LOCK_PI2", 13},
	{"FUTEX_PRIVATE_FLAG", 128},
	{"FUTEX_CLOCK_REALTIME", 256},
	{"FUTEX_ROBUST_UNLOCK", 512},
	{"FUTEX_ROBUST_LIST32", 1024},
	{NULL, 0},
};

/* The plugin names the operation, and leaves out the arguments that it does not use. */
static bool parse_futex_enter(struct slice text, struct field_values *values)
{
	uint64_t *numbers = values->numbers;
	numbers[VALUE] = numbers[TIMEOUT] = numbers[SECOND_ADDRESS] = 0;
	find_number(text, "val", &numbers[VALUE]);
	find_number(text, "utime", &numbers[TIMEOUT]);
	find_number(text, "uaddr2", &numbers[SECOND_ADDRESS]);
	struct slice operation;
	return find_number(text, "uaddr", &numbers[ADDRESS]) &&
	       find_value(text, "op", &operation) &&
	       parse_flags(take_word(&operation), operations, &numbers[OPERATION]);
}

static void interpret_futex_enter(struct kernel_traits *kernel, const struct field_values *values,
                                  struct event *event)
{
	event->futex.address = values->numbers[ADDRESS];
	event->futex.operation = values->numbers[OPERATION];
	event->futex.value = values->numbers[VALUE];
	event->futex.has_timeout = values->numbers[TIMEOUT] != 0;
	event->futex.second_address = values->numbers[SECOND_ADDRESS];
}

const struct payload_type futex_enter_payload = {
	.numbers = {"uaddr", "op", "val", "utime", "uaddr2"},
	.parse = parse_futex_enter,
	.interpret = interpret_futex_enter,
};

static bool parse_futex_exit(struct slice text, struct field_values *values)
{
	return take_signed(&text, &values->numbers[RESULT]);
}

/* It returns an int, whatever the size of the kernel's long. */
static void interpret_futex_exit(struct kernel_traits *kernel, const struct field_values *values,
                                 struct event *event)
{
	event->futex_result = (int32_t)values->numbers[RESULT];
}

const struct payload_type futex_exit_payload = {
	.numbers = {"ret"},
	.parse = parse_futex_exit,
	.interpret = interpret_futex_exit,
};

/* "NR 202 (7f00, 80, 2, 0, 0, 0)" */
static bool parse_syscall_enter(struct slice text, struct field_values *values)
{
	if (!take_prefix(&text, "NR ") || !take_signed(&text, &values->numbers[ENTERED_CALL]) ||
	    !take_prefix(&text, " ("))
		return false;
	for (int i = ADDRESS; i <= SECOND_ADDRESS; i++)
		if (!parse_hex(slice_trim(slice_split(&text, ',')), &values->numbers[i]))
			return false;
	return true;
}

static void interpret_syscall_enter(struct kernel_traits *kernel, const struct field_values *values,
                                    struct event *event)
{
	if (architecture_calls_futex(kernel->info->architecture, values->numbers[ENTERED_CALL]))
		interpret_futex_enter(kernel, values, event);
	else
		event->kind = EVENT_TRACEPOINT;
}

const struct payload_type syscall_enter_payload = {
	.numbers = {"args[0]", "args[1]", "args[2]", "args[3]", "args[4]", "id"},
	.parse = parse_syscall_enter,
	.interpret = interpret_syscall_enter,
};

/* "NR 202 = -11" */
static bool parse_syscall_exit(struct slice text, struct field_values *values)
{
	return take_prefix(&text, "NR ") && take_signed(&text, &values->numbers[EXITED_CALL]) &&
	       take_prefix(&text, " = ") && parse_futex_exit(text, values);
}

static void interpret_syscall_exit(struct kernel_traits *kernel, const struct field_values *values,
                                   struct event *event)
{
	if (architecture_calls_futex(kernel->info->architecture, values->numbers[EXITED_CALL]))
		interpret_futex_exit(kernel, values, event);
	else
		event->kind = EVENT_TRACEPOINT;
}

const struct payload_type syscall_exit_payload = {
	.numbers = {"ret", "id"},
	.parse = parse_syscall_exit,
	.interpret = interpret_syscall_exit,
};
