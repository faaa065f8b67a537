/* The percentiles and the slow requests, for the page. */
#include "../blame/phrases.h"
#include "render/report.h"
#include "topic.h"

/* A cause of less than one part in this many of a request does not bring its culprit into view. */
enum { LEAST_PART = 20 };
enum { MAX_OVERVIEW_LINES = 6 };

static void set_causes(struct json_object *topic, const struct slow_request *request)
{
	SCOPED(buffer) line = {0};
	struct json_object *shares = add_topic_list(topic, "Its time", request->causes.count);
	struct json_object *roles = json_add_array(topic, "roles");
	add_topic_role(roles, request->thread, "request");
	for (size_t i = 0; i < MIN(request->causes.count, HTML_MAX_VICTIMS); i++) {
		const struct cause *cause = &request->causes.items[i];
		append_cause(&line, cause);
		if (cause->count > 1)
			buffer_printf(&line, " (%s times)", format_count(cause->count).text);
		add_topic_share(shares, &line, cause->delay_ns);
		if (cause->delay_ns >= request->ns / LEAST_PART)
			add_culprit_role(roles, cause);
	}
}

static void fill_request(struct json_object *topic, const struct slow_request *request, size_t rank)
{
	static const struct cause instant = {.kind = CAUSE_UNKNOWN, .culprit.thread = NO_THREAD};
	const struct cause *largest = request->causes.count ? request->causes.items : &instant;
	SCOPED(buffer) line = {0};
	json_set_text(topic, "key", format_short("r%zu", rank + 1).text);
	json_set_text(topic, "kind", cause_kind_name(largest->kind));
	json_set_flag(topic, "isStall", cause_is_stall(largest->kind));
	json_set_count(topic, "ns", request->ns);
	json_set_text(topic, "who", request->label ?: request->actor.comm);
	buffer_printf(&line, "%s ",
	              format_share((double)largest->delay_ns, (double)request->ns).text);
	append_cause(&line, largest);
	set_line(topic, "summary", &line);
	json_set_text(topic, "next", NULL);
	set_topic_moment(topic, request->thread, request->start, request->start + request->ns);
	set_causes(topic, request);
	set_culprit_stack(topic, largest);

	struct json_object *notes = json_add_array(topic, "notes");
	append_actor(&line, request->actor);
	buffer_printf(&line, ", from %s%s", format_timestamp(request->start).text,
	              request->is_shared ? ", along with other requests" : "");
	add_topic_note(notes, "Served by", &line);
}

static void add_excesses(struct json_object *data, const struct request_report *report)
{
	if (!report->typical || !report->excesses.count)
		return;
	SCOPED(buffer) line = {0};
	buffer_puts(&line, "What an average slow request spends beyond a typical one.");
	struct json_object *shares = add_overview(data, "Slow against typical", &line);
	for (size_t i = 0; i < MIN(report->excesses.count, MAX_OVERVIEW_LINES); i++) {
		const struct request_excess *excess = &report->excesses.items[i];
		append_cause(&line, &excess->cause);
		add_topic_share(shares, &line, excess->slow_ns - excess->typical_ns);
	}
}

static void add_labels(struct json_object *data, const struct request_report *report)
{
	if (report->labels.count < 2)
		return;
	SCOPED(buffer) line = {0};
	struct json_object *shares = add_overview(data, "Longest, by label", &line);
	for (size_t i = 0; i < MIN(report->labels.count, MAX_OVERVIEW_LINES); i++) {
		const struct request_figures *figures = &report->labels.items[i];
		append_name(&line, figures->label ?: "no label");
		buffer_printf(&line, ": %s, p50 %s", format_plural(figures->count, "request").text,
		              format_duration(figures->p50_ns).text);
		add_topic_share(shares, &line, figures->max_ns);
	}
}

void set_requests(struct json_object *data, const struct request_report *report)
{
	const struct request_figures *all = &report->all;
	SCOPED(buffer) line = {0};
	buffer_printf(&line, "%s: p50 %s, p90 %s, p99 %s, max %s.",
	              format_plural(all->count, "request").text, format_duration(all->p50_ns).text,
	              format_duration(all->p90_ns).text, format_duration(all->p99_ns).text,
	              format_duration(all->max_ns).text);
	if (report->outside)
		buffer_printf(&line, " %s more lie outside the capture.",
		              format_count(report->outside).text);
	set_line(data, "verdict", &line);
	json_set_text(data, "topicsTitle", "Slowest requests");
	json_set_flag(data, "opensOnFirst", report->slow.count);
	json_set_count(data, "topicCount", report->slow.count);
	struct json_object *topics = json_add_array(data, "topics");
	for (size_t rank = 0; rank < MIN(report->slow.count, HTML_MAX_TOPICS); rank++)
		fill_request(json_append_object(topics), &report->slow.items[rank], rank);
	add_excesses(data, report);
	add_labels(data, report);
}
