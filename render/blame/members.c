#include "members.h"

void json_set_actor(struct json_object *object, struct actor actor)
{
	json_set_text(object, "comm", actor.comm);
	json_set_id(object, "pid", actor.is_several ? UNKNOWN_ID : actor.pid);
	json_set_id(object, "tid", actor.is_several ? UNKNOWN_ID : actor.tid);
}

void json_set_state(struct json_object *object, const struct activity *activity)
{
	json_set_text(object, "state", state_name(activity->state));
	json_set_text(object, "reason", activity->reason);
}

void json_set_site(struct json_object *object, const char *key, struct call_site site)
{
	struct json_object *frames = json_add_array(object, key);
	for (uint32_t i = site.count; i-- > 0;)
		json_append(frames, json_text(site.frames[i]));
}

void json_set_stack(struct json_object *object, struct stack stack)
{
	struct json_object *frames = json_add_array(object, "stack");
	for (uint32_t i = 0; i < stack.user.count; i++)
		json_append(frames, json_text(stack.user.items[i]->label));
	for (uint32_t i = 0; i < stack.kernel.count; i++)
		json_append(frames, json_text(stack.kernel.items[i]->label));
}

void json_stream_array(FILE *out, const char *key, const void *list, size_t count,
                       item_filler *fill)
{
	fprintf(out, "\"%s\": [", key);
	for (size_t i = 0; i < count; i++) {
		struct json_object *item = json_object_new_object();
		fill(item, list, i);
		fputs(i ? ",\n" : "\n", out);
		json_write_item(out, item);
	}
	fputs(count ? "\n]" : "]", out);
}
