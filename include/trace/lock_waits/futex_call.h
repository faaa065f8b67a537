/* The arguments of futex(2), from a tracepoint or from the registers of a sleeping thread. */
#pragma once

#include <linux/futex.h>

#include "model/capture_info.h"
#include "model/lock_report.h"

struct futex_call {
	enum lock_evidence evidence; /* BY_WAKER_CHAIN: there is no call */
	uint64_t address;
	uint32_t operation, value;
	stack_id stack; /* of a tracepoint */
	bool has_value, is_timed;
};

struct futex_call futex_call_of_event(const struct event *event);

/* What the registers hold if the thread is in futex(2). Only its kernel stack can say if it is. */
struct futex_call futex_call_of_registers(const struct raw_stack *stack,
                                          enum architecture architecture);

static inline uint32_t futex_command(uint32_t operation)
{
	return operation & FUTEX_CMD_MASK;
}

/* Whether the arguments alone leave little doubt that it is futex(2), and not another call. */
bool futex_call_is_unmistakable(const struct futex_call *call);

bool futex_waits(uint32_t operation);
bool futex_wakes(uint32_t operation);
bool futex_inherits_priority(uint32_t operation);
