#include "parsers/snapshot.h"

#include <json-c/json.h>

#include "model/snapshot_fields.h"
#include "parsers/input_kind.h"

enum { LARGEST_SNAPSHOT = 256 << 20 };

static struct error *read_fields(struct snapshot *snapshot, struct json_object *object,
                                 const struct field *fields, char *target);

// NOLINTNEXTLINE(misc-no-recursion): as deep as the tables
static struct error *read_list(struct snapshot *snapshot, struct json_object *array,
                               const struct field *field, struct any_list *list)
{
	size_t count = json_object_array_length(array);
	*list = (struct any_list){allocate_zeroed(count, field->item_size), count, count};
	for (size_t i = 0; i < count; i++)
		TRY(error_prefix(read_fields(snapshot, json_object_array_get_idx(array, i),
		                             field->item, list->items + i * field->item_size),
		                 "%s[%zu]", field->key, i));
	return NULL;
}

/* A missing member is 0 or empty, and one that a later release adds is passed over. */
// NOLINTNEXTLINE(misc-no-recursion)
static struct error *read_fields(struct snapshot *snapshot, struct json_object *object,
                                 const struct field *fields, char *target)
{
	static const enum json_type types[] = {[FIELD_TEXT] = json_type_string,
	                                       [FIELD_NUMBER] = json_type_int,
	                                       [FIELD_ID] = json_type_int,
	                                       [FIELD_FLAG] = json_type_boolean,
	                                       [FIELD_LIST] = json_type_array};
	if (!json_object_is_type(object, json_type_object))
		return error_new("is not an object");
	for (const struct field *field = fields; field->key; field++) {
		struct json_object *value = json_object_object_get(object, field->key);
		void *member = target + field->offset;
		if (value && !json_object_is_type(value, types[field->type]))
			return error_new("\"%s\" is not of the type %s", field->key,
			                 json_type_to_name(types[field->type]));
		int64_t number =
			types[field->type] == json_type_int ? json_object_get_int64(value) : 0;
		if (number < 0 || (field->type == FIELD_ID && number > INT32_MAX))
			return error_new("\"%s\" is out of range", field->key);

		if (field->type == FIELD_TEXT)
			*(const char **)member = value ? arena_string(&snapshot->strings,
			                                              json_object_get_string(value))
			                               : "";
		else if (field->type == FIELD_NUMBER)
			*(uint64_t *)member = json_object_get_uint64(value);
		else if (field->type == FIELD_ID)
			*(int32_t *)member = (int32_t)number;
		else if (field->type == FIELD_FLAG)
			*(bool *)member = json_object_get_boolean(value);
		else if (value)
			TRY(read_list(snapshot, value, field, member));
	}
	return NULL;
}

static struct error *read_document(struct snapshot *snapshot, struct json_object *document)
{
	const char *format = json_object_get_string(json_object_object_get(document, "format"));
	int version = json_object_get_int(json_object_object_get(document, "version"));
	if (!format || strcmp(format, SNAPSHOT_FORMAT) != 0)
		return error_new("is not a snapshot from trace-record");
	if (version != SNAPSHOT_VERSION)
		return error_new("has format version %d, and this program reads version %d",
		                 version, SNAPSHOT_VERSION);
	TRY(error_prefix(read_fields(snapshot, document, snapshot_fields, (char *)snapshot),
	                 "is damaged"));
	if (snapshot->launched > snapshot->start || snapshot->start > snapshot->end ||
	    snapshot->end > INT64_MAX)
		return error_new("is damaged: its times are out of order");
	snapshot_index(snapshot);
	return NULL;
}

struct error *snapshot_read(struct input *input, struct snapshot *snapshot)
{
	struct slice text;
	TRY(input_map(input, &text));
	if (text.length > LARGEST_SNAPSHOT)
		return error_new("%s: is over %d MiB, which is the limit", input_name(input),
		                 LARGEST_SNAPSHOT >> 20);
	text = without_bom(text);

	struct json_tokener *tokener = json_tokener_new();
	if (!tokener)
		memory_exhausted();
	struct json_object *document =
		json_tokener_parse_ex(tokener, text.length ? text.data : "", (int)text.length);
	enum json_tokener_error fault = json_tokener_get_error(tokener);
	struct error *error = fault == json_tokener_success
	                              ? read_document(snapshot, document)
	                              : error_new("is damaged: offset %zu: %s",
	                                          json_tokener_get_parse_end(tokener),
	                                          fault == json_tokener_continue
	                                                  ? "it ends too soon"
	                                                  : json_tokener_error_desc(fault));
	json_object_put(document);
	json_tokener_free(tokener);
	return error_prefix(error, "%s", input_name(input));
}
