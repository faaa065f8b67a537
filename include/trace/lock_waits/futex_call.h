/* The arguments of futex(2), from a tracepoint or from the registers of a sleeping thread. */
#pragma once

#include "model/capture_info.h"
#include "model/lock_report.h"

/* The recorded kernel's ABI, which is the same on every machine. The build machine's may be older.
 */
enum futex_operation {
	FUTEX_WAIT = 0,
	FUTEX_WAKE = 1,
	FUTEX_WAKE_OP = 5,
	FUTEX_LOCK_PI = 6,
	FUTEX_UNLOCK_PI = 7,
	FUTEX_WAIT_BITSET = 9,
	FUTEX_WAKE_BITSET = 10,
	FUTEX_WAIT_REQUEUE_PI = 11,
	FUTEX_LOCK_PI2 = 13,
	FUTEX_PRIVATE_FLAG = 128,
	FUTEX_CLOCK_REALTIME = 256,
	FUTEX_ROBUST_FLAGS = 512 | 1024,
};

#define FUTEX_WAITERS 0x80000000u /* in the word of a lock that holds its owner's tid */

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
	return operation &
	       ~(uint32_t)(FUTEX_PRIVATE_FLAG | FUTEX_CLOCK_REALTIME | FUTEX_ROBUST_FLAGS);
}

/* Whether the arguments alone leave little doubt that it is futex(2), and not another call. */
bool futex_call_is_unmistakable(const struct futex_call *call);

bool futex_waits(uint32_t operation);
bool futex_wakes(uint32_t operation);
bool futex_inherits_priority(uint32_t operation);
