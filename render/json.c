#include "render/json.h"

#include "base/text.h"

static struct json_object *created(struct json_object *object)
{
	if (!object)
		memory_exhausted();
	return object;
}

struct json_object *json_slice(struct slice text)
{
	SCOPED(buffer) printable = {0};
	text_append_printable(&printable, text);
	return created(json_object_new_string(buffer_string(&printable)));
}

struct json_object *json_text(const char *text)
{
	return text ? json_slice(slice_of(text)) : NULL;
}

void json_set(struct json_object *object, const char *key, struct json_object *value)
{
	if (json_object_object_add_ex(created(object), key, value, JSON_C_OBJECT_KEY_IS_CONSTANT) !=
	    0)
		memory_exhausted();
}

void json_set_text(struct json_object *object, const char *key, const char *text)
{
	json_set(object, key, json_text(text));
}

void json_set_count(struct json_object *object, const char *key, uint64_t count)
{
	json_set(object, key, created(json_object_new_uint64(count)));
}

void json_set_id(struct json_object *object, const char *key, int32_t id)
{
	if (id < 0)
		json_set(object, key, NULL);
	else
		json_set_count(object, key, id);
}

struct json_object *json_add_array(struct json_object *object, const char *key)
{
	struct json_object *array = created(json_object_new_array());
	json_set(object, key, array);
	return array;
}

void json_append(struct json_object *array, struct json_object *value)
{
	if (json_object_array_add(created(array), value) != 0)
		memory_exhausted();
}

struct json_object *json_append_object(struct json_object *array)
{
	struct json_object *object = created(json_object_new_object());
	json_append(array, object);
	return object;
}

static void write_and_free(FILE *out, struct json_object *value, int layout)
{
	const char *text =
		json_object_to_json_string_ext(value, layout | JSON_C_TO_STRING_NOSLASHESCAPE);
	if (!text)
		memory_exhausted();
	fputs(text, out);
	json_object_put(value);
}

void json_write_document(FILE *out, struct json_object *value)
{
	write_and_free(out, value, JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED);
	fputc('\n', out);
}

void json_write_item(FILE *out, struct json_object *value)
{
	write_and_free(out, value, JSON_C_TO_STRING_PLAIN);
}

void json_set_findings(struct json_object *object, const struct findings *findings)
{
	struct json_object *array = json_add_array(object, "findings");
	VEC_EACH (finding, &findings->list) {
		struct json_object *item = json_append_object(array);
		json_set_text(item, "id", finding->id);
		json_set_text(item, "message", finding->message);
		json_set_text(item, "fix", finding->fix);
	}
}
