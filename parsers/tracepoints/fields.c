/* Payloads printed field by field, without the tracepoint's own print format. */
#include "keys.h"
#include "tracepoint.h"

enum { SYSCALL_ARGUMENTS = 6, MAX_KEY = 32 };

/* The value of the first of "a|b" that the text has. */
static bool find_field(struct slice text, struct slice names, struct slice *value)
{
	while (names.length) {
		char key[MAX_KEY] = "";
		struct slice name = slice_split(&names, '|');
		memcpy(key, name.data, MIN(name.length, sizeof key - 1));
		if (find_value(text, key, value))
			return true;
	}
	return false;
}

/* A system call's argument or an address's byte, from a little-endian "ARRAY[01, 00, ...]". */
static bool parse_argument(struct slice value, size_t index, uint64_t *number)
{
	if (!take_prefix(&value, "ARRAY["))
		return false;
	struct slice bytes = slice_split(&value, ']');
	size_t size = (bytes.length + strlen(", ")) / strlen("00, ") / SYSCALL_ARGUMENTS ?: 1;
	*number = 0;
	for (size_t i = 0; i < (index + 1) * size; i++) {
		uint64_t byte;
		if (size > sizeof *number ||
		    !parse_hex(slice_trim(slice_split(&bytes, ',')), &byte))
			return false;
		if (i >= index * size)
			*number |= byte << 8 * (i % size);
	}
	return true;
}

static bool parse_number_field(struct slice text, struct slice name, uint64_t *number)
{
	bool is_optional = take_suffix(&name, "?");
	struct slice index = name, value;
	name = slice_split(&index, '[');
	if (!find_field(text, name, &value)) {
		*number = UNKNOWN_PRIORITY;
		return is_optional;
	}
	return index.length ? parse_argument(value, index.data[0] - '0', number)
	                    : take_signed(&value, number);
}

/* A string lasts until the next "KEY=". */
static struct slice until_next_field(struct slice value)
{
	struct slice rest = value;
	slice_split(&rest, ' ');
	while (rest.length) {
		struct slice word = slice_split(&rest, ' ');
		if (slice_contains(word, "="))
			return slice_between(value.data, word.data - 1);
	}
	return value;
}

bool tracepoint_parse_fields(const struct tracepoint_type *type, struct slice text,
                             struct field_values *values)
{
	const struct payload_type *payload = type->payload;
	values->strings[0] = slice_of("");
	for (size_t i = 0; i < MAX_NUMBER_FIELDS && payload->numbers[i]; i++)
		if (!parse_number_field(text, slice_of(payload->numbers[i]), &values->numbers[i]))
			return false;
	for (size_t i = 0; i < MAX_STRING_FIELDS && payload->strings[i]; i++) {
		if (!find_field(text, slice_of(payload->strings[i]), &values->strings[i]))
			return false;
		values->strings[i] = until_next_field(values->strings[i]);
	}
	if (payload == &switch_payload)
		switch_state_from_number(values);
	return true;
}

bool tracepoint_parse_arguments(const struct tracepoint_type *type, struct slice text,
                                struct field_values *values)
{
	const struct payload_type *payload = type->payload;
	if (payload != &futex_enter_payload)
		return false;
	for (size_t i = 0; i < MAX_NUMBER_FIELDS && payload->numbers[i]; i++) {
		struct slice value;
		if (!find_value(text, payload->numbers[i], &value) ||
		    !parse_hex(slice_split(&value, ','), &values->numbers[i]))
			return false;
	}
	return true;
}
