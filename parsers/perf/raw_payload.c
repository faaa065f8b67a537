#include "raw_payload.h"

#include "base/buffer.h"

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
			field.size /= SYSCALL_ARGUMENTS;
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

struct payload_layout payload_layout_of(const struct format *format)
{
	struct payload_layout layout = {
		.flags = format_field(format, "common_flags"),
		.current_tid = format_field(format, "common_pid"),
	};
	struct slice name = slice_of(format->name), system = slice_split(&name, ':');
	const struct tracepoint_type *type = tracepoint_type_named(system, name);
	if (type &&
	    find_fields(format, type->payload->numbers, MAX_NUMBER_FIELDS, layout.numbers,
	                &layout.number_count) &&
	    find_fields(format, type->payload->strings, MAX_STRING_FIELDS, layout.strings,
	                &layout.string_count))
		layout.type = type;
	return layout;
}

ALWAYS_INLINE uint64_t read_number(struct cursor *payload, struct field field)
{
	struct cursor bytes = *payload;
	cursor_skip(&bytes, field.offset);
	uint64_t value = field.size == sizeof(uint32_t)   ? cursor_u32(&bytes)
	                 : field.size == sizeof(uint64_t) ? cursor_u64(&bytes)
	                 : field.size == sizeof(uint8_t)  ? cursor_u8(&bytes)
	                 : field.size                     ? cursor_u16(&bytes)
	                                                  : UNKNOWN_PRIORITY;
	payload->failed |= bytes.failed;
	return value;
}

ALWAYS_INLINE struct slice read_string(struct cursor *payload, struct field field)
{
	size_t offset = field.offset, length = field.size;
	if (field.kind != FIELD_PLAIN) {
		uint32_t location = read_number(payload, field);
		offset = (location & 0xffff) + (field.kind == FIELD_REL_LOC ? offset + length : 0);
		length = location >> 16;
	}
	struct cursor bytes = *payload;
	cursor_skip(&bytes, offset);
	struct slice text = cursor_padded_string(&bytes, length);
	payload->failed |= bytes.failed;
	return text;
}

static enum event_context context_of(uint64_t common_flags)
{
	enum { HARDIRQ = 0x08, SOFTIRQ = 0x10, NMI = 0x40 };
	if (common_flags & (HARDIRQ | NMI))
		return CONTEXT_HARDIRQ;
	return common_flags & SOFTIRQ ? CONTEXT_SOFTIRQ : CONTEXT_TASK;
}

bool raw_payload_decode(const struct payload_layout *layout, struct kernel_traits *kernel,
                        struct cursor payload, struct event *event)
{
	if (layout->flags.size)
		event->context = context_of(read_number(&payload, layout->flags));
	if (layout->current_tid.size) {
		int32_t tid = read_number(&payload, layout->current_tid);
		event->global_tid = MAX(tid, UNKNOWN_ID);
	}
	if (!layout->type)
		return !payload.failed;

	struct field_values values;
	values.strings[0] = slice_of("");
	for (size_t i = 0; i < layout->number_count; i++)
		values.numbers[i] = read_number(&payload, layout->numbers[i]);
	for (size_t i = 0; i < layout->string_count; i++)
		values.strings[i] = read_string(&payload, layout->strings[i]);
	tracepoint_interpret(layout->type, kernel, &values, event);
	return !payload.failed;
}
