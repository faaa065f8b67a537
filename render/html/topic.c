#include "topic.h"

#include "base/text.h"

void set_line(struct json_object *object, const char *key, struct buffer *line)
{
	SCOPED(buffer) plain = {0};
	for (const char *at = buffer_string(line); *at; at++) {
		if (at[0] == '_' && at[1] == '[' && at[2] && strchr("kij", at[2]) && at[3] == ']')
			at += strlen("[k]");
		else
			buffer_putc(&plain, *at);
	}
	json_set(object, key, json_slice(slice_trim(slice_of(buffer_string(&plain)))));
	buffer_truncate(line, 0);
}

struct json_object *add_topic_list(struct json_object *topic, const char *title, size_t count)
{
	struct json_object *list = json_append_object(json_object_object_get(topic, "lists")
	                                                      ?: json_add_array(topic, "lists"));
	json_set_text(list, "title", title);
	json_set_count(list, "count", count);
	return json_add_array(list, "shares");
}

void add_topic_share(struct json_object *shares, struct buffer *line, uint64_t ns)
{
	struct json_object *share = json_append_object(shares);
	set_line(share, "text", line);
	json_set_count(share, "ns", ns);
}

void add_topic_note(struct json_object *notes, const char *title, struct buffer *line)
{
	if (!line->length)
		return;
	struct json_object *note = json_append_object(notes);
	json_set_text(note, "title", title);
	set_line(note, "text", line);
}

void add_topic_role(struct json_object *roles, thread_id thread, const char *name)
{
	if (thread == NO_THREAD)
		return;
	struct json_object *role = json_append_object(roles);
	json_set_count(role, "thread", thread);
	json_set_text(role, "role", name);
}

void set_topic_moment(struct json_object *topic, thread_id thread, uint64_t start, uint64_t end)
{
	struct json_object *moment = json_object_new_object();
	json_set_count(moment, "thread", thread);
	json_set_text(moment, "start", format_timestamp(start).text);
	json_set_text(moment, "end", format_timestamp(end).text);
	json_set(topic, "moment", moment);
}

/* A limit is to blame for its own waits, and not the thread that ran into it. */
static const struct culprit *blamed(const struct cause *cause)
{
	static const struct culprit nobody = {.thread = NO_THREAD};
	return cause->kind == CAUSE_THROTTLED || cause->rule == WAIT_IO_LIMIT ? &nobody
	                                                                      : &cause->culprit;
}

/* A hang names the thread that waits, unless it is the holder of a lock. */
static bool names_stuck_thread(const struct cause *cause)
{
	return cause->kind == CAUSE_HANG && cause->rule != WAIT_STUCK;
}

void add_culprit_role(struct json_object *roles, const struct cause *cause)
{
	if (rule_names_culprit(cause->rule))
		add_topic_role(roles, blamed(cause)->thread,
		               names_stuck_thread(cause) ? "stuck" : "culprit");
}

void set_culprit_stack(struct json_object *topic, const struct cause *cause)
{
	const struct culprit *culprit = blamed(cause);
	json_set_text(topic, "stackTitle",
	              names_stuck_thread(cause)         ? "Where it is stuck"
	              : rule_names_culprit(cause->rule) ? "The culprit's stack"
	                                                : "Where it waited");
	struct json_object *stack = json_add_array(topic, "stack");
	for (uint32_t i = culprit->stack_depth; i--;)
		json_append(stack, json_text(culprit->stack[i]));
	const struct call_site *site = &culprit->activity.site;
	json_set_text(topic, "site", site->count ? site->frames[0] : NULL);
}

struct json_object *add_overview(struct json_object *data, const char *title, struct buffer *note)
{
	struct json_object *overview =
		json_append_object(json_object_object_get(data, "overviews"));
	json_set_text(overview, "title", title);
	set_line(overview, "note", note);
	return json_add_array(overview, "shares");
}
