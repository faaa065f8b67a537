/* The JSON members that both blame reports have. */
#pragma once

#include "model/activity.h"
#include "render/json.h"

/* comm, pid and tid. The ids are null for several threads of one name. */
void json_set_actor(struct json_object *object, struct actor actor);

/* state and reason. */
void json_set_state(struct json_object *object, const struct activity *activity);

/* Both are arrays of frames, outermost first. */
void json_set_site(struct json_object *object, const char *key, struct call_site site);
void json_set_stack(struct json_object *object, struct stack stack);

/* Writes "KEY": [...] with an item a line, made one at a time so that long lists cost no memory. */
typedef void item_filler(struct json_object *item, const void *list, size_t index);
void json_stream_array(FILE *out, const char *key, const void *list, size_t count,
                       item_filler *fill);
