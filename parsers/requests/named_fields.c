#include "named_fields.h"

#include <json.h>

#include "parsers/words.h"
#include "times.h"

void named_fields_deinit(struct named_fields *fields)
{
	json_object_put(fields->object);
	if (fields->tokener)
		json_tokener_free(fields->tokener);
}

static void add_field(struct named_fields *fields, struct slice name, struct slice value)
{
	if (fields->count < MAX_LOG_COLUMNS) {
		fields->names[fields->count] = name;
		fields->values[fields->count++] = value;
	}
}

static struct slice take_literal(const char **pattern)
{
	const char *start = *pattern;
	return slice_between(start, *pattern = strchrnul(start, '$'));
}

/* $name or ${name}. $_ ends there, so that a letter may follow it. */
static struct slice take_variable(const char **pattern)
{
	bool has_braces = *++*pattern == '{';
	const char *start = *pattern + has_braces, *end = start + (*start == '_');
	while (*start != '_' && (isalnum((unsigned char)*end) || *end == '_'))
		end++;
	*pattern = end + (has_braces && *end == '}');
	return slice_between(start, end);
}

void named_fields_of_pattern(struct named_fields *fields, const char *pattern)
{
	fields->count = 0;
	for (take_literal(&pattern); *pattern; take_literal(&pattern))
		add_field(fields, take_variable(&pattern), slice_of(""));
}

bool named_fields_match(struct named_fields *fields, const char *pattern, struct slice line)
{
	struct slice literal = take_literal(&pattern);
	const char *at = line.data;
	if (line.length < literal.length || memcmp(at, literal.data, literal.length) != 0)
		return false;
	for (fields->count = 0; *pattern;) {
		line = slice_between(at + literal.length, slice_end(line));
		struct slice name = take_variable(&pattern);
		literal = take_literal(&pattern);
		if (literal.length > line.length)
			return false;
		/* The last text must end the line. The space in a date parts no fields. */
		size_t from = !*pattern ? line.length - literal.length
		              : looks_like_date(line) && line.length > DATE_LENGTH ? DATE_LENGTH + 1
		                                                                   : 0;
		at = memmem(line.data + from, line.length - from, literal.data, literal.length);
		if (!at)
			return false;
		add_field(fields, name, slice_between(line.data, at));
	}
	return at + literal.length == slice_end(line);
}

static void add_members(struct named_fields *fields, struct json_object *object, struct slice outer)
{
	json_object_object_foreach(object, key, value)
	{
		struct slice name = slice_of(key);
		if (outer.length) {
			size_t length = outer.length + 1 + name.length;
			if (length > sizeof fields->paths - fields->paths_used)
				continue;
			char *path = fields->paths + fields->paths_used;
			*(char *)mempcpy(path, outer.data, outer.length) = '.';
			memcpy(path + outer.length + 1, name.data, name.length);
			fields->paths_used += length;
			name = (struct slice){path, length};
		}
		if (json_object_is_type(value, json_type_object))
			add_members(fields, value, name);
		else if (value && !json_object_is_type(value, json_type_array))
			add_field(fields, name,
			          slice_trim(slice_of(json_object_get_string(value))));
	}
}

/* A date is joined with its time and zone, and a number with its unit. */
static struct slice take_bare_value(struct slice *line)
{
	struct slice value = take_word(line);
	for (int joined = 0; joined < 2 && value.length && is_digit(value.data[0]); joined++) {
		struct slice rest = *line, word = take_word(&rest);
		take_suffix(&word, ",");
		if (slice_contains(word, "=") || !continues_time(value, word))
			break;
		value = slice_between(value.data, slice_end(word));
		*line = rest;
	}
	if (!take_suffix(&value, ","))
		take_suffix(&value, ";");
	return value;
}

/* The first date before the fields, which may follow a level or stand in brackets. */
static void add_leading_time(struct named_fields *fields, struct slice text)
{
	text = slice_split(&text, '=');
	for (size_t i = 0; i < text.length; i++) {
		struct slice rest = slice_from(text, i);
		if (!looks_like_date(rest))
			continue;
		if (i && !is_blank(text.data[i - 1]) && text.data[i - 1] != '[')
			continue;
		rest = slice_split(&rest, ']');
		add_field(fields, slice_of("time"), take_bare_value(&rest));
		return;
	}
}

bool named_fields_take_json(struct named_fields *fields, struct slice *line)
{
	const char *brace = memchr(line->data, '{', line->length);
	if (!brace)
		return false;
	if (!fields->tokener && !(fields->tokener = json_tokener_new()))
		memory_exhausted();
	json_tokener_reset(fields->tokener);
	json_object_put(fields->object);
	fields->object =
		json_tokener_parse_ex(fields->tokener, brace, (int)(slice_end(*line) - brace));
	if (!fields->object)
		return false;
	fields->count = fields->paths_used = 0;
	add_leading_time(fields, slice_between(line->data, brace));
	*line = slice_between(brace + json_tokener_get_parse_end(fields->tokener),
	                      slice_end(*line));
	add_members(fields, fields->object, slice_of(""));
	return true;
}

static struct slice take_value(struct slice *line)
{
	if (!line->length || is_blank(line->data[0]))
		return slice_of("");
	if (!take_prefix(line, "\""))
		return take_bare_value(line);
	size_t length = 0;
	while (length < line->length && line->data[length] != '"')
		length += 1 + (line->data[length] == '\\');
	struct slice value = {line->data, MIN(length, line->length)};
	*line = slice_from(*line, MIN(length + 1, line->length));
	return value;
}

bool named_fields_of_pairs(struct named_fields *fields, struct slice line)
{
	fields->count = 0;
	add_leading_time(fields, line);
	for (struct slice word; (word = take_word(&line)).length;) {
		const char *equals = memchr(word.data, '=', word.length);
		if (!equals || equals == word.data)
			continue;
		line = slice_between(equals + 1, slice_end(line));
		add_field(fields, slice_between(word.data, equals), take_value(&line));
	}
	return fields->count > 1;
}
