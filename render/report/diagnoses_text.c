#include "../blame/phrases.h"
#include "layout.h"
#include "model/thresholds.h"
#include "render/report.h"

enum { INDENT = 13, MAX_LISTED_VICTIMS = 4 };

/* Writes the line so far, and empties it. */
static void append_victims(struct buffer *line, const struct victim *victims, size_t count)
{
	for (size_t i = 0; i < MIN(count, MAX_LISTED_VICTIMS); i++) {
		buffer_puts(line, i ? ", " : "");
		append_actor(line, victims[i].actor);
		buffer_printf(line, " %s", format_duration(victims[i].delay_ns).text);
	}
	if (count > MAX_LISTED_VICTIMS)
		buffer_printf(line, ", and %s more", format_count(count - MAX_LISTED_VICTIMS).text);
}

static void append_capture(struct buffer *line, const struct examined_capture *capture)
{
	append_name(line, capture->name);
	if (capture->host) {
		buffer_puts(line, " of ");
		append_name(line, capture->host);
	}
}

static void write_diagnosis(FILE *out, const struct diagnosis_report *report, size_t rank)
{
	const struct diagnosis *diagnosis = &report->diagnoses.items[rank];
	const struct cause *cause = &diagnosis->cause;
	const struct examined_capture *capture = &report->captures.items[diagnosis->capture];
	SCOPED(buffer) line = {0};
	if (report->captures.count > 1) {
		buffer_puts(&line, ", in ");
		append_capture(&line, capture);
	}
	fprintf(out, "\n%zu. %s%s, %s%s\n", rank + 1, cause_kind_name(cause->kind),
	        cause_is_stall(cause->kind) ? "" : " (no stall)",
	        format_duration(cause->delay_ns).text, buffer_string(&line));
	buffer_truncate(&line, 0);

	/* The verdict has said this of the first. */
	if (rank)
		append_cause(&line, cause);
	flush_wrapped(out, "   cause", INDENT, &line);
	append_victims(&line, diagnosis->victims.items, diagnosis->victims.count);
	flush_wrapped(out, "   delayed", INDENT, &line);
	append_victims(&line, diagnosis->via.items, diagnosis->via.count);
	flush_wrapped(out, "   through", INDENT, &line);
	buffer_printf(&line, "%s for ", format_duration(diagnosis->worst.victim.delay_ns).text);
	append_name(&line, diagnosis->worst.victim.actor.comm);
	buffer_printf(&line, " at %s, %s into the capture",
	              format_timestamp(diagnosis->worst.start).text,
	              format_duration(diagnosis->worst.start - capture->first_event).text);
	flush_wrapped(out, "   worst", INDENT, &line);
	append_evidence(&line, diagnosis);
	flush_wrapped(out, "   evidence", INDENT, &line);
	append_gain(&line, &diagnosis->gain);
	flush_wrapped(out, "   gain", INDENT, &line);
	write_wrapped(out, "   cure", INDENT, cause_cure(cause));
	write_command(out, "   next", INDENT, diagnosis->next);
}

static void write_time_use(FILE *out, const struct examined_capture *capture, bool shows_hottest)
{
	struct time_parts time = time_parts_of(capture);
	SCOPED(buffer) line = {0};
	buffer_printf(&line, "%s over %s", format_plural(capture->threads, "thread").text,
	              format_duration(capture->end - capture->start).text);
	for (size_t i = 0; i < time.count; i++)
		buffer_printf(&line, "%s%s %s", i ? ", " : ": ",
		              format_duration(time.parts[i].ns).text, time.parts[i].words);
	flush_wrapped(out, "Time", INDENT, &line);
	shows_hottest &= has_share(capture->running_ns, NOTABLE_SHARE_OF_CAPTURE,
	                           capture->end - capture->start);
	for (size_t i = 0; shows_hottest && i < capture->hottest.count; i++) {
		const struct time_use *use = &capture->hottest.items[i];
		buffer_printf(&line, "%s of the CPU time: ",
		              format_share((double)use->ns, (double)capture->running_ns).text);
		append_time_use(&line, use);
		flush_wrapped(out, i ? "" : "Hottest", INDENT, &line);
	}
}

void diagnosis_report_write_text(FILE *out, const struct diagnosis_report *report, uint64_t limit)
{
	SCOPED(buffer) line = {0};
	append_verdict(&line, report);
	write_wrapped(out, "", 0, line.data);
	buffer_truncate(&line, 0);
	size_t count = report->diagnoses.count;
	for (size_t rank = 0; rank < MIN(count, limit); rank++)
		write_diagnosis(out, report, rank);
	if (count > limit)
		fprintf(out, "\n%s smaller; -n 0 shows all.\n", format_count(count - limit).text);
	fputc('\n', out);

	struct examined_capture all = {0};
	VEC_EACH (capture, &report->captures) {
		all.unchecked |= capture->unchecked;
		all.silent_threads += capture->silent_threads;
	}
	if (report->captures.count == 1)
		write_time_use(out, report->captures.items,
		               !count || !cause_is_stall(report->diagnoses.items[0].cause.kind));
	append_unchecked(&line, &all);
	buffer_puts(&line,
	            line.length && report->captures.count > 1 ? " (in one capture or more)" : "");
	flush_wrapped(out, "Not checked", INDENT, &line);
	write_findings(out, &report->findings, INDENT);
}
