#include "expression.h"

#include <dwarf.h>

/* Branches can loop. */
enum { MAX_DEPTH = 32, MAX_STEPS = 512, BRANCH_SIZE = 3 };

/* Like a cursor, it fails for good and then yields zeros. */
struct evaluation {
	const struct registers *registers;
	struct stack_dump *dump;
	uint64_t cfa;
	uint64_t stack[MAX_DEPTH];
	size_t depth;
	bool failed;
};

static void push(struct evaluation *state, uint64_t value)
{
	if (state->depth < MAX_DEPTH)
		state->stack[state->depth++] = value;
	else
		state->failed = true;
}

static uint64_t peek(struct evaluation *state, uint64_t below)
{
	if (below < state->depth)
		return state->stack[state->depth - 1 - below];
	state->failed = true;
	return 0;
}

static uint64_t pop(struct evaluation *state)
{
	uint64_t value = peek(state, 0);
	state->depth -= state->depth > 0;
	return value;
}

static void push_register(struct evaluation *state, uint64_t number, uint64_t offset)
{
	uint64_t value = 0;
	state->failed |= !registers_get(state->registers, number, &value);
	push(state, value + offset);
}

static void dereference(struct evaluation *state, uint64_t size)
{
	uint64_t value = 0;
	state->failed |= !stack_dump_read(state->dump, pop(state), &value);
	push(state, size < sizeof value ? value & ((UINT64_C(1) << 8 * size) - 1) : value);
}

static uint64_t combine(struct evaluation *state, unsigned operation, uint64_t a, uint64_t b)
{
	switch (operation) {
	case DW_OP_plus:
		return a + b;
	case DW_OP_minus:
		return a - b;
	case DW_OP_mul:
		return a * b;
	case DW_OP_and:
		return a & b;
	case DW_OP_or:
		return a | b;
	case DW_OP_xor:
		return a ^ b;
	case DW_OP_shl:
		return b < 64 ? a << b : 0;
	case DW_OP_shr:
		return b < 64 ? a >> b : 0;
	case DW_OP_shra:
		return (uint64_t)((int64_t)a >> (b < 64 ? b : 63));
	case DW_OP_eq:
		return a == b;
	case DW_OP_ne:
		return a != b;
	case DW_OP_lt:
		return (int64_t)a < (int64_t)b;
	case DW_OP_le:
		return (int64_t)a <= (int64_t)b;
	case DW_OP_gt:
		return (int64_t)a > (int64_t)b;
	case DW_OP_ge:
		return (int64_t)a >= (int64_t)b;
	default:
		state->failed = true;
		return 0;
	}
}

static void swap(struct evaluation *state)
{
	uint64_t top = pop(state), second = pop(state);
	push(state, top);
	push(state, second);
}

static void execute_other(struct evaluation *state, const Dwarf_Op *op)
{
	switch (op->atom) {
	case DW_OP_call_frame_cfa:
		push(state, state->cfa);
		break;
	case DW_OP_bregx:
		push_register(state, op->number, op->number2);
		break;
	case DW_OP_regx:
		push_register(state, op->number, 0);
		break;
	case DW_OP_deref:
		dereference(state, sizeof(uint64_t));
		break;
	case DW_OP_deref_size:
		dereference(state, op->number);
		break;
	case DW_OP_plus_uconst:
		push(state, pop(state) + op->number);
		break;
	case DW_OP_neg:
		push(state, -pop(state));
		break;
	case DW_OP_not:
		push(state, ~pop(state));
		break;
	case DW_OP_dup:
		push(state, peek(state, 0));
		break;
	case DW_OP_over:
		push(state, peek(state, 1));
		break;
	case DW_OP_pick:
		push(state, peek(state, op->number));
		break;
	case DW_OP_drop:
		pop(state);
		break;
	case DW_OP_swap:
		swap(state);
		break;
	case DW_OP_nop:
	case DW_OP_stack_value:
		break;
	default: {
		uint64_t b = pop(state), a = pop(state);
		push(state, combine(state, op->atom, a, b));
	}
	}
}

static void execute(struct evaluation *state, const Dwarf_Op *op)
{
	if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
		push(state, op->atom - DW_OP_lit0);
	else if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)
		push(state, op->number);
	else if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
		push_register(state, op->atom - DW_OP_breg0, op->number);
	else
		execute_other(state, op);
}

/* The index of the operation that a branch leads to; the count if it leads out. */
static size_t branch_target(struct expression expression, const Dwarf_Op *branch)
{
	uint64_t offset = branch->offset + BRANCH_SIZE + (uint64_t)(int16_t)branch->number;
	size_t at = 0;
	while (at < expression.count && expression.ops[at].offset != offset)
		at++;
	return at;
}

bool expression_evaluate(struct expression expression, const struct registers *registers,
                         struct stack_dump *dump, uint64_t cfa, uint64_t *result)
{
	struct evaluation state = {.registers = registers, .dump = dump, .cfa = cfa};
	for (size_t at = 0, steps = 0; at < expression.count && !state.failed; steps++) {
		const Dwarf_Op *op = &expression.ops[at++];
		if (steps == MAX_STEPS)
			return false;
		if (op->atom != DW_OP_skip && op->atom != DW_OP_bra)
			execute(&state, op);
		else if (op->atom == DW_OP_skip || pop(&state))
			at = branch_target(expression, op);
	}
	*result = pop(&state);
	return !state.failed;
}
