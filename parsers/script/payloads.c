#include "payloads.h"

#include "sched_payloads.h"
#include "words.h"

/* What follows "KEY=" or "KEY: " at the start of a word. */
static bool find_value(struct slice text, const char *key, struct slice *value)
{
	for (struct slice at = text; take_through(&at, key);) {
		const char *start = at.data - strlen(key);
		*value = at;
		if ((start == text.data || start[-1] == ' ') &&
		    (take_prefix(value, "=") || take_prefix(value, ": ")))
			return true;
	}
	return false;
}

static bool find_number(struct slice text, const char *key, uint64_t *number)
{
	struct slice value;
	return find_value(text, key, &value) && take_number(&value, number);
}

struct named_bits {
	const char *name;
	uint32_t bits;
};

/* "A|B", in which any part may be a number. The table ends with a NULL name. */
static bool parse_flags(struct slice text, const struct named_bits *table, uint32_t *flags)
{
	for (*flags = 0; text.length;) {
		struct slice part = slice_split(&text, '|');
		const struct named_bits *row = table;
		while (row->name && !slice_is(part, row->name))
			row++;
		uint64_t bits = row->bits;
		if (!row->name && !take_number(&part, &bits))
			return false;
		*flags |= bits;
	}
	return true;
}

/* The file name comes first and may hold anything, so we read from the last key. */
static bool read_exec(struct payload *payload, struct event *event)
{
	bool found = false;
	for (struct slice at = payload->text; take_through(&at, " pid=");) {
		struct slice rest = at;
		int32_t tid, old_tid;
		if (take_int(&rest, &tid) && take_prefix(&rest, " old_pid=") &&
		    take_int(&rest, &old_tid)) {
			event->exec.global_tid = MAX(tid, UNKNOWN_ID);
			event->exec.old_global_tid = MAX(old_tid, UNKNOWN_ID);
			found = true;
		}
	}
	return found;
}

static bool read_timer_start(struct payload *payload, struct event *event)
{
	struct slice function;
	if (!find_value(payload->text, "function", &function) ||
	    !find_number(payload->text, "expires", &event->timer_expiry))
		return false;
	if (!payload->info->has_monotonic_clock || !slice_starts_with(function, "hrtimer_wakeup") ||
	    event->timer_expiry >= EARLIEST_WALL_TIME)
		event->kind = EVENT_TRACEPOINT;
	return true;
}

static const struct named_bits futex_operations[] = {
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
	{NULL, 0},
};

/* The plugin names the operation, and leaves out the arguments that it does not use. */
static bool read_futex_enter(struct payload *payload, struct event *event)
{
	struct slice text = payload->text, operation;
	uint64_t value = 0, timeout = 0;
	if (!find_number(text, "uaddr", &event->futex.address) ||
	    !find_value(text, "op", &operation) ||
	    !parse_flags(take_word(&operation), futex_operations, &event->futex.operation))
		return false;
	find_number(text, "val", &value);
	find_number(text, "utime", &timeout);
	find_number(text, "uaddr2", &event->futex.second_address);
	event->futex.value = value;
	event->futex.has_timeout = timeout != 0;
	return true;
}

static bool take_result(struct slice *rest, int64_t *result)
{
	bool is_negative = take_prefix(rest, "-");
	uint64_t value;
	if (!take_number(rest, &value))
		return false;
	/* A futex call returns an int, whatever the size of the kernel's long. */
	*result = (int32_t)(is_negative ? -value : value);
	return true;
}

static bool read_futex_exit(struct payload *payload, struct event *event)
{
	return take_result(&payload->text, &event->futex_result);
}

static bool take_call_number(struct payload *payload, struct event *event)
{
	int32_t call;
	if (!take_prefix(&payload->text, "NR ") || !take_int(&payload->text, &call))
		return false;
	if (!architecture_calls_futex(payload->info->architecture, call))
		event->kind = EVENT_TRACEPOINT;
	return true;
}

/* "NR 202 (7f00, 80, 2, 0, 0, 0)" */
static bool read_syscall_enter(struct payload *payload, struct event *event)
{
	if (!take_call_number(payload, event) || !take_prefix(&payload->text, " ("))
		return false;
	uint64_t arguments[5];
	for (size_t i = 0; i < COUNT_OF(arguments); i++)
		if (!parse_hex(slice_trim(slice_split(&payload->text, ',')), &arguments[i]))
			return false;
	event->futex.address = arguments[0];
	event->futex.operation = arguments[1];
	event->futex.value = arguments[2];
	event->futex.has_timeout = arguments[3] != 0;
	event->futex.second_address = arguments[4];
	return true;
}

/* "NR 202 = -11" */
static bool read_syscall_exit(struct payload *payload, struct event *event)
{
	return take_call_number(payload, event) && take_prefix(&payload->text, " = ") &&
	       take_result(&payload->text, &event->futex_result);
}

static bool read_lock_end(struct payload *payload, struct event *event)
{
	return parse_hex(take_word(&payload->text), &event->lock.address);
}

/* "0xffff8880 (flags=SPIN|MUTEX)" */
static bool read_lock_begin(struct payload *payload, struct event *event)
{
	static const struct named_bits flags[] = {
		{"SPIN", 1},    {"READ", 2},   {"WRITE", 4}, {"RT", 8},
		{"PERCPU", 16}, {"MUTEX", 32}, {NULL, 0},
	};
	return read_lock_end(payload, event) && take_prefix(&payload->text, " (flags=") &&
	       parse_flags(slice_split(&payload->text, ')'), flags, &event->lock.flags);
}

/* "8,0 RS 4096 () 128 + 8", without the bytes in a completion. */
static bool read_block(struct payload *payload, struct event *event)
{
	enum { MINOR_BITS = 20 };
	struct slice text = payload->text;
	uint64_t major, minor, count;
	if (!take_number(&text, &major) || !take_prefix(&text, ",") || !take_number(&text, &minor))
		return false;
	event->block.device = major << MINOR_BITS | minor;
	event->block.rwbs = take_word(&text);
	if (!take_through(&text, ") ") || !take_number(&text, &event->block.sector) ||
	    !take_prefix(&text, " + ") || !take_number(&text, &count))
		return false;
	event->block.sector_count = count;
	return true;
}

const struct printed_tracepoint *printed_tracepoint_named(struct slice name)
{
	static const struct printed_tracepoint tracepoints[] = {
		{"sched_switch", EVENT_SWITCH, read_switch_payload},
		{"sched_waking", EVENT_WAKING, read_wake_payload},
		{"sched_wakeup", EVENT_WAKEUP, read_wake_payload},
		{"sched_wakeup_new", EVENT_WAKEUP_NEW, read_wake_payload},
		{"sched_process_exec", EVENT_EXEC, read_exec},
		{"hrtimer_start", EVENT_TIMER_START, read_timer_start},
		{"sys_enter_futex", EVENT_FUTEX_ENTER, read_futex_enter},
		{"sys_enter_futex_time32", EVENT_FUTEX_ENTER, read_futex_enter},
		{"sys_exit_futex", EVENT_FUTEX_EXIT, read_futex_exit},
		{"sys_exit_futex_time32", EVENT_FUTEX_EXIT, read_futex_exit},
		{"sys_enter", EVENT_FUTEX_ENTER, read_syscall_enter},
		{"sys_exit", EVENT_FUTEX_EXIT, read_syscall_exit},
		{"contention_begin", EVENT_LOCK_BEGIN, read_lock_begin},
		{"contention_end", EVENT_LOCK_END, read_lock_end},
		{"block_rq_issue", EVENT_BLOCK_ISSUE, read_block},
		{"block_rq_complete", EVENT_BLOCK_COMPLETE, read_block},
	};
	for (size_t i = 0; i < COUNT_OF(tracepoints); i++)
		if (slice_is(name, tracepoints[i].name))
			return &tracepoints[i];
	return NULL;
}
