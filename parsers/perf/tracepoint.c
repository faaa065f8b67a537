#include "tracepoint.h"

/* A payload being read through its tracepoint's fields. */
struct payload {
	struct tracepoint *tracepoint;
	struct cursor bytes;
	bool failed;
};

struct tracepoint_type {
	const char *name;
	enum event_kind kind;
	void (*decode)(struct payload *payload, struct event *event);
	const char *fields[MAX_TRACEPOINT_FIELDS];
};

ALWAYS_INLINE uint64_t read_number(struct payload *payload, struct field field)
{
	struct cursor bytes = payload->bytes;
	cursor_skip(&bytes, field.offset);
	uint64_t value = field.size == sizeof(uint32_t)   ? cursor_u32(&bytes)
	                 : field.size == sizeof(uint64_t) ? cursor_u64(&bytes)
	                 : field.size == sizeof(uint8_t)  ? cursor_u8(&bytes)
	                                                  : cursor_u16(&bytes);
	payload->failed |= bytes.failed;
	return value;
}

static inline uint64_t number(struct payload *payload, int index)
{
	return read_number(payload, payload->tracepoint->fields[index]);
}

static int64_t signed_number(struct payload *payload, int index)
{
	uint64_t value = number(payload, index);
	bool is_short = payload->tracepoint->fields[index].size == sizeof(int32_t);
	return is_short ? (int32_t)value : (int64_t)value;
}

static inline int32_t thread_id(struct payload *payload, int index)
{
	int32_t id = number(payload, index);
	return MAX(id, UNKNOWN_ID);
}

ALWAYS_INLINE struct slice string(struct payload *payload, int index)
{
	struct field field = payload->tracepoint->fields[index];
	size_t offset = field.offset, length = field.size;
	if (field.kind != FIELD_PLAIN) {
		uint32_t location = read_number(payload, field);
		offset = (location & 0xffff) + (field.kind == FIELD_REL_LOC ? offset + length : 0);
		length = location >> 16;
	}
	struct cursor bytes = payload->bytes;
	cursor_skip(&bytes, offset);
	struct slice text = cursor_padded_string(&bytes, length);
	payload->failed |= bytes.failed;
	return text;
}

static void decode_switch(struct payload *payload, struct event *event)
{
	event->sched_switch.prev =
		(struct task_ref){thread_id(payload, 0), UNKNOWN_PRIORITY, string(payload, 1)};
	event->sched_switch.next =
		(struct task_ref){thread_id(payload, 2), UNKNOWN_PRIORITY, string(payload, 3)};
	event->sched_switch.prev_state =
		state_decode(&payload->tracepoint->states, number(payload, 4));
}

static void decode_wake(struct payload *payload, struct event *event)
{
	uint32_t target_cpu = number(payload, 2);
	event->wakee.global_tid = thread_id(payload, 0);
	event->wakee.comm = string(payload, 1);
	event->wakee.target_cpu = target_cpu < MAX_CPUS ? (int32_t)target_cpu : UNKNOWN_ID;
}

static void decode_exec(struct payload *payload, struct event *event)
{
	event->exec.global_tid = thread_id(payload, 0);
	event->exec.old_global_tid = thread_id(payload, 1);
}

/*
 * A task also starts timers that will not wake it, such as perf's own. Only a sleep's timer has
 * slack, and it betrays the callback by which the exact timers of real-time tasks are known.
 */
static void decode_timer_start(struct payload *payload, struct event *event)
{
	event->timer_expiry = number(payload, 0);
	uint64_t callback = number(payload, 2);
	bool has_slack = number(payload, 1) < event->timer_expiry;
	if (has_slack && event->context == CONTEXT_TASK)
		payload->tracepoint->sleep_callback = callback;
	if (event->context != CONTEXT_TASK || callback != payload->tracepoint->sleep_callback ||
	    event->timer_expiry >= EARLIEST_WALL_TIME)
		event->kind = EVENT_TRACEPOINT;
}

static void decode_futex_enter(struct payload *payload, struct event *event)
{
	event->futex.address = number(payload, 0);
	event->futex.operation = number(payload, 1);
	event->futex.value = number(payload, 2);
	event->futex.has_timeout = number(payload, 3) != 0;
	event->futex.second_address = number(payload, 4);
}

static void decode_futex_exit(struct payload *payload, struct event *event)
{
	event->futex_result = signed_number(payload, 0);
}

static void decode_syscall_enter(struct payload *payload, struct event *event)
{
	if (architecture_calls_futex(payload->tracepoint->architecture, number(payload, 5)))
		decode_futex_enter(payload, event);
	else
		event->kind = EVENT_TRACEPOINT;
}

static void decode_syscall_exit(struct payload *payload, struct event *event)
{
	if (architecture_calls_futex(payload->tracepoint->architecture, number(payload, 1)))
		decode_futex_exit(payload, event);
	else
		event->kind = EVENT_TRACEPOINT;
}

static void decode_lock_begin(struct payload *payload, struct event *event)
{
	event->lock.address = number(payload, 0);
	event->lock.flags = number(payload, 1);
}

static void decode_lock_end(struct payload *payload, struct event *event)
{
	event->lock.address = number(payload, 0);
	event->lock.flags = 0;
}

static void decode_block(struct payload *payload, struct event *event)
{
	event->block.device = number(payload, 0);
	event->block.sector = number(payload, 1);
	event->block.sector_count = number(payload, 2);
	event->block.rwbs = string(payload, 3);
}

// clang-format off
static const struct tracepoint_type types[] = {
	{"sched:sched_switch", EVENT_SWITCH, decode_switch,
	 {"prev_pid", "prev_comm", "next_pid", "next_comm", "prev_state"}},
	{"sched:sched_waking", EVENT_WAKING, decode_wake, {"pid", "comm", "target_cpu"}},
	{"sched:sched_wakeup", EVENT_WAKEUP, decode_wake, {"pid", "comm", "target_cpu"}},
	{"sched:sched_wakeup_new", EVENT_WAKEUP_NEW, decode_wake, {"pid", "comm", "target_cpu"}},
	{"sched:sched_process_exec", EVENT_EXEC, decode_exec, {"pid", "old_pid"}},
	{"timer:hrtimer_start", EVENT_TIMER_START, decode_timer_start,
	 {"expires", "softexpires", "function"}},
	{"syscalls:sys_enter_futex", EVENT_FUTEX_ENTER, decode_futex_enter,
	 {"uaddr", "op", "val", "utime", "uaddr2"}},
	{"syscalls:sys_enter_futex_time32", EVENT_FUTEX_ENTER, decode_futex_enter,
	 {"uaddr", "op", "val", "utime", "uaddr2"}},
	{"syscalls:sys_exit_futex", EVENT_FUTEX_EXIT, decode_futex_exit, {"ret"}},
	{"syscalls:sys_exit_futex_time32", EVENT_FUTEX_EXIT, decode_futex_exit, {"ret"}},
	{"raw_syscalls:sys_enter", EVENT_FUTEX_ENTER, decode_syscall_enter,
	 {"args", "args", "args", "args", "args", "id"}},
	{"raw_syscalls:sys_exit", EVENT_FUTEX_EXIT, decode_syscall_exit, {"ret", "id"}},
	{"lock:contention_begin", EVENT_LOCK_BEGIN, decode_lock_begin, {"lock_addr", "flags"}},
	{"lock:contention_end", EVENT_LOCK_END, decode_lock_end, {"lock_addr"}},
	{"block:block_rq_issue", EVENT_BLOCK_ISSUE, decode_block,
	 {"dev", "sector", "nr_sector", "rwbs"}},
	{"block:block_rq_complete", EVENT_BLOCK_COMPLETE, decode_block,
	 {"dev", "sector", "nr_sector", "rwbs"}},
};
// clang-format on

static const struct tracepoint_type *find_type(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(types); i++)
		if (strcmp(types[i].name, name) == 0)
			return &types[i];
	return NULL;
}

static bool bind_fields(struct tracepoint *tracepoint, const struct tracepoint_type *type,
                        const struct format *format)
{
	enum { SYSCALL_ARGUMENTS = 6 };
	for (int i = 0; i < MAX_TRACEPOINT_FIELDS && type->fields[i]; i++) {
		struct field field = format_field(format, type->fields[i]);
		if (strcmp(type->fields[i], "args") == 0) {
			field.size /= SYSCALL_ARGUMENTS;
			field.offset += i * field.size;
		}
		if (!field.size)
			return false;
		tracepoint->fields[i] = field;
	}
	return true;
}

enum event_kind tracepoint_bind(struct tracepoint *tracepoint, const struct format *format,
                                const struct capture_info *info, enum state_quirk quirk)
{
	*tracepoint = (struct tracepoint){
		.flags = format_field(format, "common_flags"),
		.current_tid = format_field(format, "common_pid"),
		.architecture = info->architecture,
	};
	const struct tracepoint_type *type = find_type(format->name);
	if (!type || !bind_fields(tracepoint, type, format))
		return EVENT_TRACEPOINT;
	if (type->kind == EVENT_TIMER_START && !info->has_monotonic_clock)
		return EVENT_TRACEPOINT;
	if (type->kind == EVENT_SWITCH)
		tracepoint->states = state_encoding_of(format->print_format, quirk);
	tracepoint->type = type;
	return type->kind;
}

static enum event_context context_of(uint64_t common_flags)
{
	enum { HARDIRQ = 0x08, SOFTIRQ = 0x10, NMI = 0x40 };
	if (common_flags & (HARDIRQ | NMI))
		return CONTEXT_HARDIRQ;
	return common_flags & SOFTIRQ ? CONTEXT_SOFTIRQ : CONTEXT_TASK;
}

bool tracepoint_decode(struct tracepoint *tracepoint, struct slice bytes, bool swapped,
                       struct event *event)
{
	struct payload payload = {tracepoint, cursor_over(bytes, swapped), false};
	if (tracepoint->flags.size)
		event->context = context_of(read_number(&payload, tracepoint->flags));
	if (tracepoint->current_tid.size) {
		int32_t tid = read_number(&payload, tracepoint->current_tid);
		event->global_tid = MAX(tid, UNKNOWN_ID);
	}
	if (tracepoint->type)
		tracepoint->type->decode(&payload, event);
	return !payload.failed;
}
