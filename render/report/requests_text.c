#include "../blame/phrases.h"
#include "layout.h"
#include "render/report.h"
#include "render/table.h"

enum { MAX_LABELS = 8, MAX_EXCESSES = 5, MAX_CAUSES = 3, FINDING_INDENT = 7 };

/* A cause of less than one part in this many gets no line of its own. */
enum { LEAST_PART = 20 };

static void fill_figures(void *context, size_t row, struct cell *cells)
{
	const struct request_figures *figures =
		&((const struct request_report *)context)->labels.items[row];
	cells[0] = (struct cell){.is_null = !figures->label, .text = figures->label};
	cells[1].count = figures->count;
	cells[2].ns = figures->p50_ns;
	cells[3].ns = figures->p99_ns;
	cells[4].ns = figures->max_ns;
}

static void write_figures(FILE *out, const struct request_report *report)
{
	const struct request_figures *all = &report->all;
	fprintf(out, "%s: p50 %s, p90 %s, p99 %s, max %s\n",
	        format_plural(all->count, "request").text, format_duration(all->p50_ns).text,
	        format_duration(all->p90_ns).text, format_duration(all->p99_ns).text,
	        format_duration(all->max_ns).text);
	if (report->outside)
		fprintf(out, "%s more lie outside the capture.\n",
		        format_count(report->outside).text);
	if (report->labels.count < 2)
		return;
	static const struct column columns[] = {{NULL, "LABEL", CELL_TEXT},
	                                        {NULL, "REQUESTS", CELL_COUNT},
	                                        {NULL, "P50", CELL_DURATION},
	                                        {NULL, "P99", CELL_DURATION},
	                                        {NULL, "MAX", CELL_DURATION}};
	fputc('\n', out);
	table_write(out,
	            &(struct table){columns, COUNT_OF(columns),
	                            MIN(report->labels.count, MAX_LABELS), fill_figures,
	                            (void *)report},
	            TABLE_TEXT);
	if (report->labels.count > MAX_LABELS)
		fprintf(out, "... and %s more\n",
		        format_count(report->labels.count - MAX_LABELS).text);
}

static void write_cause(FILE *out, const char *figures, const struct cause *cause, bool shows_count)
{
	SCOPED(buffer) text = {0};
	buffer_printf(&text, "%s", cause_kind_name(cause->kind));
	if (shows_count && cause->count > 1)
		buffer_printf(&text, " (%s times)", format_count(cause->count).text);
	buffer_puts(&text, ": ");
	append_cause(&text, cause);
	write_wrapped(out, figures, (int)text_width(slice_of(figures)), text.data);
}

static void write_excesses(FILE *out, const struct request_report *report)
{
	if (!report->typical || !report->excesses.count)
		return;
	fprintf(out,
	        "\nWhat the %s slowest spend that typical requests do not, on average:\n%*s  %*s\n",
	        format_count(report->slow.count).text, DURATION_WIDTH, "SLOW", DURATION_WIDTH,
	        "TYPICAL");
	const struct request_excess *first = report->excesses.items;
	for (const struct request_excess *excess = first;
	     excess < first + MIN(report->excesses.count, MAX_EXCESSES); excess++) {
		if (excess->slow_ns - excess->typical_ns <
		    (first->slow_ns - first->typical_ns) / LEAST_PART)
			break;
		SCOPED(buffer) figures = {0};
		append_duration(&figures, excess->slow_ns);
		append_duration(&figures, excess->typical_ns);
		write_cause(out, figures.data, &excess->cause, false);
	}
}

static void write_request(FILE *out, const struct slow_request *request, size_t rank)
{
	SCOPED(buffer) line = {0};
	if (request->label) {
		append_name(&line, request->label);
		buffer_puts(&line, ", ");
	}
	append_actor(&line, request->actor);
	fprintf(out, "\n%zu. %s: %s, from %s%s\n", rank + 1, format_duration(request->ns).text,
	        line.data, format_timestamp(request->start).text,
	        request->is_shared ? ", shared with other requests" : "");
	uint64_t left = request->ns;
	for (size_t i = 0; i <= MIN(request->causes.count, MAX_CAUSES) &&
	                   left >= MAX(request->ns / LEAST_PART, 1);
	     i++) {
		const struct cause *cause = &request->causes.items[i];
		bool is_rest = i == MAX_CAUSES || cause->delay_ns < request->ns / LEAST_PART;
		buffer_truncate(&line, 0);
		append_share(&line, is_rest ? left : cause->delay_ns, request->ns);
		if (is_rest) {
			fprintf(out, "%s%s\n", line.data,
			        format_plural(request->causes.count - i, "smaller cause").text);
			break;
		}
		write_cause(out, line.data, cause, true);
		left -= cause->delay_ns;
	}
}

void request_report_write_text(FILE *out, const struct request_report *report)
{
	write_figures(out, report);
	write_excesses(out, report);
	for (size_t rank = 0; rank < report->slow.count; rank++)
		write_request(out, &report->slow.items[rank], rank);
	fputs(report->findings.list.count ? "\n" : "", out);
	write_findings(out, &report->findings, FINDING_INDENT);
}
