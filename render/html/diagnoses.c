/* The verdict, the diagnoses and the use of time, for the page. */
#include "../blame/phrases.h"
#include "render/report.h"
#include "topic.h"

static bool mostly_passes_on(const struct diagnosis *diagnosis, const struct victim *victim)
{
	for (size_t i = 0; i < MIN(diagnosis->via.count, HTML_MAX_VICTIMS); i++)
		if (diagnosis->via.items[i].thread == victim->thread)
			return diagnosis->via.items[i].delay_ns > victim->delay_ns;
	return false;
}

static void set_diagnosis_threads(struct json_object *topic, const struct diagnosis *diagnosis)
{
	struct json_object *roles = json_add_array(topic, "roles");
	add_culprit_role(roles, &diagnosis->cause);
	/* A deadlock has no side that is to blame, though its threads may keep clients waiting. */
	bool is_deadlock = diagnosis->cause.rule == WAIT_DEADLOCK;
	const char *role = is_deadlock && !diagnosis->via.count ? "stuck" : "victim";
	add_topic_role(roles, diagnosis->worst.victim.thread, role);
	add_topic_role(roles,
	               diagnosis->cause.origin.activity.actor.comm ? diagnosis->cause.origin.thread
	                                                           : NO_THREAD,
	               "origin");
	for (size_t i = 0; i < MIN(diagnosis->victims.count, HTML_MAX_VICTIMS); i++)
		if (!mostly_passes_on(diagnosis, &diagnosis->victims.items[i]))
			add_topic_role(roles, diagnosis->victims.items[i].thread, role);
	for (size_t i = 0; i < MIN(diagnosis->via.count, HTML_MAX_VICTIMS); i++)
		add_topic_role(roles, diagnosis->via.items[i].thread, "via");
	set_topic_moment(topic, diagnosis->worst.victim.thread, diagnosis->worst.start,
	                 diagnosis->worst.end);
}

static void set_victims(struct json_object *topic, const char *title, const struct victim *victims,
                        size_t count)
{
	SCOPED(buffer) line = {0};
	struct json_object *shares = add_topic_list(topic, title, count);
	for (size_t i = 0; i < MIN(count, HTML_MAX_VICTIMS); i++) {
		append_actor(&line, victims[i].actor);
		add_topic_share(shares, &line, victims[i].delay_ns);
	}
}

static void fill_diagnosis(struct json_object *topic, const struct html_report *report, size_t rank)
{
	const struct diagnosis *diagnosis = &report->diagnoses->diagnoses.items[rank];
	const struct cause *cause = &diagnosis->cause;
	SCOPED(buffer) line = {0};
	json_set_text(topic, "key", format_short("d%zu", rank + 1).text);
	json_set_text(topic, "kind", cause_kind_name(cause->kind));
	json_set_flag(topic, "isStall", cause_is_stall(cause->kind));
	json_set_count(topic, "ns", cause->delay_ns);
	append_name(&line, diagnosis->victims.items[0].actor.comm);
	if (diagnosis->victims.count > 1)
		buffer_printf(&line, " and %s more",
		              format_count(diagnosis->victims.count - 1).text);
	set_line(topic, "who", &line);
	append_cause(&line, cause);
	set_line(topic, "summary", &line);
	json_set_text(topic, "next", diagnosis->next);
	if (report->diagnoses->captures.count > 1)
		json_set_text(topic, "capture",
		              report->diagnoses->captures.items[diagnosis->capture].name);
	if (diagnosis->capture == report->explored)
		set_diagnosis_threads(topic, diagnosis);

	set_victims(topic, "Delayed", diagnosis->victims.items, diagnosis->victims.count);
	set_victims(topic, "Through", diagnosis->via.items, diagnosis->via.count);
	set_culprit_stack(topic, cause);
	struct json_object *notes = json_add_array(topic, "notes");
	if (cause->origin.activity.actor.comm)
		append_actor(&line, cause->origin.activity.actor);
	add_topic_note(notes, "On behalf of", &line);
	buffer_printf(&line, "%s for ", format_duration(diagnosis->worst.victim.delay_ns).text);
	append_actor(&line, diagnosis->worst.victim.actor);
	add_topic_note(notes, "Worst", &line);
	append_gain(&line, &diagnosis->gain);
	add_topic_note(notes, "Gain", &line);
	buffer_puts(&line, cause_cure(cause));
	add_topic_note(notes, "Cure", &line);
	append_evidence(&line, diagnosis);
	add_topic_note(notes, "Evidence", &line);
}

static void add_time_use(struct json_object *data, const struct examined_capture *capture)
{
	struct time_parts time = time_parts_of(capture);
	SCOPED(buffer) line = {0};
	buffer_printf(&line, "Of %s, without the kernel's and the recorder.",
	              format_plural(capture->threads, "thread").text);
	struct json_object *shares = add_overview(data, "Where the time went", &line);
	for (size_t i = 0; i < time.count; i++) {
		buffer_puts(&line, time.parts[i].words);
		add_topic_share(shares, &line, time.parts[i].ns);
	}
	shares = capture->hottest.count ? add_overview(data, "Hottest on CPU", &line) : NULL;
	VEC_EACH (use, &capture->hottest) {
		append_time_use(&line, use);
		add_topic_share(shares, &line, use->ns);
	}
}

void set_diagnoses(struct json_object *data, const struct html_report *report)
{
	const struct diagnosis_report *diagnoses = report->diagnoses;
	SCOPED(buffer) line = {0};
	append_verdict(&line, diagnoses);
	set_line(data, "verdict", &line);
	json_set_text(data, "topicsTitle", "Diagnoses");
	json_set_flag(data, "opensOnFirst",
	              diagnoses->diagnoses.count &&
	                      cause_is_stall(diagnoses->diagnoses.items[0].cause.kind));
	json_set_count(data, "topicCount", diagnoses->diagnoses.count);
	struct json_object *topics = json_add_array(data, "topics");
	for (size_t rank = 0; rank < MIN(diagnoses->diagnoses.count, HTML_MAX_TOPICS); rank++)
		fill_diagnosis(json_append_object(topics), report, rank);

	const struct examined_capture *capture = &diagnoses->captures.items[report->explored];
	add_time_use(data, capture);
	append_unchecked(&line, capture);
	if (line.length)
		add_overview(data, "Not checked", &line);
}
