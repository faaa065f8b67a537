#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <dwarf.h>

#include "../../libanalyze/symbols/expression.h"
#include "base/memory.h"

enum { STACK = 0x7000 };

static bool evaluate(const Dwarf_Op *ops, size_t count, uint64_t pc, uint64_t *result)
{
	struct registers registers = {0};
	registers_set(&registers, X86_SP, STACK);
	registers_set(&registers, X86_PC, pc);
	struct stack_dump dump = {.bytes = {"\1\2\3\4\5\6\7\10", 8}, .start = STACK};
	return expression_evaluate((struct expression){ops, count}, &registers, &dump, 0, result);
}

#define OP(name, operand)                                                                          \
	{                                                                                          \
		.atom = DW_OP_##name, .number = (operand)                                          \
	}

static void a_stub_has_pushed_a_word_from_its_eleventh_byte_on(void **state)
{
	const Dwarf_Op plt[] = {OP(breg7, 8), OP(breg16, 0), OP(lit15, 0), OP(and, 0), OP(lit11, 0),
	                        OP(ge, 0),    OP(lit3, 0),   OP(shl, 0),   OP(plus, 0)};
	uint64_t cfa;
	assert_true(evaluate(plt, COUNT_OF(plt), 0x102a, &cfa));
	assert_int_equal(cfa, STACK + 8);
	assert_true(evaluate(plt, COUNT_OF(plt), 0x102b, &cfa));
	assert_int_equal(cfa, STACK + 16);
}

static void memory_is_the_dump_and_no_more(void **state)
{
	uint64_t value;
	assert_true(evaluate((Dwarf_Op[]){OP(breg7, 0), OP(deref_size, 2)}, 2, 0, &value));
	assert_int_equal(value, 0x0201);
	assert_false(evaluate((Dwarf_Op[]){OP(breg7, 1), OP(deref, 0)}, 2, 0, &value));
	assert_false(evaluate((Dwarf_Op[]){OP(breg7, -8), OP(deref, 0)}, 2, 0, &value));
}

static void a_branch_is_taken_on_nonzero(void **state)
{
	const Dwarf_Op ops[] = {{DW_OP_lit5, .offset = 0},
	                        {DW_OP_breg16, .offset = 1},
	                        {DW_OP_bra, 1, .offset = 3},
	                        {DW_OP_neg, .offset = 6},
	                        {DW_OP_nop, .offset = 7}};
	uint64_t value;
	assert_true(evaluate(ops, COUNT_OF(ops), 1, &value));
	assert_int_equal(value, 5);
	assert_true(evaluate(ops, COUNT_OF(ops), 0, &value));
	assert_int_equal(value, -5);
}

static void nonsense_fails(void **state)
{
	uint64_t value;
	assert_false(evaluate((Dwarf_Op[]){OP(skip, -3)}, 1, 0, &value));
	assert_false(evaluate((Dwarf_Op[]){OP(plus, 0)}, 1, 0, &value));
	assert_false(evaluate((Dwarf_Op[]){OP(breg3, 0)}, 1, 0, &value));
	assert_false(evaluate((Dwarf_Op[]){OP(bregx, 99)}, 1, 0, &value));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_stub_has_pushed_a_word_from_its_eleventh_byte_on),
		cmocka_unit_test(memory_is_the_dump_and_no_more),
		cmocka_unit_test(a_branch_is_taken_on_nonzero),
		cmocka_unit_test(nonsense_fails),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
