#include "render/snapshot.h"

#include "model/snapshot_fields.h"
#include "render/json.h"

/* What is 0 or empty is left out. */
// NOLINTNEXTLINE(misc-no-recursion): as deep as the tables
static void set_fields(struct json_object *object, const struct field *fields, const char *source,
                       bool has_command_lines)
{
	for (const struct field *field = fields; field->key; field++) {
		const void *member = source + field->offset;
		const struct any_list *list = member;
		const char *text = field->type == FIELD_TEXT ? *(const char *const *)member : NULL;
		if (text && *text &&
		    (has_command_lines || strcmp(field->key, "command_line") != 0)) {
			json_set_text(object, field->key, text);
		} else if (field->type == FIELD_NUMBER && *(const uint64_t *)member) {
			json_set_count(object, field->key, *(const uint64_t *)member);
		} else if (field->type == FIELD_ID && *(const int32_t *)member > 0) {
			json_set_id(object, field->key, *(const int32_t *)member);
		} else if (field->type == FIELD_FLAG && *(const bool *)member) {
			json_set(object, field->key, json_object_new_boolean(true));
		} else if (field->type == FIELD_LIST && list->count) {
			struct json_object *array = json_add_array(object, field->key);
			for (size_t i = 0; i < list->count; i++)
				set_fields(json_append_object(array), field->item,
				           list->items + i * field->item_size, has_command_lines);
		}
	}
}

void snapshot_write(FILE *out, const struct snapshot *snapshot)
{
	struct json_object *document = json_object_new_object();
	json_set_text(document, "format", SNAPSHOT_FORMAT);
	json_set_count(document, "version", SNAPSHOT_VERSION);
	set_fields(document, snapshot_fields, (const char *)snapshot,
	           snapshot->shows_command_lines);
	json_write_item(out, document);
	fputc('\n', out);
}
