/* Messages refer to each other in any order, so each kind is read in a pass of its own. */
#include <inttypes.h>

#include "../protobuf.h"
#include "base/int_map.h"
#include "model/frame_name.h"
#include "model/pprof_fields.h"
#include "parsers/pprof.h"

struct sample_type {
	struct slice name, unit;
};

struct span {
	size_t start, end;
};

struct numbers {
	VEC(uint64_t) list;
};

struct reader {
	struct profile *profile;
	struct slice whole;
	VEC(struct slice) strings;
	VEC(struct sample_type) types;
	size_t first_type, last_type; /* the same, unless the profile is a differential */

	struct int_map functions, mappings; /* by id: 1 + the index of the string that names it */
	struct int_map locations;           /* by id: 1 + an index into `spans` */
	VEC(struct span) spans;             /* of `frames` */
	VEC(uint32_t) frames;               /* name ids, innermost first */
	struct int_map names;               /* by string and use: 1 + a name id */

	struct numbers places, values; /* of the current sample */
	VEC(uint32_t) path;
	uint64_t frames_read;
};

static void reader_deinit(struct reader *reader)
{
	vec_deinit(&reader->strings);
	vec_deinit(&reader->types);
	int_map_deinit(&reader->functions);
	int_map_deinit(&reader->mappings);
	int_map_deinit(&reader->locations);
	vec_deinit(&reader->spans);
	vec_deinit(&reader->frames);
	int_map_deinit(&reader->names);
	vec_deinit(&reader->places.list);
	vec_deinit(&reader->values.list);
	vec_deinit(&reader->path);
}

static bool is_sample_type(struct cursor message)
{
	struct protobuf_field field = {0};
	while (protobuf_next(&message, &field))
		if (field.has_bytes || (field.id != VALUE_TYPE_TYPE && field.id != VALUE_TYPE_UNIT))
			return false;
	return field.id && !message.failed;
}

bool looks_like_pprof(struct slice head)
{
	enum { LAST_FIELD = 15 };
	bool has_sample_type = false, has_more = false;
	struct cursor message = cursor_over(head, false);
	for (struct protobuf_field field;
	     protobuf_next(&message, &field) && field.id && field.id <= LAST_FIELD;) {
		if (field.id == PROFILE_SAMPLE_TYPE && !is_sample_type(field.bytes))
			return false;
		has_sample_type |= field.id == PROFILE_SAMPLE_TYPE;
		has_more |= field.id != PROFILE_SAMPLE_TYPE;
	}
	return has_sample_type && has_more;
}

/* A number that is left out is 0, and the last of several counts. Damage fails `message`. */
static uint64_t number_in(struct cursor *message, uint64_t id)
{
	uint64_t number = 0;
	struct cursor rest = *message;
	for (struct protobuf_field field; protobuf_next(&rest, &field);)
		number = field.id == id ? field.number : number;
	message->failed |= rest.failed;
	return number;
}

/* The first string is always there, and empty. */
static uint64_t string_in(const struct reader *reader, struct cursor *message, uint64_t id)
{
	uint64_t index = number_in(message, id);
	message->failed |= index >= reader->strings.count;
	return message->failed ? 0 : index;
}

static struct error *read_string(struct reader *reader, struct cursor *text)
{
	vec_push(&reader->strings, cursor_bytes(text, text->left));
	return NULL;
}

static struct error *read_sample_type(struct reader *reader, struct cursor *message)
{
	vec_push(&reader->types,
	         (struct sample_type){
			 reader->strings.items[string_in(reader, message, VALUE_TYPE_TYPE)],
			 reader->strings.items[string_in(reader, message, VALUE_TYPE_UNIT)]});
	return NULL;
}

static struct error *read_mapping(struct reader *reader, struct cursor *message)
{
	int_map_set(&reader->mappings, number_in(message, MAPPING_ID),
	            1 + string_in(reader, message, MAPPING_FILE));
	return NULL;
}

static struct error *read_function(struct reader *reader, struct cursor *message)
{
	uint64_t name = string_in(reader, message, FUNCTION_NAME)
	                        ?: string_in(reader, message, FUNCTION_SYSTEM_NAME);
	int_map_set(&reader->functions, number_in(message, FUNCTION_ID), 1 + name);
	return NULL;
}

/* Code without a symbol is named for its file, as in the stacks of a capture. */
static uint32_t name_of(struct reader *reader, uint64_t string, bool is_file)
{
	uint64_t key = 2 * string + is_file;
	if (!int_map_get(&reader->names, key)) {
		struct slice text = slice_trim(reader->strings.items[string]);
		const char *slash = memrchr(text.data, '/', text.length);
		if (is_file && slash)
			text = slice_from(text, slash + 1 - text.data);
		AUTO_FREE char *bracketed = string_format("[%.*s]", SLICE_ARGS(text));
		if (!text.length)
			text = slice_of("[unknown]");
		else if (is_file && text.data[0] != '[')
			text = slice_of(bracketed);
		int_map_set(&reader->names, key, 1 + profile_name_of_text(reader->profile, text));
	}
	return int_map_get(&reader->names, key) - 1;
}

/* It has a line for each function that was inlined there, and then one for their caller. */
static struct error *read_location(struct reader *reader, struct cursor *message)
{
	uint64_t id = number_in(message, LOCATION_ID);
	uint64_t file = int_map_get(&reader->mappings, number_in(message, LOCATION_MAPPING));
	size_t start = reader->frames.count;
	for (struct protobuf_field field; protobuf_next(message, &field);) {
		uint64_t function =
			field.id == LOCATION_LINE ? number_in(&field.bytes, LINE_FUNCTION) : 0;
		uint64_t name = function ? int_map_get(&reader->functions, function) : 0;
		message->failed |= field.bytes.failed || (function && !name);
		if (name > 1)
			vec_push(&reader->frames, name_of(reader, name - 1, false));
	}
	if (reader->frames.count == start)
		vec_push(&reader->frames, name_of(reader, file ? file - 1 : 0, true));
	vec_push(&reader->spans, (struct span){start, reader->frames.count});
	int_map_set(&reader->locations, id, reader->spans.count);
	return NULL;
}

/* Repeated numbers come one to a field, or packed into its bytes. */
static void add_numbers(struct numbers *numbers, struct protobuf_field *field)
{
	if (!field->has_bytes)
		vec_push(&numbers->list, field->number);
	while (field->bytes.left)
		vec_push(&numbers->list, cursor_varint(&field->bytes));
}

static struct error *find_path(struct reader *reader)
{
	reader->path.count = 0;
	for (size_t i = reader->places.list.count; i--;) {
		uint64_t id = reader->places.list.items[i],
			 known = int_map_get(&reader->locations, id);
		if (!known)
			return error_new("a sample has the location %" PRIu64
			                 ", which the profile lacks",
			                 id);
		struct span span = reader->spans.items[known - 1];
		if ((reader->frames_read += span.end - span.start) > MAX_PPROF_FRAMES)
			return error_new("the samples have over %s frames, which is the limit",
			                 format_count(MAX_PPROF_FRAMES).text);
		while (span.end > span.start)
			vec_push(&reader->path, reader->frames.items[--span.end]);
	}
	if (!reader->path.count)
		vec_push(&reader->path, name_of(reader, 0, true));
	return NULL;
}

static struct error *read_sample(struct reader *reader, struct cursor *message)
{
	reader->places.list.count = reader->values.list.count = 0;
	for (struct protobuf_field field; protobuf_next(message, &field);) {
		if (field.id == SAMPLE_LOCATION || field.id == SAMPLE_VALUE)
			add_numbers(field.id == SAMPLE_VALUE ? &reader->values : &reader->places,
			            &field);
		message->failed |= field.bytes.failed;
	}
	if (reader->values.list.count != reader->types.count)
		cursor_fail(message);
	if (message->failed)
		return NULL;

	struct profile_weights weights = {0};
	for (size_t type = reader->first_type; type <= reader->last_type; type++) {
		uint64_t value = reader->values.list.items[type];
		if (value > INT64_MAX)
			return error_new("a value is negative, as in a difference of two profiles; "
			                 "give fold-diff the two themselves");
		weights.of[type == reader->last_type ? COLUMN_AFTER : COLUMN_BEFORE] =
			value * WEIGHT_ONE;
	}
	if (!weights.of[COLUMN_BEFORE] && !weights.of[COLUMN_AFTER])
		return NULL;
	TRY(find_path(reader));
	profile_add_weights(reader->profile, (struct path){reader->path.items, reader->path.count},
	                    weights);
	return NULL;
}

static struct error *read_each(struct reader *reader, uint64_t id,
                               struct error *read(struct reader *reader, struct cursor *message))
{
	for (struct cursor rest = cursor_over(reader->whole, false); rest.left;) {
		size_t offset = reader->whole.length - rest.left;
		struct protobuf_field field;
		struct error *error = protobuf_next(&rest, &field) && field.id == id
		                              ? read(reader, &field.bytes)
		                              : NULL;
		if (!error && (rest.failed || field.bytes.failed))
			error = error_new("the pprof profile is damaged or truncated");
		if (error)
			return error_prefix(error, "byte %zu", offset);
	}
	return NULL;
}

/* As in pprof, the default is the one that the profile names, or else the last. */
static struct error *choose_type(struct reader *reader, const char *wanted)
{
	struct cursor whole = cursor_over(reader->whole, false);
	struct slice name =
		wanted ? slice_of(wanted)
		       : reader->strings
				 .items[string_in(reader, &whole, PROFILE_DEFAULT_SAMPLE_TYPE)];
	const struct sample_type *types = reader->types.items;
	size_t chosen = 0;
	while (chosen + 1 < reader->types.count && !slice_equals(types[chosen].name, name))
		chosen++;
	if (wanted && !slice_equals(types[chosen].name, name)) {
		enum { MOST_LISTED = 16 };
		SCOPED(buffer) list = {0};
		for (size_t i = 0; i < MIN(reader->types.count, MOST_LISTED); i++)
			buffer_printf(&list, "%s%s", i ? ", " : "",
			              format_short("%.*s", SLICE_ARGS(types[i].name)).text);
		return error_new("has no sample type '%s', but %s", wanted, buffer_string(&list));
	}
	/* That is how fold-filter writes a differential. */
	reader->profile->is_differential = !wanted && chosen == 1 &&
	                                   slice_is(types[0].name, "before") &&
	                                   slice_is(types[1].name, "after");
	reader->first_type = chosen - reader->profile->is_differential;
	reader->last_type = chosen;
	return NULL;
}

static void set_unit(struct profile *profile, const struct sample_type *type)
{
	bool is_count = slice_is(type->unit, "count") || !type->unit.length;
	AUTO_FREE char *unit = string_copy(is_count ? type->name : type->unit);
	uint64_t ns = unit_ns(unit);
	if (ns && profile_has_states(profile)) {
		/* State frames say "microseconds" to whoever reads the profile as folded text. */
		VEC_EACH (weights, &profile->weights)
			for (int column = 0; column < COLUMN_COUNT; column++)
				weights->of[column] =
					weight_scale(weights->of[column], ns, NS_PER_US);
		VEC_EACH (line, &profile->lines)
			for (int column = 0; column < COLUMN_COUNT; column++)
				line->weights.of[column] =
					weight_scale(line->weights.of[column], ns, NS_PER_US);
		profile_set_unit(profile, "us");
	} else if (*unit && !(is_count && (profile->is_differential || !strcmp(unit, "samples")))) {
		profile_set_unit(profile, unit);
	}
}

static struct error *read_profile(struct reader *reader, const char *sample_type)
{
	TRY(read_each(reader, PROFILE_STRING, read_string));
	if (reader->strings.count && !reader->strings.items[0].length)
		TRY(read_each(reader, PROFILE_SAMPLE_TYPE, read_sample_type));
	if (!reader->types.count)
		return error_new("the pprof profile is damaged or truncated: it lacks its strings "
		                 "or sample types");
	TRY(choose_type(reader, sample_type));
	TRY(read_each(reader, PROFILE_MAPPING, read_mapping));
	TRY(read_each(reader, PROFILE_FUNCTION, read_function));
	TRY(read_each(reader, PROFILE_LOCATION, read_location));
	TRY(read_each(reader, PROFILE_SAMPLE, read_sample));
	set_unit(reader->profile, &reader->types.items[reader->last_type]);
	return NULL;
}

struct error *pprof_read(struct input *input, const char *sample_type, struct profile *profile)
{
	SCOPED(reader) reader = {.profile = profile};
	TRY(input_map(input, &reader.whole));
	return error_prefix(read_profile(&reader, sample_type), "%s", input_name(input));
}
