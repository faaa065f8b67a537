#include "trace/call_arguments.h"

bool call_argument(const struct raw_stack *stack, enum architecture architecture, unsigned index,
                   uint64_t *value)
{
	/* In perf's numbering of registers. */
	static const unsigned x86_64[] = {5, 4, 3, 18}, x86_32[] = {1, 2, 3, 4},
			      arm[] = {0, 1, 2, 3};
	const unsigned *registers = architecture == ARCH_ARM64 || architecture == ARCH_ARM ? arm
	                            : architecture == ARCH_I386 || stack->is_32_bit        ? x86_32
	                                                                                   : x86_64;
	return architecture != ARCH_OTHER && raw_stack_register(stack, registers[index], value);
}

void note_arguments(struct largest_arguments *largest, const struct raw_stack *stack,
                    enum architecture architecture)
{
	for (unsigned i = 0; i < COUNT_OF(largest->values); i++) {
		uint64_t value;
		if (!call_argument(stack, architecture, i, &value))
			return;
		largest->values[i] = MAX(largest->values[i], (uint32_t)value);
	}
	largest->are_known = true;
}
