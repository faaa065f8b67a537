#include "render/json.h"
#include "render/report.h"

static void set_figures(struct json_object *object, const struct request_figures *figures)
{
	json_set_count(object, "requests", figures->count);
	json_set_count(object, "p50_ns", figures->p50_ns);
	json_set_count(object, "p90_ns", figures->p90_ns);
	json_set_count(object, "p99_ns", figures->p99_ns);
	json_set_count(object, "max_ns", figures->max_ns);
}

static struct json_object *append_cause_json(struct json_object *array, const struct cause *cause)
{
	struct json_object *object = json_append_object(array);
	SCOPED(buffer) summary = {0};
	append_cause(&summary, cause);
	json_set_text(object, "kind", cause_kind_name(cause->kind));
	json_set_text(object, "summary", summary.data);
	json_set(object, "culprit", culprit_json(cause));
	return object;
}

static void set_request(struct json_object *object, const struct slow_request *request)
{
	json_set_text(object, "label", request->label);
	json_set_text(object, "comm", request->actor.comm);
	json_set_id(object, "pid", request->actor.pid);
	json_set_id(object, "tid", request->actor.tid);
	json_set_count(object, "start_ns", request->start);
	json_set_count(object, "duration_ns", request->ns);
	json_set(object, "shared", json_object_new_boolean(request->is_shared));
	struct json_object *causes = json_add_array(object, "causes");
	VEC_EACH (cause, &request->causes) {
		struct json_object *item = append_cause_json(causes, cause);
		json_set_count(item, "delay_ns", cause->delay_ns);
		json_set_count(item, "count", cause->count);
	}
}

void request_report_write_json(FILE *out, const struct request_report *report)
{
	struct json_object *document = json_object_new_object();
	set_figures(document, &report->all);
	json_set_count(document, "outside", report->outside);
	json_set_count(document, "unmatched", report->unmatched);
	json_set_count(document, "skipped", report->skipped);
	json_set_count(document, "shared", report->shared);
	struct json_object *labels = json_add_array(document, "labels"),
			   *excesses = json_add_array(document, "excess"),
			   *slow = json_add_array(document, "slow");
	VEC_EACH (figures, &report->labels) {
		struct json_object *item = json_append_object(labels);
		json_set_text(item, "label", figures->label);
		set_figures(item, figures);
	}
	VEC_EACH (excess, &report->excesses) {
		struct json_object *item = append_cause_json(excesses, &excess->cause);
		json_set_count(item, "slow_ns", excess->slow_ns);
		json_set_count(item, "typical_ns", excess->typical_ns);
	}
	VEC_EACH (request, &report->slow)
		set_request(json_append_object(slow), request);
	json_set_findings(document, &report->findings);
	json_write_document(out, document);
}
