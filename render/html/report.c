/* What the page says before any exploring: the verdict, the diagnoses and the findings. */
#include "render/report.h"

#include "../blame/phrases.h"
#include "../flame/component.h"
#include "data.h"

/* Writes the line so far, and empties it. */
static void set_line(struct json_object *object, const char *key, struct buffer *line)
{
	json_set_text(object, key, buffer_string(line));
	buffer_truncate(line, 0);
}

static void add_share(struct json_object *shares, struct buffer *line, uint64_t ns)
{
	struct json_object *share = json_append_object(shares);
	set_line(share, "text", line);
	json_set_count(share, "ns", ns);
}

static void add_note(struct json_object *notes, const char *title, struct buffer *line)
{
	if (!line->length)
		return;
	struct json_object *note = json_append_object(notes);
	json_set_text(note, "title", title);
	set_line(note, "text", line);
}

static void add_role(struct json_object *roles, thread_id thread, const char *name)
{
	if (thread == NO_THREAD)
		return;
	struct json_object *role = json_append_object(roles);
	json_set_count(role, "thread", thread);
	json_set_text(role, "role", name);
}

static void set_moment(struct json_object *topic, thread_id thread, uint64_t start, uint64_t end)
{
	struct json_object *moment = json_object_new_object();
	json_set_count(moment, "thread", thread);
	json_set_text(moment, "start", format_timestamp(start).text);
	json_set_text(moment, "end", format_timestamp(end).text);
	json_set(topic, "moment", moment);
}

/* A limit is to blame for throttling, and not the thread that ran into it. */
static const struct culprit *blamed(const struct cause *cause)
{
	static const struct culprit nobody = {.thread = NO_THREAD};
	return cause->kind == CAUSE_THROTTLED ? &nobody : &cause->culprit;
}

static void set_culprit_stack(struct json_object *topic, const struct culprit *culprit)
{
	struct json_object *stack = json_add_array(topic, "stack");
	for (uint32_t i = culprit->stack_depth; i--;)
		json_append(stack, json_text(culprit->stack[i]));
	const struct call_site *site = &culprit->activity.site;
	json_set_text(topic, "site", site->count ? site->frames[0] : NULL);
}

static void set_diagnosis_threads(struct json_object *topic, const struct diagnosis *diagnosis)
{
	struct json_object *roles = json_add_array(topic, "roles");
	add_role(roles, blamed(&diagnosis->cause)->thread, "culprit");
	add_role(roles, diagnosis->worst.victim.thread, "victim");
	for (size_t i = 0; i < MIN(diagnosis->victims.count, HTML_MAX_VICTIMS); i++)
		add_role(roles, diagnosis->victims.items[i].thread, "victim");
	set_moment(topic, diagnosis->worst.victim.thread, diagnosis->worst.start,
	           diagnosis->worst.end);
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

	json_set_text(topic, "sharesTitle", "Delayed");
	json_set_count(topic, "shareCount", diagnosis->victims.count);
	struct json_object *shares = json_add_array(topic, "shares");
	for (size_t i = 0; i < MIN(diagnosis->victims.count, HTML_MAX_VICTIMS); i++) {
		append_actor(&line, diagnosis->victims.items[i].actor);
		add_share(shares, &line, diagnosis->victims.items[i].delay_ns);
	}
	set_culprit_stack(topic, blamed(cause));
	struct json_object *notes = json_add_array(topic, "notes");
	buffer_puts(&line, cause_cure(cause));
	add_note(notes, "Cure", &line);
	append_evidence(&line, diagnosis);
	add_note(notes, "Evidence", &line);
}

/* Returns its list of shares. */
static struct json_object *add_overview(struct json_object *data, const char *title,
                                        struct buffer *note)
{
	struct json_object *overview =
		json_append_object(json_object_object_get(data, "overviews"));
	json_set_text(overview, "title", title);
	set_line(overview, "note", note);
	return json_add_array(overview, "shares");
}

static void add_time_use(struct json_object *data, const struct examined_capture *capture)
{
	const struct {
		uint64_t ns;
		const char *words;
	} parts[] = {{capture->running_ns, "on CPU"},
	             {capture->runnable_ns, "waiting for a CPU"},
	             {capture->waiting_ns, "in other waits"},
	             {capture->idle_ns, "idle"},
	             {capture->unknown_ns, "unknown"}};
	SCOPED(buffer) line = {0};
	buffer_printf(&line, "Of %s, without the kernel's and the recorder.",
	              format_plural(capture->threads, "thread").text);
	struct json_object *shares = add_overview(data, "Where the time went", &line);
	for (size_t i = 0; i < COUNT_OF(parts); i++) {
		if (!parts[i].ns)
			continue;
		buffer_puts(&line, parts[i].words);
		add_share(shares, &line, parts[i].ns);
	}
	shares = capture->hottest.count ? add_overview(data, "Hottest on CPU", &line) : NULL;
	VEC_EACH (use, &capture->hottest) {
		append_name(&line, use->comm);
		append_site(&line,
		            (struct call_site){.frames = &use->what, .count = use->what != NULL});
		add_share(shares, &line, use->ns);
	}
}

static void set_diagnoses(struct json_object *data, const struct html_report *report)
{
	const struct diagnosis_report *diagnoses = report->diagnoses;
	SCOPED(buffer) line = {0};
	append_verdict(&line, diagnoses);
	set_line(data, "verdict", &line);
	json_set_text(data, "topicsTitle", "Diagnoses");
	json_set_count(data, "topicCount", diagnoses->diagnoses.count);
	struct json_object *topics = json_add_array(data, "topics");
	for (size_t rank = 0; rank < MIN(diagnoses->diagnoses.count, HTML_MAX_TOPICS); rank++)
		fill_diagnosis(json_append_object(topics), report, rank);

	const struct examined_capture *capture = &diagnoses->captures.items[report->explored];
	add_time_use(data, capture);
	append_unchecked(&line, capture);
	if (line.length)
		add_overview(data, "Not checked", &line);
	append_threshold(&line);
	add_overview(data, "Not listed", &line);
}

struct json_object *report_json(const struct html_report *report)
{
	struct json_object *data = json_object_new_object();
	json_add_array(data, "overviews");
	set_diagnoses(data, report);
	json_set_findings(data, report->findings);
	json_set_text(data, "threadOptions", report->thread_options);
	json_set_text(data, "stackOptions", report->stack_options);
	json_set_text(data, "inputArguments", report->input_arguments);
	json_set_flag(data, "limitsTime", report->limits_time);
	json_set(data, "flameSettings", viewer_time_settings());
	return data;
}
