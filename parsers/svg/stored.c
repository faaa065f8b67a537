/* The profile that flamesvg stores in its pictures; flamesvg(1) gives the format. */
#include "document.h"
#include "model/stored_profile.h"

struct reader {
	const struct stored_profile *stored;
	struct stack_sink sink;
	VEC(uint32_t) names; /* the profile's ids, by line */
	VEC(uint32_t) open;  /* the frames below the next row */
	VEC(uint32_t) stack;
};

static void reader_deinit(struct reader *reader)
{
	vec_deinit(&reader->names);
	vec_deinit(&reader->open);
	vec_deinit(&reader->stack);
}

static void unescape(struct buffer *out, struct slice text)
{
	buffer_truncate(out, 0);
	while (text.length) {
		uint64_t byte = (unsigned char)text.data[0];
		size_t length = strlen("\\xNN");
		if (text.length < length || !slice_starts_with(text, "\\x") ||
		    !parse_hex((struct slice){text.data + 2, 2}, &byte)) {
			byte = (unsigned char)text.data[0];
			length = 1;
		}
		buffer_putc(out, (char)byte);
		text = slice_from(text, length);
	}
}

static bool take_name(const struct reader *reader, struct slice *fields, uint32_t *name)
{
	uint64_t line;
	if (!parse_decimal(slice_split(fields, ' '), &line) || line >= reader->names.count)
		return false;
	*name = reader->names.items[line];
	return true;
}

static struct error *malformed(void)
{
	return error_new("it is malformed");
}

static struct error *read_weights(struct reader *reader, enum row_type type, struct slice fields)
{
	struct profile_weights weights;
	for (int column = 0; column < COLUMN_COUNT; column++)
		if (!parse_weight(slice_split(&fields, ' '), &weights.of[column]))
			return malformed();

	reader->stack.count = 0;
	VEC_EACH (name, &reader->open)
		vec_push(&reader->stack, *name);
	if (type == ROW_PRUNED)
		vec_push(&reader->stack,
		         profile_name(reader->sink.profile, slice_of(PRUNED_FRAME)));
	uint32_t state;
	if (type == ROW_PRUNED && fields.length) {
		if (!take_name(reader, &fields, &state))
			return malformed();
		vec_push(&reader->stack, state);
	}
	if (fields.length || !reader->stack.count ||
	    (weights.of[COLUMN_BEFORE] && !reader->stored->is_differential))
		return malformed();

	uint32_t *names = reader->stack.items, depth = reader->stack.count;
	for (uint32_t level = 0; reader->stored->is_reversed && level < depth / 2; level++) {
		uint32_t outer = names[level];
		names[level] = names[depth - 1 - level];
		names[depth - 1 - level] = outer;
	}
	return sink_add(&reader->sink, (struct path){names, depth}, weights);
}

static struct error *read_row(struct reader *reader, struct slice fields)
{
	struct slice type = slice_split(&fields, ' ');
	uint64_t depth;
	if (type.length != 1 || !parse_decimal(slice_split(&fields, ' '), &depth) || !depth ||
	    depth > reader->open.count + 1)
		return malformed();
	reader->open.count = depth - 1;
	if (type.data[0] == ROW_SELF || type.data[0] == ROW_PRUNED)
		return read_weights(reader, type.data[0], fields);

	uint32_t name;
	if (type.data[0] != ROW_FRAME || !take_name(reader, &fields, &name) || fields.length)
		return malformed();
	vec_push(&reader->open, name);
	return NULL;
}

struct error *read_stored_profile(const struct stored_profile *stored, struct profile *profile)
{
	SCOPED(reader) reader = {stored, .sink = {.profile = profile}};
	SCOPED(buffer) text = {0};
	profile->is_differential = stored->is_differential;
	unescape(&text, buffer_slice(&stored->unit));
	profile_set_unit(profile, text.length ? buffer_string(&text) : NULL);

	for (struct slice lines = buffer_slice(&stored->names); lines.length;) {
		unescape(&text, slice_split(&lines, '\n'));
		vec_push(&reader.names, profile_name_of_text(profile, buffer_slice(&text)));
	}
	/* libxml2 leaves the line ends of a CDATA section as they were saved. */
	char newline = strchr(buffer_string(&stored->rows), '\n') ? '\n' : '\r';
	size_t number = 0;
	for (struct slice lines = buffer_slice(&stored->rows); lines.length;)
		TRY(error_prefix(read_row(&reader, slice_trim(slice_split(&lines, newline))),
		                 "row %zu of the stored profile", ++number));
	return NULL;
}
