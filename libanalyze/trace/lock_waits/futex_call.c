#include "trace/lock_waits/futex_call.h"

#include "trace/call_arguments.h"

/* Smaller first arguments are descriptors and the like. */
enum { LOWEST_USER_ADDRESS = 0x10000 };

struct futex_call futex_call_of_event(const struct event *event)
{
	return (struct futex_call){
		.evidence = BY_FUTEX_EVENTS,
		.address = event->futex.address,
		.operation = event->futex.operation,
		.value = event->futex.value,
		.has_value = true,
		.is_timed = event->futex.has_timeout,
	};
}

struct futex_call futex_call_of_registers(const struct raw_stack *stack,
                                          enum architecture architecture)
{
	uint64_t address, operation, value = 0, timeout = 0;
	if (!call_argument(stack, architecture, 0, &address) ||
	    !call_argument(stack, architecture, 1, &operation) || !futex_waits(operation))
		return (struct futex_call){0};
	bool has_value = call_argument(stack, architecture, 2, &value);
	call_argument(stack, architecture, 3, &timeout);
	return (struct futex_call){BY_REGISTERS, address,   operation,   value,
	                           NO_STACK,     has_value, timeout != 0};
}

/* Without the private flag, the commonest operation is 0, as many other second arguments are. */
bool futex_call_is_unmistakable(const struct futex_call *call)
{
	return call->operation & FUTEX_PRIVATE_FLAG && call->address >= LOWEST_USER_ADDRESS &&
	       call->address % sizeof(uint32_t) == 0;
}

bool futex_inherits_priority(uint32_t operation)
{
	uint32_t command = futex_command(operation);
	return command == FUTEX_LOCK_PI || command == FUTEX_LOCK_PI2;
}

bool futex_waits(uint32_t operation)
{
	uint32_t command = futex_command(operation);
	return command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET ||
	       command == FUTEX_WAIT_REQUEUE_PI || futex_inherits_priority(operation);
}

bool futex_wakes(uint32_t operation)
{
	uint32_t command = futex_command(operation);
	return command == FUTEX_WAKE || command == FUTEX_WAKE_BITSET || command == FUTEX_WAKE_OP ||
	       command == FUTEX_UNLOCK_PI;
}
