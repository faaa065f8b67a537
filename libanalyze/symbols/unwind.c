#include "unwind.h"

#include "binary_files.h"
#include "debug_files.h"

/* A capture does not record the mask of arm64's pointer authentication. */
#define ARM64_ADDRESS_MASK ((UINT64_C(1) << 48) - 1)

/* From sp in arm64's signal trampoline to x0: past siginfo, ucontext's head and the fault address.
 */
enum { ARM64_SIGNAL_REGISTERS = 128 + 176 + 8, WORD = 8 };

/* One unwinding in progress. */
struct walk {
	struct registers registers;
	struct stack_dump dump;
	bool is_arm64;
	unsigned sp, fp; /* the registers' numbers */
	uint64_t pc;
	bool pc_is_exact; /* it was interrupted there, and is not a return address */
	bool sp_is_guess; /* the last step followed a frame pointer */
	bool lost_caller; /* the last rule told of one more */
};

static void load_registers(struct walk *walk, const struct raw_stack *stack)
{
	/* By perf's number. Flags and segments land in a spare slot. arm64's numbers agree. */
	enum { SPARE = REGISTER_COUNT - 1 };
	static const uint8_t x86_numbers[] = {
		0,     3,     2,     1,     4, 5, X86_FP, X86_SP, X86_PC, SPARE, SPARE, SPARE,
		SPARE, SPARE, SPARE, SPARE, 8, 9, 10,     11,     12,     13,    14,    15,
	};
	size_t limit = walk->is_arm64 ? REGISTER_COUNT : COUNT_OF(x86_numbers);
	const unaligned_u64 *value = stack->registers;
	walk->registers.known = 0;
	for (uint64_t mask = stack->register_mask & ((UINT64_C(1) << limit) - 1); mask;
	     mask &= mask - 1) {
		unsigned bit = (unsigned)__builtin_ctzll(mask);
		registers_set(&walk->registers, walk->is_arm64 ? bit : x86_numbers[bit], *value++);
	}
}

static bool find_cfa(struct walk *walk, const struct rule *rule, uint64_t *cfa)
{
	if (rule->cfa_expression.count)
		return expression_evaluate(rule->cfa_expression, &walk->registers, &walk->dump, 0,
		                           cfa);

	/* arm64's frame record may be anywhere in its frame, so it says nothing of the caller's sp.
	 */
	if (walk->sp_is_guess && walk->is_arm64 && rule->cfa_register == ARM64_SP) {
		const struct saved_register *record = rule_saved(rule, ARM64_FP);
		if (record) {
			*cfa = walk->registers.values[ARM64_FP] - record->offset;
			return true;
		}
	}
	if (!registers_get(&walk->registers, rule->cfa_register, cfa))
		return false;
	*cfa += rule->cfa_offset;
	return true;
}

/* Every expression sees the registers as the callee had them. */
static void restore_computed(struct walk *walk, const struct rule *rule, uint64_t cfa)
{
	struct registers callee = walk->registers;
	registers_set(&walk->registers, walk->sp, cfa);
	for (size_t i = 0; i < rule->computed_count; i++) {
		const struct computed_register *computed = &rule->computed[i];
		uint64_t value;
		if (expression_evaluate(computed->expression, &callee, &walk->dump, cfa, &value) &&
		    (computed->is_value || stack_dump_read(&walk->dump, value, &value)))
			registers_set(&walk->registers, computed->number, value);
		else
			walk->registers.known &= ~(UINT64_C(1) << computed->number);
	}
}

static void restore_saved(struct walk *walk, const struct rule *rule, uint64_t cfa)
{
	for (size_t i = 0; i < rule->saved_count; i++) {
		const struct saved_register *saved = &rule->saved[i];
		uint64_t address = cfa + saved->offset, value;
		if (stack_dump_read(&walk->dump, address, &value))
			registers_set(&walk->registers, saved->number, value);
		else if (address >=
		         walk->dump.start) /* below sp, an epilogue has popped it already */
			walk->registers.known &= ~(UINT64_C(1) << saved->number);
	}
}

static bool step_by_rule(struct walk *walk, const struct rule *rule)
{
	uint64_t cfa, old_sp = walk->registers.values[walk->sp], old_pc = walk->pc;
	if (!find_cfa(walk, rule, &cfa))
		return false;
	if (rule->kind == RULE_GENERAL)
		restore_computed(walk, rule, cfa);
	else
		registers_set(&walk->registers, walk->sp, cfa);
	restore_saved(walk, rule, cfa);

	if (!registers_get(&walk->registers, rule->return_register, &walk->pc))
		return false;
	walk->pc_is_exact = rule->is_signal_frame;
	walk->sp_is_guess = false;
	uint64_t sp = walk->registers.values[walk->sp];
	return sp > old_sp || (sp == old_sp && walk->pc != old_pc) || rule->is_signal_frame;
}

static bool step_by_frame_pointer(struct walk *walk)
{
	uint64_t record, caller_record;
	if (!registers_get(&walk->registers, walk->fp, &record) || record % WORD ||
	    record < walk->registers.values[walk->sp] ||
	    !stack_dump_read(&walk->dump, record, &caller_record) ||
	    !stack_dump_read(&walk->dump, record + WORD, &walk->pc))
		return false;
	registers_set(&walk->registers, walk->fp, caller_record);
	registers_set(&walk->registers, walk->sp, record + WORD + WORD);
	walk->pc_is_exact = false;
	walk->sp_is_guess = true;
	return true;
}

static bool step_out_of_arm64_signal(struct walk *walk)
{
	uint64_t context = walk->registers.values[ARM64_SP] + ARM64_SIGNAL_REGISTERS;
	for (unsigned number = 0; number <= ARM64_PC; number++) {
		uint64_t value;
		if (!stack_dump_read(&walk->dump, context + number * WORD, &value))
			return false;
		registers_set(&walk->registers, number, value);
	}
	walk->pc = walk->registers.values[ARM64_PC];
	walk->pc_is_exact = true;
	return true;
}

/* `callee` is the rule of the step before, or NULL. */
static bool step(struct walk *walk, const struct rule *rule, const struct rule *callee)
{
	if (rule->kind >= RULE_OFFSETS)
		return step_by_rule(walk, rule);
	if (rule->kind == RULE_OUTERMOST)
		return false;
	/* The vdso calls nothing outside itself, so this is its trampoline, which has no rule. */
	if (rule->kind == RULE_VDSO && walk->is_arm64 && callee && callee->kind != RULE_VDSO &&
	    !walk->pc_is_exact && !walk->sp_is_guess)
		return step_out_of_arm64_signal(walk);
	return step_by_frame_pointer(walk);
}

/* Where the function at `address` starts, or 0. */
static uint64_t function_start(struct finder *finder, const struct space *space, uint64_t address)
{
	const struct mapping *mapping = space_find(space, address);
	uint64_t inside;
	struct image *image = mapping && mapping->binary->kind == BINARY_FILE
	                              ? finder_locate(finder, mapping->binary,
	                                              mapping_offset(mapping, address), &inside)
	                              : NULL;
	const struct symbol *symbol =
		image ? symbol_at(finder_symbols(finder, mapping->binary, image), inside) : NULL;
	return symbol ? address - (inside - symbol->start) : 0;
}

/* Whether the x86 instruction before a return address is a direct call of `function`. */
static bool calls(struct finder *finder, const struct space *space, uint64_t return_address,
                  uint64_t function)
{
	enum { CALL_OPCODE = 0xe8, CALL_LENGTH = 5 };
	const struct mapping *mapping = space_find(space, return_address - CALL_LENGTH);
	const struct image *image = mapping && mapping->binary->kind == BINARY_FILE
	                                    ? finder_image(finder, mapping->binary)
	                                    : NULL;
	if (!image)
		return false;
	struct cursor code =
		cursor_section(cursor_over(elf_file_bytes(image->file), false),
	                       mapping_offset(mapping, return_address - CALL_LENGTH), CALL_LENGTH);
	return cursor_u8(&code) == CALL_OPCODE &&
	       return_address + (int32_t)le32toh(cursor_u32(&code)) == function;
}

/* /proc gives no frame pointer. It points just below where the call of this function returns to. */
static void recover_frame_pointer(struct finder *finder, const struct space *space,
                                  struct walk *walk, uint64_t pc)
{
	uint64_t function = function_start(finder, space, pc), word;
	for (uint64_t at = walk->registers.values[X86_SP];
	     function && stack_dump_read(&walk->dump, at + WORD, &word); at += WORD) {
		if (word && calls(finder, space, word, function)) {
			registers_set(&walk->registers, X86_FP, at);
			return;
		}
	}
}

static uint32_t walk_stack(struct unwinder *unwinder, const struct space *space, struct walk *walk)
{
	const struct rule *callee = NULL;
	uint32_t count = 0;
	while (count < MAX_UNWOUND_FRAMES) {
		if (walk->is_arm64)
			walk->pc &= ARM64_ADDRESS_MASK;
		uint64_t inside = walk->pc - !walk->pc_is_exact;
		const struct rule *rule = rules_at(&unwinder->rules, space, inside);
		if (!walk->pc || (rule->kind == RULE_UNMAPPED && walk->sp_is_guess))
			break;
		/* Readers step back from all but the first address, but nothing calls a trampoline.
		 */
		uint64_t named_by = rule->is_signal_frame ? walk->pc : inside;
		unwinder->chain[count] = named_by + (count > 0);
		count++;
		if (UNLIKELY(!(walk->registers.known >> X86_FP & 1)) && !walk->is_arm64 &&
		    rule->kind == RULE_OFFSETS && rule->cfa_register == X86_FP)
			recover_frame_pointer(unwinder->rules.finder, space, walk, inside);
		walk->dump.was_overrun = false;
		if (!step(walk, rule, callee)) {
			walk->lost_caller = rule->kind >= RULE_OFFSETS;
			return count;
		}
		callee = rule;
	}
	walk->dump.was_overrun = count == MAX_UNWOUND_FRAMES;
	return count;
}

static bool link_is_caller(struct unwinder *unwinder, const struct space *space, uint64_t pc,
                           uint64_t link)
{
	const struct rule *rule = rules_at(&unwinder->rules, space, pc);
	if (rule->kind >= RULE_OUTERMOST)
		return rule->kind == RULE_OFFSETS && !rule_saved(rule, ARM64_LR);
	/* Once a function has made a call, the register points into the function itself. */
	const struct mapping *caller = space_find(space, link);
	return caller && caller != space_find(space, pc);
}

/* On arm64 a function that calls nothing keeps its caller in the link register, not in a record. */
static struct addresses with_leaf_caller(struct unwinder *unwinder, const struct space *space,
                                         const struct raw_stack *stack)
{
	struct addresses chain = stack->user;
	uint64_t link;
	if (!chain.count || chain.count >= MAX_UNWOUND_FRAMES ||
	    !raw_stack_register(stack, ARM64_LR, &link))
		return chain;
	link &= ARM64_ADDRESS_MASK;
	if ((chain.count > 1 && chain.items[1] == link) ||
	    !link_is_caller(unwinder, space, chain.items[0], link))
		return chain;

	unwinder->chain[0] = chain.items[0];
	unwinder->chain[1] = link;
	for (uint32_t i = 1; i < chain.count; i++)
		unwinder->chain[i + 1] = chain.items[i];
	return (struct addresses){unwinder->chain, chain.count + 1};
}

static enum chain_end end_of(const struct walk *walk, const struct raw_stack *stack)
{
	if (stack->is_32_bit)
		return CHAIN_WHOLE;
	if (walk->dump.was_overrun && stack->dump_is_full)
		return CHAIN_OUTGREW_DUMP;
	return walk->lost_caller && stack->dump.length ? CHAIN_LEFT_DUMP : CHAIN_WHOLE;
}

struct user_chain unwind(struct unwinder *unwinder, const struct space *space,
                         const struct raw_stack *stack)
{
	struct user_chain recorded = {.addresses = stack->user};
	struct walk walk;
	walk.is_arm64 = unwinder->architecture == ARCH_ARM64;
	if (!walk.is_arm64 && unwinder->architecture != ARCH_X86_64)
		return recorded;
	if (stack->user.count > 1 || (stack->user.count && !stack->dump.length)) {
		if (walk.is_arm64 && !stack->is_32_bit)
			recorded.addresses = with_leaf_caller(unwinder, space, stack);
		return recorded;
	}

	walk.sp = walk.is_arm64 ? ARM64_SP : X86_SP;
	walk.fp = walk.is_arm64 ? ARM64_FP : X86_FP;
	walk.pc_is_exact = true;
	walk.sp_is_guess = walk.lost_caller = false;
	walk.dump = (struct stack_dump){.bytes = stack->is_32_bit ? slice_of("") : stack->dump};
	load_registers(&walk, stack);
	if (!registers_get(&walk.registers, walk.is_arm64 ? ARM64_PC : X86_PC, &walk.pc) ||
	    !registers_get(&walk.registers, walk.sp, &walk.dump.start))
		return recorded;

	uint32_t count = walk_stack(unwinder, space, &walk);
	return (struct user_chain){{unwinder->chain, count}, end_of(&walk, stack)};
}
