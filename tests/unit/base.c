#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "../../cmd/common/perf_line.h"
#include "base/cursor.h"
#include "base/int_map.h"
#include "base/interner.h"
#include "base/text.h"
#include "model/needs.h"
#include "parsers/record_line.h"

static void a_cursor_fails_for_good(void **state)
{
	struct cursor cursor = cursor_over((struct slice){"\1\0\0\0\2\3", 6}, false);
	struct cursor swapped = cursor_over((struct slice){"\1\0\0\0", 4}, true);
	assert_int_equal(cursor_u32(&cursor), __builtin_bswap32(cursor_u32(&swapped)));
	assert_false(cursor.failed);
	assert_int_equal(cursor_u32(&cursor), 0);
	assert_int_equal(cursor_bytes(&cursor, 1).length, 0);
	assert_true(cursor.failed);
}

static void an_array_size_cannot_wrap(void **state)
{
	struct cursor cursor = cursor_over(slice_of("12345678"), false);
	cursor_array(&cursor, (UINT64_C(1) << 61) + 1, 8);
	assert_true(cursor.failed);
}

static void a_map_agrees_with_an_array(void **state)
{
	enum { KEYS = 300, STEPS = 20000 };
	uint64_t expected[KEYS] = {0}, seed = 1;
	SCOPED(int_map) map = {0};
	for (int step = 0; step < STEPS; step++) {
		seed = seed * 6364136223846793005 + 1442695040888963407;
		uint64_t key = (seed >> 33) % KEYS, other = (seed >> 17) % KEYS;
		expected[key] = (seed >> 62) / 2 * step; /* every other step removes */
		int_map_set(&map, key << 32, expected[key]);
		assert_int_equal(int_map_get(&map, other << 32), expected[other]);
	}
}

static void interned_keys_keep_their_ids(void **state)
{
	SCOPED(interner) interner = {0};
	for (int round = 0; round < 2; round++)
		for (uint32_t key = 0; key < 5000; key++)
			assert_int_equal(intern(&interner, BYTES_OF(key)), key);
	assert_int_equal(interner_find(&interner, slice_of("absent")), NO_ID);
}

static void numbers_read_well(void **state)
{
	assert_string_equal(format_duration(999).text, "999 ns");
	assert_string_equal(format_duration(12345678).text, "12.3 ms");
	assert_string_equal(format_duration(999999999).text, "1.00 s");
	assert_string_equal(format_count(1234567).text, "1,234,567");
	assert_string_equal(format_timestamp(18000000042).text, "18.000000042");
	assert_string_equal(format_share(1, 10000).text, "<0.1%");
}

static void numbers_parse_whole_or_not_at_all(void **state)
{
	uint64_t value;
	assert_true(parse_scaled(slice_of("1.5"), NS_PER_S, &value));
	assert_int_equal(value, 1500000000);
	assert_false(parse_scaled(slice_of("18446744074"), NS_PER_S, &value));
	assert_false(parse_decimal(slice_of("18446744073709551616"), &value));
	assert_false(parse_decimal(slice_of("12x"), &value));
}

static void control_bytes_become_text(void **state)
{
	SCOPED(buffer) text = {0};
	text_append_printable(&text, slice_of("é\033\xff\t"));
	assert_string_equal(text.data, "é\\x1b\\xff\\x09");
}

static void a_record_line_loses_options_in_any_spelling(void **state)
{
	static const char *const words[] = {
		"/usr/bin/perf", "record", "-agF99", "--freq=5", "-c", "3", "-e", "x", "sh", "-c",
		"a; b"};
	SCOPED(capture_info) info = {0};
	for (size_t i = 0; i < COUNT_OF(words); i++)
		vec_push(&info.command_line, words[i]);
	AUTO_FREE char *line = perf_line(&info, NEED_LARGER_BUFFERS | NEED_EVERY_EVENT);
	assert_string_equal(line, "perf record -ag -e x -m 64M -- COMMAND");
	assert_string_equal(record_line_value(&info, "freq"), "5");
	assert_string_equal(record_line_value(&info, "count"), "3");
	assert_null(record_line_value(&info, "pid"));
	assert_true(record_line_runs_command(&info));
	info.command_line.count -= 3;
	assert_false(record_line_runs_command(&info));
}

static void a_stack_dump_displaces_a_choice_of_registers(void **state)
{
	static const char *const words[] = {"perf", "record", "--user-regs=di", "-e", "x", "app"};
	SCOPED(capture_info) info = {0};
	for (size_t i = 0; i < COUNT_OF(words); i++)
		vec_push(&info.command_line, words[i]);
	info.architecture = ARCH_X86_64;
	AUTO_FREE char *line = perf_line(&info, NEED_LOCK_ADDRESSES | NEED_STACK_DUMPS);
	assert_string_equal(line, "perf record -e x --call-graph dwarf,8192 -m 64M -- COMMAND");
}

int main(void)
{
	text_init();
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_cursor_fails_for_good),
		cmocka_unit_test(an_array_size_cannot_wrap),
		cmocka_unit_test(a_map_agrees_with_an_array),
		cmocka_unit_test(interned_keys_keep_their_ids),
		cmocka_unit_test(numbers_read_well),
		cmocka_unit_test(numbers_parse_whole_or_not_at_all),
		cmocka_unit_test(control_bytes_become_text),
		cmocka_unit_test(a_record_line_loses_options_in_any_spelling),
		cmocka_unit_test(a_stack_dump_displaces_a_choice_of_registers),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
