#include "render/json.h"
#include "render/report.h"

/* `handler` is NULL unless an interrupt is to blame. */
static struct json_object *json_of(const struct culprit *culprit, const char *handler)
{
	const struct actor *actor = &culprit->activity.actor;
	if (!actor->comm && !culprit->cgroup && !handler)
		return NULL;
	struct json_object *object = json_object_new_object();
	json_set_text(object, "comm", handler ?: actor->comm);
	json_set_id(object, "pid", actor->pid);
	json_set_id(object, "tid", actor->tid);
	json_set_text(object, "cgroup", culprit->cgroup);
	json_set_text(object, "title", culprit->title);
	json_set(object, "stack", NULL);
	struct json_object *stack =
		culprit->stack_depth || handler ? json_add_array(object, "stack") : NULL;
	for (uint32_t i = 0; i < culprit->stack_depth; i++)
		json_append(stack, json_text(culprit->stack[i]));
	if (handler)
		json_append(stack, json_text(handler));
	struct json_object *site = json_add_array(object, "site");
	for (uint32_t i = culprit->activity.site.count; i-- > 0;)
		json_append(site, json_text(culprit->activity.site.frames[i]));
	json_set_count(object, "threads", culprit->threads);
	return object;
}

struct json_object *culprit_json(const struct cause *cause)
{
	return json_of(&cause->culprit, cause->kind == CAUSE_INTERRUPTS ? cause->subject : NULL);
}

struct json_object *origin_json(const struct cause *cause)
{
	return json_of(&cause->origin, NULL);
}

static void set_victim(struct json_object *object, const struct victim *victim)
{
	json_set_text(object, "comm", victim->actor.comm);
	json_set_id(object, "pid", victim->actor.pid);
	json_set_id(object, "tid", victim->actor.tid);
	json_set_count(object, "delay_ns", victim->delay_ns);
}

static void set_diagnosis(struct json_object *object, const struct diagnosis *diagnosis,
                          const struct examined_capture *capture)
{
	const struct cause *cause = &diagnosis->cause;
	SCOPED(buffer) summary = {0}, evidence = {0};
	append_summary(&summary, diagnosis);
	append_evidence(&evidence, diagnosis);
	json_set_text(object, "kind", cause_kind_name(cause->kind));
	json_set(object, "is_stall", json_object_new_boolean(cause_is_stall(cause->kind)));
	json_set_count(object, "delay_ns", cause->delay_ns);
	json_set_text(object, "summary", summary.data);
	json_set_text(object, "evidence", evidence.data);
	json_set_text(object, "cure", cause_cure(cause));
	json_set_text(object, "next", diagnosis->next);
	json_set(object, "culprit", culprit_json(cause));
	json_set(object, "origin", origin_json(cause));
	json_set(object, "gain", gain_json(&diagnosis->gain));
	json_set_text(object, "rule", wait_rules[cause->rule].name);
	json_set_text(object, "subject", cause->subject ?: cause->via_lock);
	struct json_object *victims = json_add_array(object, "victims"),
			   *worst = json_object_new_object();
	VEC_EACH (victim, &diagnosis->victims)
		set_victim(json_append_object(victims), victim);
	struct json_object *via = json_add_array(object, "via");
	VEC_EACH (between, &diagnosis->via)
		set_victim(json_append_object(via), between);
	set_victim(worst, &diagnosis->worst.victim);
	json_set_count(worst, "start_ns", diagnosis->worst.start);
	json_set_count(worst, "end_ns", diagnosis->worst.end);
	json_set(object, "worst", worst);
	struct json_object *burst = diagnosis->burst.to ? json_object_new_object() : NULL;
	if (burst) {
		json_set_count(burst, "start_ns", diagnosis->burst.from);
		json_set_count(burst, "end_ns", diagnosis->burst.to);
	}
	json_set(object, "burst", burst);
	json_set_text(object, "capture", capture->name);
	json_set_text(object, "host", capture->host);
}

static void set_capture(struct json_object *object, const struct examined_capture *capture)
{
	json_set_text(object, "name", capture->name);
	json_set_text(object, "host", capture->host);
	json_set_count(object, "start_ns", capture->start);
	json_set_count(object, "end_ns", capture->end);
	json_set_count(object, "threads", capture->threads);
	json_set_count(object, "silent_threads", capture->silent_threads);
	json_set_count(object, "running_ns", capture->running_ns);
	json_set_count(object, "runnable_ns", capture->runnable_ns);
	json_set_count(object, "waiting_ns", capture->waiting_ns);
	json_set_count(object, "idle_ns", capture->idle_ns);
	json_set_count(object, "unexplained_ns", capture->unexplained_ns);
	json_set_count(object, "unknown_ns", capture->unknown_ns);
	struct json_object *unchecked = json_add_array(object, "unchecked"),
			   *hottest = json_add_array(object, "hottest");
	for (int kind = 0; kind < CAUSE_KIND_COUNT; kind++)
		if (capture->unchecked >> kind & 1)
			json_append(unchecked, json_text(cause_kind_name(kind)));
	VEC_EACH (use, &capture->hottest) {
		struct json_object *item = json_append_object(hottest);
		json_set_text(item, "comm", use->comm);
		json_set_text(item, "function", use->what);
		json_set_count(item, "running_ns", use->ns);
		json_set_count(item, "threads", use->threads);
	}
}

void diagnosis_report_write_json(FILE *out, const struct diagnosis_report *report)
{
	struct json_object *document = json_object_new_object();
	SCOPED(buffer) verdict = {0};
	append_verdict(&verdict, report);
	static const char *const outcomes[] = {[OUTCOME_STALL] = "stall",
	                                       [OUTCOME_NO_STALL] = "no-stall",
	                                       [OUTCOME_UNKNOWN] = "unknown"};
	json_set_text(document, "outcome", outcomes[diagnosis_report_outcome(report)]);
	json_set_text(document, "verdict", verdict.data);
	struct json_object *diagnoses = json_add_array(document, "diagnoses");
	VEC_EACH (diagnosis, &report->diagnoses)
		set_diagnosis(json_append_object(diagnoses), diagnosis,
		              &report->captures.items[diagnosis->capture]);
	json_set_findings(document, &report->findings);
	struct json_object *captures = json_add_array(document, "captures");
	VEC_EACH (capture, &report->captures)
		set_capture(json_append_object(captures), capture);
	json_write_document(out, document);
}
