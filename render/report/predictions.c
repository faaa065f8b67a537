/* What a change would gain, in words and as JSON. */
#include "../blame/phrases.h"
#include "layout.h"
#include "render/json.h"
#include "render/report.h"

enum { INDENT = 11 };

/* A replay cannot tell a smaller share of the elapsed time from nothing. */
#define LEAST_GAIN 0.03
/* Another cure is better if it gains so much more of the elapsed time. */
#define CLEAR_LEAD 0.1

/* Two digits are all that the method has. */
static struct short_text format_roughly(uint64_t ns)
{
	uint64_t unit = 1;
	while (ns / unit >= 100)
		unit *= 10;
	return format_round_duration((ns + unit / 2) / unit * unit);
}

static double gain_of(const struct prediction *prediction)
{
	return 1 - (double)prediction->predicted_ns / (double)prediction->work.elapsed_ns;
}

static bool changes_nothing(const struct prediction *prediction)
{
	return gain_of(prediction) < LEAST_GAIN && gain_of(prediction) > -LEAST_GAIN;
}

static const char *wait_words(enum wait_rule rule)
{
	static const char *const words[CAUSE_KIND_COUNT] = {
		[CAUSE_LOCK] = "waiting for a lock",
		[CAUSE_PRIORITY_INVERSION] = "waiting for a lock",
		[CAUSE_THROTTLED] = "CPU limit",
		[CAUSE_CPU_CONTENTION] = "waiting for a CPU",
		[CAUSE_DISK] = "waiting for a disk",
		[CAUSE_MEMORY] = "waiting for memory",
		[CAUSE_QUEUE] = "queueing",
		[CAUSE_PAUSE] = "pausing",
		[CAUSE_TIMEOUT] = "timing out",
		[CAUSE_SLEEP] = "sleep",
	};
	return words[wait_rules[rule].kind] ?: "waiting";
}

static void append_limit(struct buffer *line, const struct limit *limit)
{
	if (limit->sort == LIMIT_CPUS) {
		buffer_puts(line, "the number of CPUs");
		return;
	}
	append_name(line, limit->comm);
	buffer_printf(line, "'s %s",
	              limit->sort == LIMIT_RUNNING    ? "CPU time"
	              : limit->sort == LIMIT_SCHEDULE ? "schedule of arrivals"
	                                              : wait_words(limit->rule));
}

/* "about 2.7 s. Then gzip's CPU time limits it." */
static void append_outcome(struct buffer *line, const struct prediction *prediction)
{
	const struct baseline *work = &prediction->work;
	if (changes_nothing(prediction))
		buffer_puts(line, "about the same");
	else
		buffer_printf(line, "about %s%s", format_roughly(prediction->predicted_ns).text,
		              prediction->is_bound ? " at best" : "");
	if (prediction_gains_latency(prediction))
		buffer_printf(line,
		              ". It pauses between pieces of work, so the gain is in latency: each "
		              "piece takes %s%.0f%% less time",
		              prediction->is_bound ? "up to " : "",
		              100 * (1 - (double)prediction->busy_ns / (double)work->busy_ns));
	else if (work->is_ongoing && gain_of(prediction) >= CLEAR_LEAD && prediction->predicted_ns)
		buffer_printf(line, " for the same work, or %.*f times the rate",
		              gain_of(prediction) < 0.9, 1 / (1 - gain_of(prediction)));
	buffer_puts(line, ". Then ");
	append_limit(line, &prediction->limit);
	buffer_puts(line, " limits it.");
}

static void append_work(struct buffer *line, const struct baseline *work)
{
	append_name(line, work->name);
	buffer_printf(line, " %s %s", work->is_ongoing ? "goes on for" : "takes",
	              format_duration(work->elapsed_ns).text);
}

void append_gain(struct buffer *line, const struct prediction *gain)
{
	if (!gain->work.elapsed_ns)
		return;
	append_work(line, &gain->work);
	buffer_puts(line, gain->work.is_from_part ? "; judging by a part of that, without this "
	                                          : "; without this, ");
	append_outcome(line, gain);
}

void append_better_cure(struct buffer *line, const struct diagnosis_report *report)
{
	const struct diagnosis *first = report->diagnoses.items, *best = first;
	VEC_EACH (other, &report->diagnoses)
		if (first->gain.work.elapsed_ns && other->capture == first->capture &&
		    other->gain.work.name == first->gain.work.name &&
		    other->gain.predicted_ns < best->gain.predicted_ns)
			best = other;
	if (best != first && gain_of(&best->gain) > gain_of(&first->gain) + CLEAR_LEAD)
		buffer_printf(
			line, " But diagnosis %td is more worth fixing: it would save about %s.",
			best - first + 1,
			format_roughly(best->gain.work.elapsed_ns - best->gain.predicted_ns).text);
}

static void set_prediction(struct json_object *object, const struct prediction *prediction)
{
	SCOPED(buffer) limit = {0};
	append_limit(&limit, &prediction->limit);
	json_set_count(object, "predicted_ns", prediction->predicted_ns);
	json_set(object, "is_bound", json_object_new_boolean(prediction->is_bound));
	json_set_text(object, "then_limited_by", limit.data);
	json_set_text(object, "gains",
	              prediction_gains_latency(prediction) ? "latency" : "elapsed");
	json_set_count(object, "predicted_busy_ns", prediction->busy_ns);
}

static void set_work(struct json_object *object, const struct baseline *work)
{
	json_set_text(object, "work", work->name);
	json_set_count(object, "elapsed_ns", work->elapsed_ns);
	json_set_count(object, "replayed_ns", work->replayed_ns);
	json_set_count(object, "busy_ns", work->busy_ns);
}

struct json_object *gain_json(const struct prediction *gain)
{
	if (!gain->work.elapsed_ns)
		return NULL;
	struct json_object *object = json_object_new_object();
	set_work(object, &gain->work);
	set_prediction(object, gain);
	json_set(object, "is_from_part", json_object_new_boolean(gain->work.is_from_part));
	return object;
}

void forecast_write_json(FILE *out, const struct forecast *forecast,
                         const struct findings *findings)
{
	struct json_object *document = json_object_new_object();
	set_work(document, &forecast->work);
	json_set_count(document, "threads", forecast->work.threads);
	json_set_count(document, "cpus", forecast->work.cpus);
	json_set(document, "is_ongoing", json_object_new_boolean(forecast->work.is_ongoing));
	json_set(document, "is_faithful", json_object_new_boolean(forecast->work.is_faithful));
	struct json_object *predictions = json_add_array(document, "predictions");
	VEC_EACH (prediction, &forecast->predictions) {
		struct json_object *object = json_append_object(predictions);
		json_set_text(object, "change", prediction->change);
		set_prediction(object, prediction);
	}
	json_set_findings(document, findings);
	json_write_document(out, document);
}

void forecast_write_text(FILE *out, const struct forecast *forecast,
                         const struct findings *findings)
{
	const struct baseline *work = &forecast->work;
	SCOPED(buffer) line = {0};
	append_work(&line, work);
	buffer_printf(&line, " (%s, %s). Replayed with nothing changed, it takes %s.",
	              format_plural(work->threads, "thread").text,
	              format_plural(work->cpus, "CPU").text,
	              format_duration(work->replayed_ns).text);
	buffer_puts(&line, !work->is_faithful ? " That is too far off for any prediction."
	                   : !forecast->predictions.count
	                           ? " It has no diagnosis and no heavy function to try."
	                   : forecast->is_ranking ? " The largest gain comes first."
	                                          : "");
	write_wrapped(out, "", 0, line.data);
	VEC_EACH (prediction, &forecast->predictions) {
		buffer_truncate(&line, 0);
		text_append_printable(&line, slice_of(prediction->change));
		fprintf(out, "\n%s\n", line.data);
		buffer_truncate(&line, 0);
		if (prediction->removed) {
			append_cause(&line, prediction->removed);
			write_wrapped(out, "   removes", INDENT, line.data);
			buffer_truncate(&line, 0);
		}
		append_outcome(&line, prediction);
		if (prediction->spares_others)
			buffer_puts(
				&line,
				" The cause delays other threads: select them to see their gain.");
		write_wrapped(out, "   takes", INDENT, line.data);
	}
	fputc('\n', out);
	write_findings(out, findings, INDENT);
}
