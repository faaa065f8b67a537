/*
 * The parts of a topic, which is a diagnosis or a slow request as page/topics.js shows it. Those
 * that take a line empty it.
 */
#pragma once

#include "data.h"

/* Leaves out the suffixes of frames, such as _[k]. */
void set_line(struct json_object *object, const char *key, struct buffer *line);

/* Adds a list of which only some of the `count` lines may follow, and returns its shares. */
struct json_object *add_topic_list(struct json_object *topic, const char *title, size_t count);
void add_topic_share(struct json_object *shares, struct buffer *line, uint64_t ns);

/* Nothing for an empty line, or for NO_THREAD. */
void add_topic_note(struct json_object *notes, const char *title, struct buffer *line);
void add_topic_role(struct json_object *roles, thread_id thread, const char *name);

void set_topic_moment(struct json_object *topic, thread_id thread, uint64_t start, uint64_t end);
void add_culprit_role(struct json_object *roles, const struct cause *cause);
void set_culprit_stack(struct json_object *topic, const struct cause *cause);

/* Adds a section below the topics, and returns its list of shares. */
struct json_object *add_overview(struct json_object *data, const char *title, struct buffer *note);
