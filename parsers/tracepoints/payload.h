/* A kind of payload, which several tracepoints may share: its fields, its text and its meaning. */
#pragma once

#include "model/capture_info.h"
#include "prev_state.h"

enum { MAX_NUMBER_FIELDS = 9, MAX_STRING_FIELDS = 2 };

/* In the order in which the payload's type names them. A short field is not sign-extended. */
struct field_values {
	uint64_t numbers[MAX_NUMBER_FIELDS];
	struct slice strings[MAX_STRING_FIELDS];
};

/* What a payload's meaning depends on, besides its values. One serves a whole capture. */
struct kernel_traits {
	const struct capture_info *info;
	struct state_encoding states;
	uint64_t sleep_callback; /* of the timers that end sleeps, once one has been seen */
};

struct payload_type {
	/*
	 * As the kernel's format has them: "pid", "args[2]", "daddr[0]", or "flags|fl_flags" if
	 * renamed. We can do without a priority, so "prio?" reads as UNKNOWN_PRIORITY where the
	 * format lacks it.
	 */
	const char *numbers[MAX_NUMBER_FIELDS], *strings[MAX_STRING_FIELDS];
	/* The text may go on with further columns of perf script. */
	bool (*parse)(struct slice text, struct field_values *values);
	/* The first string is empty if there are none. */
	void (*interpret)(struct kernel_traits *kernel, const struct field_values *values,
	                  struct event *event);
};

extern const struct payload_type switch_payload, wake_payload, exec_payload, migration_payload,
	blocked_reason_payload;
extern const struct payload_type futex_enter_payload, futex_exit_payload, syscall_enter_payload,
	syscall_exit_payload;
extern const struct payload_type lock_begin_payload, lock_end_payload, file_lock_payload;
extern const struct payload_type timer_start_payload, timer_expire_payload, softirq_payload,
	irq_enter_payload, irq_exit_payload, block_payload, socket_state_payload;

/* A switch's prev_state, for a reader that learns its encoding late. Text gives today's bits. */
uint64_t switch_state_value(const struct field_values *values);

/* Turns a prev_state that was printed as a number, by a kernel of any age, into today's bits. */
void switch_state_from_number(struct field_values *values);
