#include "formats.h"

#include <event-parse.h>
#include <pthread.h>

#include "base/buffer.h"
#include "format.h"

void formats_deinit(struct formats *formats)
{
	if (formats->parser) {
		tep_free(formats->parser);
		regex_destroy(formats->heading);
		regex_destroy(formats->field);
	}
	vec_deinit(&formats->list);
	int_map_deinit(&formats->by_id);
	arena_deinit(&formats->arena);
}

#define WORD "[A-Za-z_][A-Za-z0-9_]*"
#define ATTRIBUTE "__attribute__\\(\\(" WORD "(\\(\"" WORD "\"\\))?\\)\\)"
#define TYPE WORD "( " WORD "| " ATTRIBUTE "| ?\\*)*(\\[\\])? "
#define NUMBER "[0-9]{1,5}"

static const char heading_pattern[] = "^name: " WORD "\nID: [0-9]{1,9}\nformat:\n$";
static const char field_pattern[] = "^\tfield:" TYPE WORD "(\\[(" NUMBER "|" WORD ")\\])?;"
				    "\toffset:" NUMBER ";\tsize:" NUMBER ";(\tsigned:[01];)?$";

static void create_parser(struct formats *formats)
{
	tep_set_loglevel(TEP_LOG_NONE);
	formats->parser = tep_alloc();
	if (!formats->parser || regex_create(heading_pattern, &formats->heading) ||
	    regex_create(field_pattern, &formats->field))
		memory_exhausted();
}

/*
 * libtraceevent mishandles memory on text that is out of the ordinary, so it gets only the fields
 * that are plainly declared, as all those that we read are. False if the heading is damaged.
 */
static bool keep_plain_lines(const struct formats *formats, struct slice text, struct buffer *plain)
{
	enum { HEADING_LINES = 3, LONGEST_LINE = 1024 };
	struct slice rest = text;
	for (int i = 0; i < HEADING_LINES; i++)
		slice_split(&rest, '\n');
	buffer_append(plain, slice_between(text.data, rest.data));
	if (memchr(text.data, '\0', text.length) || plain->length > LONGEST_LINE ||
	    !regex_matches(formats->heading, buffer_string(plain)))
		return false;
	/* The common fields and the event's own each end in an empty line. */
	for (int part = 0; part < 2; part++) {
		for (struct slice line; (line = slice_split(&rest, '\n')).length;) {
			AUTO_FREE char *field = string_copy(line);
			if (line.length <= LONGEST_LINE && regex_matches(formats->field, field))
				buffer_printf(plain, "%s\n", field);
		}
		buffer_putc(plain, '\n');
	}
	return true;
}

static struct tep_event *parse_fields(struct formats *formats, const char *system,
                                      struct slice text)
{
	if (!formats->parser)
		create_parser(formats);
	SCOPED(buffer) plain = {0};
	struct tep_event *parsed = NULL;
	if (!keep_plain_lines(formats, text, &plain))
		return NULL;
	/* The library has one tokenizer for all its parsers. */
	static pthread_mutex_t tokenizer = PTHREAD_MUTEX_INITIALIZER;
	pthread_mutex_lock(&tokenizer);
	tep_parse_format(formats->parser, &parsed, plain.data, plain.length, system);
	pthread_mutex_unlock(&tokenizer);
	return parsed;
}

void formats_adopt(struct formats *formats, const struct format *format)
{
	vec_push(&formats->list, format);
	int_map_set(&formats->by_id, (uint32_t)format->parsed->id, formats->list.count);
}

const struct format *formats_add(struct formats *formats, struct slice system, struct slice text)
{
	/* libtraceevent evaluates print expressions unchecked, so it never sees them. */
	const char *end = text.data + text.length;
	const char *print =
		memmem(text.data, text.length, "print fmt:", strlen("print fmt:")) ?: end;
	struct slice fields = slice_between(text.data, print);
	end = print + MIN(end - print, MAX_FORMAT_LENGTH);
	if (fields.length > MAX_FORMAT_LENGTH || formats->list.count == MAX_EVENTS)
		return NULL;

	AUTO_FREE char *system_name = string_copy(system);
	struct tep_event *parsed = parse_fields(formats, system_name, fields);
	if (!parsed)
		return NULL;
	AUTO_FREE char *name = string_format("%s:%s", system_name, parsed->name);
	struct format *format = arena_allocate(&formats->arena, sizeof *format);
	*format = (struct format){
		.name = arena_copy(&formats->arena, slice_of(name)),
		.print_format = arena_copy(&formats->arena, slice_between(print, end)),
		.parsed = parsed,
	};
	formats_adopt(formats, format);
	return format;
}

static struct slice read_text(struct cursor *data)
{
	return cursor_bytes(data, cursor_u64(data));
}

/* Moves to the first system, and learns the byte order on the way. */
static bool skip_preamble(struct cursor *data)
{
	static const char magic[] = "\x17\x08\x44tracing";
	if (!slice_is(cursor_bytes(data, strlen(magic)), magic))
		return false;
	cursor_string(data); /* version */
	data->swapped = (cursor_u8(data) != 0) != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
	cursor_skip(data, sizeof(uint8_t) + sizeof(uint32_t)); /* the sizes of a long and a page */
	for (int header = 0; header < 2; header++) {
		cursor_string(data);
		read_text(data);
	}
	for (uint32_t ftrace_formats = cursor_u32(data); ftrace_formats && !data->failed;
	     ftrace_formats--)
		read_text(data);
	return !data->failed;
}

struct error *formats_read(struct formats *formats, struct slice tracing_data)
{
	enum { MAX_SYSTEM_NAME = 255 };
	struct cursor data = cursor_over(tracing_data, false);
	if (!skip_preamble(&data))
		return error_new("the tracepoint formats are damaged");
	for (uint32_t systems = cursor_u32(&data); systems && !data.failed; systems--) {
		struct slice system = cursor_string(&data);
		for (uint32_t count = cursor_u32(&data); count && !data.failed; count--) {
			struct slice text = read_text(&data);
			if (system.length > MAX_SYSTEM_NAME || !text.length)
				cursor_fail(&data);
			else
				formats_add(formats, system, text);
		}
	}
	return data.failed ? error_new("the tracepoint formats are damaged") : NULL;
}

const struct format *formats_find(const struct formats *formats, uint64_t id)
{
	uint64_t position = int_map_get(&formats->by_id, id);
	return position ? formats->list.items[position - 1] : NULL;
}

static bool fits_a_record(const struct tep_format_field *field)
{
	return field->offset >= 0 && field->offset <= MAX_RECORD_SIZE && field->size >= 0 &&
	       field->size <= MAX_RECORD_SIZE;
}

struct field format_field(const struct format *format, const char *name)
{
	const struct tep_format_field *found = tep_find_any_field(format->parsed, name);
	if (!found || !fits_a_record(found))
		return (struct field){0};
	struct field field = {found->offset, found->size, FIELD_PLAIN};
	if (found->flags & TEP_FIELD_IS_DYNAMIC)
		field.kind = found->flags & TEP_FIELD_IS_RELATIVE ? FIELD_REL_LOC : FIELD_DATA_LOC;
	return field;
}

size_t format_fixed_size(const struct format *format)
{
	size_t size = 0;
	for (const struct tep_format_field *field = format->parsed->format.fields; field;
	     field = field->next)
		if (fits_a_record(field))
			size = MAX(size, (size_t)(field->offset + field->size));
	return size;
}
