#include "sample.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { WORD = sizeof(uint64_t), BRANCH_SIZE = 3 * WORD };

uint64_t sample_counters_size(const struct record *record)
{
	struct cursor body = record_body(record);
	uint64_t read_format = record->attr->read_format;
	size_t length = body.left;
	uint64_t count = read_format & PERF_FORMAT_GROUP ? cursor_u64(&body) : 1;
	uint64_t times =
		read_format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING);
	uint64_t extras = read_format & (PERF_FORMAT_ID | READ_FORMAT_LOST);
	cursor_skip(&body, WORD * __builtin_popcountll(times));
	cursor_array(&body, count, WORD * (1 + __builtin_popcountll(extras)));
	return body.failed ? UINT64_MAX : length - body.left;
}

static struct slice take_branches(struct cursor *body, uint64_t branch_type)
{
	uint64_t count = cursor_u64(body);
	if (branch_type & BRANCH_HAS_INDEX)
		cursor_skip(body, WORD);
	struct slice branches = cursor_array(body, count, BRANCH_SIZE);
	if (branch_type & BRANCH_HAS_COUNTERS)
		cursor_array(body, count, WORD);
	return branches;
}

static void take_registers(struct cursor *body, uint64_t mask, struct sample *sample)
{
	uint64_t abi = cursor_u64(body);
	sample->has_32_bit_registers = abi == PERF_SAMPLE_REGS_ABI_32;
	if (abi != PERF_SAMPLE_REGS_ABI_NONE)
		sample->registers = cursor_array(body, __builtin_popcountll(mask), WORD);
}

static void take_dump(struct cursor *body, struct sample *sample)
{
	struct slice dump = cursor_bytes(body, cursor_u64(body));
	if (!dump.length)
		return;
	uint64_t valid = cursor_u64(body);
	sample->dump = (struct slice){dump.data, MIN(valid, dump.length)};
	sample->dump_is_full = valid >= dump.length;
}

/* Of what follows the user stack, only the cgroup is looked at. */
bool sample_split_extras(struct slice rest, const struct attr *attr, bool swapped,
                         struct sample *sample)
{
	struct cursor body = cursor_over(rest, swapped);
	sample->branches = sample->registers = sample->dump = slice_of("");
	sample->has_32_bit_registers = sample->dump_is_full = false;
	if (attr->sample_type & PERF_SAMPLE_BRANCH_STACK)
		sample->branches = take_branches(&body, attr->branch_type);
	if (attr->sample_type & PERF_SAMPLE_REGS_USER)
		take_registers(&body, attr->register_mask, sample);
	if (attr->sample_type & PERF_SAMPLE_STACK_USER)
		take_dump(&body, sample);
	if (attr->cgroup_from_end) {
		cursor_skip(&body, body.left - attr->cgroup_from_end);
		sample->cgroup = cursor_u64(&body);
	}
	return !body.failed;
}

static const unaligned_u64 *swap_words(struct slice bytes, struct batch *batch)
{
	uint64_t *copy = batch_take(batch, bytes.length);
	for (size_t i = 0; i < bytes.length / WORD; i++)
		copy[i] = load_u64(bytes.data + i * WORD, true);
	return copy;
}

static inline const unaligned_u64 *in_host_order(struct slice bytes, bool swapped,
                                                 struct batch *batch)
{
	return swapped ? swap_words(bytes, batch) : (const unaligned_u64 *)bytes.data;
}

void callchain_split(struct slice callchain, bool swapped, bool starts_in_kernel,
                     struct batch *batch, struct raw_stack *stack)
{
	const unaligned_u64 *at = in_host_order(callchain, swapped, batch);
	const unaligned_u64 *end = at + callchain.length / WORD;
	uint64_t context = starts_in_kernel ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER;
	stack->hash = 0;
	while (at < end) {
		if (*at >= PERF_CONTEXT_MAX)
			context = *at++;
		if (context == CONTEXT_USER_DEFERRED) {
			stack->cookie = at < end ? *at : 0;
			return;
		}
		const unaligned_u64 *first = at;
		while (at < end && *at < PERF_CONTEXT_MAX)
			at++;
		/* Frames of a guest or hypervisor have no symbols here. */
		struct addresses part = {first, at - first};
		if (context == PERF_CONTEXT_KERNEL && !stack->kernel.count)
			stack->kernel = part;
		else if (context == PERF_CONTEXT_USER && !stack->user.count)
			stack->user = part;
	}
	if (stack->kernel.count || stack->user.count)
		stack->hash = XXH3_64bits(callchain.data, callchain.length) + starts_in_kernel;
}

/* Each branch is a call that has not returned, the innermost first. */
static void use_branches_as_stack(struct cursor branches, struct batch *batch,
                                  struct raw_stack *stack)
{
	uint64_t *frames = batch_take(batch, (1 + branches.left / BRANCH_SIZE) * WORD);
	uint32_t count = 0;
	frames[count++] = stack->user.count ? stack->user.items[0] : u64_at(branches, WORD);
	/* Callers are looked up one byte back, as return addresses are, so step into the call. */
	for (; branches.left; cursor_skip(&branches, BRANCH_SIZE))
		frames[count++] = u64_at(branches, 0) + 1;
	stack->user = (struct addresses){frames, count};
	stack->cookie = stack->hash = 0;
}

void sample_stack(const struct record *record, const struct sample *sample, struct batch *batch,
                  struct raw_stack *stack)
{
	const struct attr *attr = record->attr;
	unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	bool in_kernel = mode == PERF_RECORD_MISC_KERNEL;
	callchain_split(sample->callchain, record->swapped, in_kernel, batch, stack);

	bool has_frames = stack->kernel.count || stack->user.count;
	if (!has_frames && attr->kind == EVENT_SAMPLE && attr->head.ip != ABSENT &&
	    (in_kernel || mode == PERF_RECORD_MISC_USER)) {
		struct slice ip = {record->stamp + attr->head.ip, WORD};
		*(in_kernel ? &stack->kernel : &stack->user) =
			(struct addresses){in_host_order(ip, record->swapped, batch), 1};
	}
	if (!(attr->sample_type & SAMPLE_EXTRAS))
		return;
	if (attr->branch_type & PERF_SAMPLE_BRANCH_CALL_STACK && sample->branches.length)
		use_branches_as_stack(cursor_over(sample->branches, record->swapped), batch, stack);
	if (sample->registers.length) {
		stack->register_mask = attr->register_mask;
		stack->registers = in_host_order(sample->registers, record->swapped, batch);
		stack->is_32_bit = sample->has_32_bit_registers;
	}
	stack->dump = sample->dump;
	stack->dump_is_full = sample->dump_is_full;
}
