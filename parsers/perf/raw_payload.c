#include "raw_payload.h"

#include "base/buffer.h"

enum { WORD = sizeof(uint64_t), COMM_SIZE = 16 };

/* `names` is as in a payload_type. */
static struct field find_field(const struct format *format, struct slice names)
{
	enum { SYSCALL_ARGUMENTS = 6 };
	struct field field = {0};
	while (names.length && !field.size) {
		struct slice index = slice_split(&names, '|'), name = slice_split(&index, '[');
		AUTO_FREE char *terminated = string_format("%.*s", SLICE_ARGS(name));
		field = format_field(format, terminated);
		if (index.length) {
			/* The only shorter array is an address, of bytes. */
			field.size = field.size / SYSCALL_ARGUMENTS ?: MIN(field.size, 1);
			field.offset += (index.data[0] - '0') * field.size;
		}
	}
	return field;
}

static bool find_fields(const struct format *format, const char *const *names, size_t most,
                        struct field *fields, uint8_t *count)
{
	for (*count = 0; *count < most && names[*count]; ++*count) {
		struct slice name = slice_of(names[*count]);
		bool is_optional = slice_ends_with(name, "?");
		fields[*count] = find_field(format, slice_split(&name, '?'));
		if (!fields[*count].size && !is_optional)
			return false;
	}
	return true;
}

static struct number_place place_number(struct payload_layout *layout, struct field field,
                                        bool swapped)
{
	if (!field.size)
		return (struct number_place){.if_absent = UNKNOWN_PRIORITY};
	bool is_usual = field.size == 1 || field.size == 4 || field.size == 8;
	unsigned size = is_usual ? field.size : 2;
	unsigned end = MAX(field.offset + size, WORD), before = field.offset + WORD - end;
	bool is_big_endian = swapped != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
	layout->size = MAX(layout->size, end);
	return (struct number_place){
		.mask = UINT64_MAX >> 8 * (WORD - size),
		.offset = end - WORD,
		.shift = 8 * (is_big_endian ? WORD - before - size : before),
	};
}

struct payload_layout payload_layout_of(const struct format *format, bool swapped)
{
	struct payload_layout layout = {.swapped = swapped};
	layout.flags = place_number(&layout, format_field(format, "common_flags"), swapped);
	layout.current_tid = place_number(&layout, format_field(format, "common_pid"), swapped);

	struct slice name = slice_of(format->name), system = slice_split(&name, ':');
	const struct tracepoint_type *type = tracepoint_type_named(system, name);
	struct field numbers[MAX_NUMBER_FIELDS];
	if (!type ||
	    !find_fields(format, type->payload->numbers, MAX_NUMBER_FIELDS, numbers,
	                 &layout.number_count) ||
	    !find_fields(format, type->payload->strings, MAX_STRING_FIELDS, layout.strings,
	                 &layout.string_count))
		return layout;

	layout.type = type;
	layout.size = MAX(layout.size, WORD);
	for (size_t i = 0; i < layout.number_count; i++)
		layout.numbers[i] = place_number(&layout, numbers[i], swapped);
	for (const struct field *field = layout.strings;
	     field < layout.strings + layout.string_count; field++)
		layout.size = MAX(layout.size, (uint32_t)field->offset + field->size);
	return layout;
}

ALWAYS_INLINE uint64_t read_number(const char *payload, const struct number_place *place,
                                   bool swapped)
{
	return (load_u64(payload + place->offset, swapped) >> place->shift & place->mask) |
	       place->if_absent;
}

/* The number of bytes before the first NUL among the 8 at `at`. */
ALWAYS_INLINE size_t length_in_word(const char *at)
{
	const uint64_t ones = UINT64_MAX / 0xff;
	uint64_t word = load_u64(at, __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
	uint64_t nuls = (word - ones) & ~word & ones << 7;
	return nuls ? (size_t)__builtin_ctzll(nuls) / 8 : WORD;
}

ALWAYS_INLINE struct slice copy_comm(const char *field, char **room)
{
	size_t length = length_in_word(field);
	if (length == WORD)
		length += length_in_word(field + WORD);
	struct slice comm = {memcpy(*room, field, COMM_SIZE), length};
	*room += COMM_SIZE;
	return comm;
}

NEVER_INLINE bool read_string(struct slice whole, bool swapped, struct field field,
                              struct slice *text)
{
	struct cursor payload = cursor_over(whole, swapped);
	size_t offset = field.offset, length = field.size;
	if (field.kind != FIELD_PLAIN) {
		struct cursor bytes = cursor_section(payload, offset, length);
		uint32_t location = cursor_u32(&bytes);
		offset = (location & 0xffff) + (field.kind == FIELD_REL_LOC ? offset + length : 0);
		length = location >> 16;
	}
	cursor_skip(&payload, offset);
	*text = cursor_padded_string(&payload, length);
	return !payload.failed;
}

static enum event_context context_of(uint64_t common_flags)
{
	enum { HARDIRQ = 0x08, SOFTIRQ = 0x10, NMI = 0x40 };
	if (common_flags & (HARDIRQ | NMI))
		return CONTEXT_HARDIRQ;
	return common_flags & SOFTIRQ ? CONTEXT_SOFTIRQ : CONTEXT_TASK;
}

ALWAYS_INLINE void read_numbers(const struct payload_layout *layout, const char *payload,
                                struct event *event, struct field_values *values, bool swapped)
{
	if (layout->flags.mask)
		event->context = context_of(read_number(payload, &layout->flags, swapped));
	if (layout->current_tid.mask) {
		int32_t tid = read_number(payload, &layout->current_tid, swapped);
		event->global_tid = MAX(tid, UNKNOWN_ID);
	}
	for (size_t i = 0; layout->type && i < layout->number_count; i++)
		values->numbers[i] = read_number(payload, &layout->numbers[i], swapped);
}

bool raw_payload_decode(const struct payload_layout *layout, struct kernel_traits *kernel,
                        struct slice payload, struct event *event, char **room)
{
	if (payload.length < layout->size)
		return false;
	struct field_values values;
	if (layout->swapped)
		read_numbers(layout, payload.data, event, &values, true);
	else
		read_numbers(layout, payload.data, event, &values, false);
	if (!layout->type)
		return true;

	values.strings[0] = slice_of("");
	for (size_t i = 0; i < layout->string_count; i++) {
		const struct field *field = &layout->strings[i];
		if (field->kind == FIELD_PLAIN && field->size == COMM_SIZE)
			values.strings[i] = copy_comm(payload.data + field->offset, room);
		else if (!read_string(payload, layout->swapped, *field, &values.strings[i]))
			return false;
	}
	tracepoint_interpret(layout->type, kernel, &values, event);
	return true;
}
