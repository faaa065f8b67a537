/* A comparison of captures as one page: its changes as topics, beside the differential graph. */
#include "model/work_diff.h"

#include "render/flame.h"
#include "render/report.h"
#include "topic.h"

static void fill_change(struct json_object *topic, size_t rank, const struct work_change *change)
{
	bool grew = change_delta(&change->time) > 0;
	SCOPED(buffer) line = {0};
	json_set_text(topic, "key", format_short("c%zu", rank).text);
	json_set_text(topic, "kind",
	              change->is_noise ? "noise" : cause_kind_name(change->cause.kind));
	json_set_flag(topic, "isStall", grew && !change->is_noise && change_is_real(&change->time));
	json_set_text(topic, "who", grew ? "grew by" : "shrank by");
	json_set_count(topic, "ns", ns_of_weight(change_size(&change->time)));
	append_change_cause(&line, change);
	set_line(topic, "summary", &line);
	json_set_text(topic, "next", change->next);
	json_add_array(topic, "lists");
	set_culprit_stack(topic, &change->cause);
	struct json_object *notes = json_add_array(topic, "notes");
	append_change_amounts(&line, change);
	add_topic_note(notes, "Time", &line);
	append_change_waits(&line, change);
	add_topic_note(notes, "Waits", &line);
}

static struct json_object *draw(const struct profile *profile, const struct changes *frames)
{
	struct profile_weights total = profile_total(profile);
	if (!total.of[COLUMN_BEFORE] && !total.of[COLUMN_AFTER])
		return NULL;
	AUTO_FREE char *svg = NULL;
	size_t length;
	FILE *memory = open_memstream(&svg, &length);
	if (memory)
		flame_write(memory, profile,
		            &(struct flame_options){.title = "Time by cause, with noise",
		                                    .changes = frames});
	if (!memory || fclose(memory) != 0)
		memory_exhausted();
	return json_object_new_string(svg);
}

void html_write_diff(FILE *out, const struct work_diff *diff, const struct profile *profile,
                     const struct changes *frames)
{
	struct json_object *data = json_object_new_object(),
			   *topics = json_add_array(data, "topics");
	SCOPED(buffer) line = {0};
	append_diff_verdict(&line, diff);
	set_line(data, "verdict", &line);
	append_diff_basis(&line, diff);
	set_line(data, "basis", &line);
	json_set_text(data, "topicsTitle", "Changes");
	size_t shown = 0;
	for (int is_noise = 0; is_noise <= 1; is_noise++)
		VEC_EACH (change, &diff->changes)
			if (change->is_noise == is_noise && change_is_notable(diff, change) &&
			    shown < HTML_MAX_TOPICS)
				fill_change(json_append_object(topics), ++shown, change);
	json_set_count(data, "topicCount", diff->changes.count);
	json_add_array(data, "overviews");
	json_set_findings(data, &diff->findings);
	json_set(data, "picture", draw(profile, frames));
	write_diff_document(out, data);
}
