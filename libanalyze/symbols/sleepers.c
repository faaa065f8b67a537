#include "sleepers.h"

#include "base/text.h"

enum { LARGEST_DUMP = 1 << 16, PERF_X86_SP = 7, PERF_X86_PC = 8 };

const struct space *sleeper_space(struct stacks *stacks, const struct snapshot_process *process)
{
	const struct space *space = spaces_current(&stacks->spaces, process->pid);
	VEC_EACH (mapping, &process->mappings) {
		if (space_find(space, mapping->start))
			continue;
		struct event event = {EVENT_MAP, .time = NO_TIME, .pid = process->pid,
		                      .tid = process->pid, .stack = &empty_stack};
		event.mapping = (struct mapping_event){
			.start = mapping->start,
			.length = mapping->end - mapping->start,
			.file_offset = mapping->offset,
			.path = slice_of(*mapping->path ? mapping->path : "//anon"),
			.is_executable = true,
			.device_major = (uint32_t)(mapping->device >> DEVICE_MINOR_BITS),
			.device_minor = mapping->device & ((1 << DEVICE_MINOR_BITS) - 1),
			.inode = mapping->inode,
		};
		spaces_follow(&stacks->spaces, &event);
	}
	return space;
}

struct user_chain sleeper_unwind(struct stacks *stacks, const struct space *space,
                                 const struct snapshot_stack *stored, uint64_t sp)
{
	if (!stored->pc)
		return (struct user_chain){0};
	AUTO_VEC VEC(uint64_t) dump = {0};
	vec_reserve(&dump, 1);
	for (struct slice rest = slice_of(stored->words); rest.length;) {
		struct slice word = slice_split(&rest, ' ');
		bool is_relative = memchr(word.data, '+', word.length);
		uint64_t offset, value;
		if (parse_hex(slice_split(&word, is_relative ? '+' : ':'), &offset) &&
		    parse_hex(word, &value) && offset < LARGEST_DUMP)
			*vec_slot(&dump, offset / sizeof value) =
				htole64(is_relative ? sp + value : value);
	}
	/* The outermost frame may save registers above its last word of interest. */
	if (dump.count)
		vec_slot(&dump, dump.count + 1);

	bool is_arm64 = stacks->info->architecture == ARCH_ARM64;
	const uint64_t registers[] = {sp, stored->pc};
	struct raw_stack raw = {
		.register_mask = is_arm64 ? UINT64_C(1) << ARM64_SP | UINT64_C(1) << ARM64_PC
	                                  : 1 << PERF_X86_SP | 1 << PERF_X86_PC,
		.registers = registers,
		.dump = {(const char *)dump.items, dump.count * sizeof *dump.items},
	};
	stacks->unwinder.architecture = stacks->info->architecture;
	struct user_chain chain = unwind(&stacks->unwinder, space, &raw);
	/* No larger dump of perf's would reach the rest. */
	chain.end = CHAIN_WHOLE;
	return chain;
}
