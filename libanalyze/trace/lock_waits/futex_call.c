#include "trace/lock_waits/futex_call.h"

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

/* Where a system call's first four arguments are, in perf's numbering of registers. */
struct argument_registers {
	unsigned address, operation, value, timeout;
};

struct futex_call futex_call_of_registers(const struct raw_stack *stack,
                                          enum architecture architecture)
{
	static const struct argument_registers x86_64 = {5, 4, 3, 18}, x86_32 = {1, 2, 3, 4},
					       arm = {0, 1, 2, 3};
	if (architecture == ARCH_OTHER)
		return (struct futex_call){0};
	const struct argument_registers *at =
		architecture == ARCH_ARM64 || architecture == ARCH_ARM ? &arm
		: architecture == ARCH_I386 || stack->is_32_bit        ? &x86_32
								       : &x86_64;
	uint64_t address, operation, value = 0, timeout = 0;
	if (!raw_stack_register(stack, at->address, &address) ||
	    !raw_stack_register(stack, at->operation, &operation) || !futex_waits(operation))
		return (struct futex_call){0};
	bool has_value = raw_stack_register(stack, at->value, &value);
	raw_stack_register(stack, at->timeout, &timeout);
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
