/* The conventions of our JSON, over json-c. Objects belong to whatever they are added to. */
#pragma once

#include <json-c/json.h>
#include <stdio.h>

#include "base/slice.h"
#include "model/findings.h"

/* Any bytes as a string of printable UTF-8; null for NULL. */
struct json_object *json_text(const char *text);
struct json_object *json_slice(struct slice text);

/* `key` must outlive the object. A NULL value is null. */
void json_set(struct json_object *object, const char *key, struct json_object *value);
void json_set_text(struct json_object *object, const char *key, const char *text);
void json_set_count(struct json_object *object, const char *key, uint64_t count);

/* Null for UNKNOWN_ID. */
void json_set_id(struct json_object *object, const char *key, int32_t id);

void json_append(struct json_object *array, struct json_object *value);

/* These add an empty member or item, and return it. */
struct json_object *json_add_array(struct json_object *object, const char *key);
struct json_object *json_append_object(struct json_object *array);

/* Adds "findings": an array with the id, message and fix of each. */
void json_set_findings(struct json_object *object, const struct findings *findings);

/* Both free `value`. A document is indented and ends its line; an item is as short as can be. */
void json_write_document(FILE *out, struct json_object *value);
void json_write_item(FILE *out, struct json_object *value);
